import type { History, HistoryItem } from '../../skill/history.js';
import type { QueuedEdit } from '../../skill/stages/review.js';
import { indent, oneLine } from '../../system/text.js';
import { dollars } from '../format.js';
import { evaluationReport } from './evidence.js';
import { describeRateChange, describeScores } from './rate-change.js';
import { displayPath, reviewCommandLine, undoCommand } from './stages.js';

const STATES: Record<HistoryItem['decision'], string> = {
  keep: 'kept',
  pending_promote: 'queued',
  revert: 'failed',
  reject: 'rejected',
  ungated: 'ungated',
  rolled_back: 'undone',
};

/** The state of an edit, in one word. */
export function stateOf({ decision, basis, superseded_by }: HistoryItem): string {
  if (superseded_by) return 'replaced';
  return decision === 'keep' && basis === 'repair' ? 'repaired' : STATES[decision];
}

export function isWaiting({ decision, superseded_by }: HistoryItem): boolean {
  return decision === 'pending_promote' && !superseded_by;
}

/** An edit's state and title, with the reason below them. */
export function describeDecision(change: HistoryItem): string {
  const { title, category, reason, evaluation, cost_usd } = change;
  const state = stateOf(change);
  const repaired = state === 'repaired';
  const rates = evaluation && describeRateChange(evaluation);
  const scores = evaluation && describeScores(evaluation);
  const details = [
    ...(repaired ? [] : [oneLine(reason, 600)]),
    ...(rates ? [`Pass rate ${rates}`] : []),
    ...(scores ? [`Mean score ${scores}`] : []),
    ...(cost_usd === 0 ? [] : [cost_usd === null ? 'Cost unknown' : `Cost ${dollars(cost_usd)}`]),
  ];
  const head = `${state.padEnd(10)}${oneLine(title)}${repaired ? '' : ` (${category})`}`;
  return [head, ...details.map(underTitle)].join('\n');
}

export function underTitle(text: string): string {
  return indent(text, ' '.repeat(10));
}

/** The lines of a diff that change, without their context. */
export function changedOnly(diff: string): string {
  const named = diff.replace(/^--- .*\n\+\+\+ (?:b\/)?(.*)\n(?=@@)/gm, '\0$1\n');
  const isSeveral = named.split('\0').length > 2;
  const lines = named.split(/\r?\n/);
  return lines
    .flatMap((line) => {
      if (line.startsWith('\0')) return isSeveral ? `${line.slice(1)}:` : [];
      return /^[+-]/.test(line) ? line.replaceAll('\ufeff', '<BOM>') : [];
    })
    .join('\n');
}

export function describeHistory(history: History, { diff }: { diff?: boolean }): string {
  const { path, state_root, changes, pareto_front } = history;
  const blocks = changes.map((change) => {
    const { id, time, decision, evidence, receipt } = change;
    const applied = receipt && (decision === 'keep' || decision === 'ungated');
    const details = [
      ...evidence.map((item) => `Evidence: ${oneLine(item)}`),
      ...(diff ? [change.diff.trimEnd()] : []),
      `${id}, ${time.slice(0, 16).replace('T', ' ')} UTC`,
      ...(receipt ? [applied ? `To undo: ${undoCommand(receipt)}` : `Receipt: ${displayPath(receipt)}`] : []),
      ...(change.superseded_by ? [`The same edit came again as ${change.superseded_by}.`] : []),
      ...(isWaiting(change) ? [`To decide: ${reviewCommandLine(state_root, `--show ${id}`)}`] : []),
    ];
    return [describeDecision(change), ...details.map(underTitle)].join('\n');
  });
  const front = pareto_front.map(({ change_id, scores }) => {
    const figures = Object.entries(scores).map(([name, score]) => `${name} ${score.toFixed(2)}`);
    return `Pareto front, after ${change_id}: ${figures.join(', ')}`;
  });
  return [displayPath(path), ...[...blocks, ...front].map((block) => indent(block))].join('\n\n');
}

/** All that a person needs to decide on a queued edit. */
export function describeReview({ title, skill, reason, rationale, evidence, evaluation, diff }: QueuedEdit): string {
  const why = [
    ...(rationale ? [`Its proposer says: ${oneLine(rationale, 1000)}`] : []),
    ...evidence.map((item) => `Evidence: ${oneLine(item)}`),
  ];
  const tried = evaluation ? evaluationReport(evaluation) : 'It was not evaluated on tasks.';
  return [`${oneLine(title)} (${displayPath(skill)})\n${reason}`, why.join('\n'), tried, diff]
    .filter(Boolean)
    .join('\n\n');
}
