import { join } from 'node:path';
import { readJournal } from '../system/journal.js';
import type { Candidate } from './candidate.js';
import type { Evaluation } from './evaluate/evaluation.js';
import { FORMAT_VERSION, skillKey, storedShape } from './state-root.js';

export type Scores = Record<string, number>;

export type Decision = 'keep' | 'pending_promote' | 'revert' | 'reject';

/** What an edit was kept on. */
export type Basis = 'repair' | 'tasks' | 'person' | 'unproven';

/** The part of an evaluation that a history needs. Only its `trace` may reach a proposer. */
export interface Proof
  extends Pick<Evaluation, 'reason' | 'baseline_pass_rate' | 'execution_pass_rate' | 'delta' | 'interval' | 'trace'> {
  verdict: NonNullable<Evaluation['verdict']>;
}

/**
 * One line of a skill's journal: where an edit stands. A later line with the same `id` supersedes it. Memory, the review
 * queue, the Pareto front and the progress of a run are all derived from these lines. Paths count from the state root.
 */
export interface Entry {
  format_version: number;
  id: string;
  time: string;
  run_id: string;
  skill: string;
  /** Its `target_path` counts from the skill. */
  candidate: Candidate;
  edit_hash: string;
  decision: Decision | 'ungated' | 'rolled_back';
  basis: Basis | null;
  reason: string;
  /** Whether this counts against the edit's category. */
  failed: boolean;
  /** What `rollback` takes. */
  receipt: string;
  /** The hashes of the file, if this step wrote it. */
  wrote?: { from: string; to: string } | undefined;
  diff: string;
  scores_before?: Scores | undefined;
  scores_after?: Scores | undefined;
  evaluation?: Proof | undefined;
  /** Set by `improve`, for a model's edit. */
  iteration?: number | undefined;
  /** What the agent calls behind the edit cost; null when that is unknown. */
  cost_usd?: number | null | undefined;
}

const entryShape = storedShape<Entry>({
  id: 'string',
  time: 'string',
  run_id: 'string',
  skill: 'string',
  'candidate.id': 'string',
  'candidate.title': 'string',
  'candidate.category': 'string',
  'candidate.target_path': 'string',
  'candidate.evidence': 'object',
  edit_hash: 'string',
  diff: 'string',
  decision: 'string',
  reason: 'string',
  receipt: 'string',
});

/** Where the state root keeps what it knows of one skill. */
export function stateFolder({ root, folder }: { root: string; folder: string }): string {
  return join(root, 'skills', skillKey(root, folder));
}

export function journalIn(state: string): string {
  return join(state, 'history.jsonl');
}

/** Only the holder of the skill's lock passes `onTorn`. */
export function readEntries(state: string, onTorn?: (warning: string) => void): Entry[] {
  return readJournal(journalIn(state), { schema: entryShape, version: FORMAT_VERSION, ...(onTorn && { onTorn }) });
}

/** The last word on each edit, in the order of those last words. */
export function standing(entries: readonly Entry[]): Entry[] {
  const last = new Map(entries.map((entry) => [entry.id, entry]));
  return entries.filter((entry) => last.get(entry.id) === entry);
}

/** The edits that wait for a person. One that was queued again counts once. */
export function waiting(entries: readonly Entry[]): Entry[] {
  const latest = new Map(standing(entries).map((entry) => [entry.edit_hash, entry]));
  return [...latest.values()].filter(({ decision }) => decision === 'pending_promote');
}

/** Whether the writes in `entries` alone lead from one hash of a file to another. */
export function leadsFrom(entries: readonly Entry[], from: string, to: string): boolean {
  const reached = new Set([from]);
  for (const { wrote } of entries) if (wrote && reached.has(wrote.from)) reached.add(wrote.to);
  return reached.has(to);
}
