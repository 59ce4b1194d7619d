import { join } from 'node:path';
import * as z from 'zod';
import { readJsonl } from '../../system/jsonl.js';
import type { Candidate } from '../candidate.js';
import { FORMAT_VERSION, skillKey } from '../state-root.js';
import type { Evaluation } from './evaluation-file.js';

export type Scores = Record<string, number>;

export type GateDecision = 'keep' | 'pending_promote' | 'revert' | 'reject';

/** The reason that an edit was kept. */
export type Basis = 'repair' | 'tasks' | 'person' | 'unproven';

export type HashChange = { from: string; to: string };

/** The part of an evaluation that a history needs. Only its `trace` may reach a proposer. */
export interface Proof
  extends Pick<Evaluation, 'reason' | 'baseline_pass_rate' | 'execution_pass_rate' | 'delta' | 'interval' | 'trace'>,
    Partial<Pick<Evaluation, 'ground' | 'baseline_score' | 'execution_score' | 'tasks' | 'model_written'>> {
  verdict: NonNullable<Evaluation['verdict']>;
}

export type ShownProof = Omit<Proof, 'trace'>;

/** A proof without the part that is meant for a proposer. */
export function forPeople(proof: Proof | undefined): ShownProof | null {
  if (!proof) return null;
  const { trace: _, ...shown } = proof;
  return shown;
}

/**
 * One line of a skill's decision log. A later line with the same `id` supersedes it. Memory, the review queue, the
 * Pareto front and the progress of a run are all derived from these lines. Paths are relative to the state root.
 */
export interface DecisionRecord {
  format_version: number;
  id: string;
  time: string;
  run_id: string;
  skill: string;
  /** Its target paths are relative to the skill. */
  candidate: Candidate;
  edit_hash: string;
  decision: GateDecision | 'ungated' | 'rolled_back';
  basis: Basis | null;
  reason: string;
  /** Whether this counts against the edit's category. */
  failed: boolean;
  /** The path to give to `rollback`. */
  receipt: string;
  /** The hashes of the first file that this step wrote, and of any others. No file has the hash of an empty text. */
  wrote?: HashChange | undefined;
  also_wrote?: HashChange[] | undefined;
  diff: string;
  scores_before?: Scores | undefined;
  scores_after?: Scores | undefined;
  evaluation?: Proof | undefined;
  /** Set by `improve`, for a model's edit. */
  iteration?: number | undefined;
  /** What the agent calls for the edit cost; null when that is unknown. */
  cost_usd?: number | null | undefined;
}

/** Checks the fields that every reader needs, and keeps the others as they are. */
const mainFields = z.looseObject({
  id: z.string(),
  time: z.string(),
  run_id: z.string(),
  skill: z.string(),
  candidate: z.looseObject({
    id: z.string(),
    title: z.string(),
    category: z.string(),
    target_path: z.string(),
    evidence: z.array(z.unknown()),
  }),
  edit_hash: z.string(),
  diff: z.string(),
  decision: z.string(),
  reason: z.string(),
  receipt: z.string(),
});
export const decisionSchema = z.custom<DecisionRecord>((value) => mainFields.safeParse(value).success);

/** The folder in the state root for one skill's records. */
export function stateFolder({ root, path }: { root: string; path: string }): string {
  return join(root, 'skills', skillKey(root, path));
}

export function decisionLogPath(state: string): string {
  return join(state, 'history.jsonl');
}

/** Only the holder of the skill's lock passes `onTorn`. */
export function readDecisions(state: string, onTorn?: (warning: string) => void): DecisionRecord[] {
  const options = { schema: decisionSchema, version: FORMAT_VERSION, ...(onTorn && { onTorn }) };
  return readJsonl(decisionLogPath(state), options);
}

/** The latest record of each edit, in the order of the log. */
export function latestDecisions(records: readonly DecisionRecord[]): DecisionRecord[] {
  const last = new Map(records.map((record) => [record.id, record]));
  return records.filter((record) => last.get(record.id) === record);
}

/** The edits that wait for a person. One that was queued again counts once. */
export function queuedDecisions(records: readonly DecisionRecord[]): DecisionRecord[] {
  const latest = new Map(latestDecisions(records).map((record) => [record.edit_hash, record]));
  return [...latest.values()].filter(({ decision }) => decision === 'pending_promote');
}

export function writesOf({ wrote, also_wrote = [] }: DecisionRecord): HashChange[] {
  return wrote ? [wrote, ...also_wrote] : [];
}

/** Whether the writes in `records` alone lead from one hash of a file to another. */
export function writesConnect(records: readonly DecisionRecord[], from: string, to: string): boolean {
  const reached = new Set([from]);
  for (const wrote of records.flatMap(writesOf)) if (reached.has(wrote.from)) reached.add(wrote.to);
  return reached.has(to);
}

/** What the gate and the decision log keep of an evaluation; undefined if it reached no verdict. */
export function proofOf(evaluation: Evaluation): Proof | undefined {
  const { verdict, reason, baseline_pass_rate, execution_pass_rate, delta, interval, trace } = evaluation;
  const { ground, baseline_score, execution_score, tasks, model_written } = evaluation;
  const details = { ground, baseline_score, execution_score, tasks, model_written };
  return verdict
    ? { verdict, reason, baseline_pass_rate, execution_pass_rate, delta, interval, trace, ...details }
    : undefined;
}
