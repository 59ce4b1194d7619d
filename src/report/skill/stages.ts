import { relative } from 'node:path';
import type { ScoredCandidate } from '../../skill/candidate.js';
import type { Receipt } from '../../skill/edit/receipt.js';
import type { GateReceipt } from '../../skill/stages/gate.js';
import { findStateRoot } from '../../skill/state-root.js';
import type { Ranked } from '../../skill/steering/rank.js';
import { isInside } from '../../system/files.js';
import { indent, oneLine, pluralize, shellQuote } from '../../system/text.js';

/** A path as one would type it from the current folder. */
export function displayPath(path: string): string {
  return isInside(process.cwd(), path) ? relative(process.cwd(), path) || '.' : path;
}

export function undoCommand(receipt: string): string {
  return `pawl skill rollback --receipt ${shellQuote(displayPath(receipt))}`;
}

/** Names the state root unless `review` would find it from the current folder. */
export function reviewCommandLine(root: string, flags: string): string {
  const found = findStateRoot(process.cwd()) === root;
  return `pawl skill review ${flags}${found ? '' : ` --state-root ${shellQuote(displayPath(root))}`}`;
}

export function describeProposal(folder: string, { candidates, left_out }: Ranked): string {
  const lines = [
    ...candidates.map(({ id, title, category, risk_level, trace_adjusted }) => {
      return `${id}  ${title} (${category}, ${risk_level} risk${trace_adjusted ? ', moved down by a trace' : ''})`;
    }),
    ...left_out.map(({ title, category, reason }) => `Left out: ${title} (${category}): ${reason}.`),
  ];
  const head = `${displayPath(folder)}: ${candidates.length > 0 ? pluralize(candidates.length, 'candidate') : 'nothing to propose'}.`;
  return [head, ...lines.map((line) => indent(line))].join('\n');
}

export function describeRanking(candidates: readonly ScoredCandidate[]): string {
  const lines = candidates.flatMap(({ id, title, score = 0, recommendation, blockers, panel }) => [
    `${id}  ${score.toFixed(1).padStart(4)}  ${recommendation}${panel?.label ? ` (${panel.label})` : ''}  ${oneLine(title)}`,
    ...blockers.map((blocker) => indent(blocker, '        ')),
  ]);
  return lines.join('\n') || 'There is no candidate to score.';
}

export function describeExecution({
  candidate_id,
  status,
  reason,
  diff,
  target_file,
  rollback_pointer,
}: Receipt): string {
  if (diff === '') return `${candidate_id}: ${status}. ${reason}`;
  const files = rollback_pointer?.files?.map(({ target_path }) => target_path) ?? [target_file];
  return `${candidate_id}: ${status === 'dry_run' ? 'would change' : 'changed'} ${files.map(displayPath).join(', ')}\n${diff.trimEnd()}`;
}

export function describeGateResult({ candidate_id, decision, reason, gate_layers }: GateReceipt): string {
  const layers = Object.entries(gate_layers).map(([name, { status, notes }]) =>
    `  ${name.padEnd(13)}${status.padEnd(8)}${notes.join('; ')}`.trimEnd(),
  );
  const restored = decision === 'revert' || decision === 'pending_promote' ? ' The file is restored.' : '';
  return [...layers, `${candidate_id}: ${decision}. ${reason}${restored}`].join('\n');
}
