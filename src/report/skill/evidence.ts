import type { FeedbackSummary } from '../../skill/feedback/collect.js';
import type { ShownProof } from '../../skill/store/decision-log.js';
import type { Evaluation, TaskResult } from '../../skill/store/evaluation-file.js';
import { oneLine, pluralize } from '../../system/text.js';
import { describeRateChange, describeScores, percent } from './rate-change.js';

function table(rows: readonly string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

function tally(result: TaskResult['baseline']): string {
  if (result === null) return '-';
  const { passed, trials, score, crashes = 0, errors } = result;
  const notes = [
    ...(score === undefined ? [] : [`score ${percent(score)}`]),
    ...(crashes > 0 ? [pluralize(crashes, 'crash', 'crashes')] : []),
    ...(errors > 0 ? [pluralize(errors, 'error')] : []),
  ];
  return `${passed}/${trials}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`;
}

/** An evaluation, or the part of it that a history keeps. */
export type Evidence = Omit<ShownProof, 'verdict'> &
  Partial<Omit<Evaluation, keyof ShownProof>> &
  Pick<Evaluation, 'verdict'>;

/** The head and one row for each task. `against` names the other version, if the working copy was judged against one. */
export function taskRows({ tasks = [], baseline_pass_rate }: Evidence, against?: string): string[][] {
  if (tasks.length === 0) return [];
  const compared = baseline_pass_rate !== null;
  const rows = tasks.map(({ id, holdout, control, baseline, execution, failure }) => [
    oneLine(id, 40) + (holdout ? ' (held out)' : ''),
    ...(compared ? [control, baseline, execution] : [control, execution]).map(tally),
    oneLine(failure ?? '', 70),
  ]);
  const sides = against === undefined ? ['Current', 'Edited'] : [oneLine(against, 30), 'Working copy'];
  return [['Task', 'No skill', ...(compared ? sides : ['Skill']), 'Latest failure'], ...rows];
}

export function figureLines(evidence: Evidence): string[] {
  const { execution_pass_rate: rate, execution_interval: range, pass_at_k, uninformative_tasks = [] } = evidence;
  const alone = rate !== null && range && `${percent(rate)} (95% interval ${range.map(percent).join(' to ')})`;
  const [passRate, scores] = [describeRateChange(evidence) ?? alone, describeScores(evidence)];
  const shares = [pass_at_k?.baseline, pass_at_k?.execution].flatMap((share) => (share == null ? [] : percent(share)));
  return [
    passRate && `Pass rate: ${passRate}`,
    scores && `Mean score: ${scores}`,
    pass_at_k && `Pass in ${pluralize(pass_at_k.k, 'try', 'tries')}: ${shares.join(' → ')}`,
    uninformative_tasks.length > 0 &&
      `These pass with no skill, so they cannot tell skills apart: ${oneLine(uninformative_tasks.join(', '), 1000)}`,
    evidence.model_written && 'A model wrote this suite.',
  ].flatMap((line) => line || []);
}

/** A scored evaluation, task by task, ending with its verdict. */
export function evaluationReport(evidence: Evidence, against?: string): string {
  const rows = table(taskRows(evidence, against));
  const verdict = `Verdict: ${evidence.verdict}. ${evidence.reason}`;
  return [...rows, ...(rows.length > 0 ? [''] : []), ...figureLines(evidence), verdict].join('\n');
}

export function feedbackReport(summary: FeedbackSummary): string {
  const { files, lines, added, skills, damaged, unreadable } = summary;
  const rows = skills.map((skill) => [
    skill.skill_id,
    ...[skill.correction, skill.partial, skill.acceptance].map(String),
    percent(skill.correction_rate),
    skill.trend,
  ]);
  const head = ['Skill', 'Corrected', 'Partly', 'Accepted', 'Correction rate', 'Trend'];
  const skipped = (['torn', 'unknown', 'oversized'] as const).flatMap((kind) =>
    summary[kind] > 0 ? pluralize(summary[kind], `${kind} line`) : [],
  );
  return [
    ...(rows.length > 0 ? [...table([head, ...rows]), ''] : ['No use of a skill with a reply to it was found.']),
    `Read ${pluralize(lines, 'line')} in ${pluralize(files, 'transcript')}, and added ${pluralize(added, 'new event')}.`,
    ...(skipped.length > 0 ? [`Skipped ${skipped.join(', ')}.`] : []),
    ...(damaged > 0 ? [`warning: the output has ${pluralize(damaged, 'line')} with no event, left in place.`] : []),
    ...unreadable.map((message) => `warning: not read: ${message}`),
  ].join('\n');
}
