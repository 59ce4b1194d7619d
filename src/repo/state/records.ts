// The stored records of a round. Under OMC a model wrote these files, so purely informative fields may be missing.
import * as z from 'zod';
import type { Baseline } from '../../measure/baseline/baseline.js';
import { methodSchema } from '../../measure/baseline/method.js';
import type { Sample } from '../../measure/runner.js';
import { type Noise, noiseSchema } from '../../measure/verdict/noise.js';
import type { Rejection, ScoredCommit, VerdictRules } from '../../measure/verdict/types.js';
import { isRecord } from '../../system/json.js';

export type Category = Rejection['category'] | 'plan_rejected' | 'agent_error' | 'scope_error' | 'too_large';

const text = z.string().catch('');
const score = z.number().nullable().catch(null);
const subScores = z.record(z.string(), z.number()).catch({});
export const objectId = z.string().regex(/^[0-9a-f]{40,64}$/);

const scoredSchema = z.object({ commit: objectId, score: z.number(), sub_scores: subScores });

const twoNumbers = z.tuple([z.number(), z.number()]);

const caseSchema = z.object({
  name: z.string(),
  a: z.number(),
  b: z.number(),
  ratio: z.number(),
  interval: twoNumbers,
  verdict: z.enum(['better', 'worse', 'same', 'inconclusive']),
  allocs: twoNumbers.optional(),
  bytes: twoNumbers.optional(),
});

const estimateSchema = z.object({
  before: z.number(),
  after: z.number(),
  gain: z.number(),
  interval: twoNumbers,
  pairs: z.number(),
  // An earlier pawl did not record these.
  ratio: z.number().nullable().optional(),
  ratio_interval: twoNumbers.nullable().optional(),
  timing: z.boolean().optional(),
  spikes: z.number().optional(),
  unit: z.string().optional(),
  cases: z.array(caseSchema).optional(),
  pairing: methodSchema.shape.pairing.optional(),
});

const auditSchema = z.object({
  /** The auditor's verdict, or `unaudited` if it gave none. */
  verdict: z.string(),
  reason: z.string(),
  /** For `breaks`: the file in `config/probes/` that showed it. */
  probe: z.string().optional(),
  /** For `breaks`: why that was not shown, so that the reason is only a doubt. */
  unproven: z.string().optional(),
});

export const memorySchema = z.object({ baseline_mb: z.number(), peak_mb: z.number() });
export const linesSchema = z.object({ added: z.number(), removed: z.number() });

/** What a kept change passed, besides its audit. */
const checksSchema = z.object({
  guard: z.boolean(),
  /** How many seeds of the output command, and how many probes, it matched on. */
  seeds: z.number(),
  probes: z.number(),
  memory: memorySchema.optional(),
  lines: linesSchema,
});

/** A measurement of the whole branch against the original. It replaces the gains of all the rounds before it. */
const recountSchema = z.object({
  /** How many rounds were finished at that time. */
  after_round: z.int(),
  at: z.string(),
  total: estimateSchema,
});

const revertSchema = z.object({
  because: z.string(),
  /** The commit that took the change out; null if the user had already done that. */
  commit: objectId.nullable(),
  /** Whether pawl found the change gone, and was not told. It counts again if it comes back. */
  by_hand: z.boolean().optional(),
  ...recountSchema.shape,
});

export const jobSchema = z.enum(['new', 'restart', 'repair', 'combine', 'continue']);

const attemptSchema = z.object({
  plan_id: text,
  score,
  approach_family: z.string().catch('other'),
  hypothesis: text,
  sub_scores: subScores,
  /** The planner's position, from 1. */
  entrant: z.int().optional(),
  agent: z.string().optional(),
  job: jobSchema.optional().catch(undefined),
  /** The plan id of the attempt that it followed up. */
  parent: z.string().optional().catch(undefined),
  /** What the executor said it did. */
  summary: z.string().optional(),
  /** What its author wrote for `pawl finish --linear`. */
  commit_message: z.string().optional().catch(undefined),
  /** What its author learnt, and would try next. */
  notes: z.string().optional().catch(undefined),
  unfinished: z.boolean().optional().catch(undefined),
  /** Why its author's call gave no reply, if it left an edit all the same. */
  cut_off: z.string().optional(),
  /** The commits of what its other tries left. Refs under `refs/pawl/saved/` keep them. */
  other_tries: z.array(objectId).optional(),
  /** The end of what its last run of the guard or the benchmark printed. */
  output: z.string().optional().catch(undefined),
  /** Whether it gave a score, and printed an error that the baseline does not print. */
  printed_error: z.boolean().optional(),
  /** Whether it was not kept, and did better than its unfinished parent. */
  beat_parent: z.boolean().optional(),
  /** The same for two losers that make the same change. */
  change_id: z.string().optional(),
  /** The plan ids of winners that were proved and merged as one change. The first has its `estimate` and `checks`. */
  together: z.array(z.string()).optional(),
  /** The attempt's own commit, whose parent is the round's `base`. */
  commit: objectId.optional(),
  /** The archive tag of a loser. */
  tag: z.string().optional(),
  /** The merge commit of a winner. */
  merge_commit: objectId.optional(),
  estimate: estimateSchema.optional(),
  audit: auditSchema.optional(),
  checks: checksSchema.optional(),
  /** Set on a winner by `pawl revert`, or when the user has taken it off the branch. */
  reverted: revertSchema.optional(),
  /** Set on a winner that is in the original by now, because the user has merged it. */
  in_target: z.boolean().optional(),
  cost_usd: z.number().nullable().optional(),
});

const analysisSchema = z.object({ what: text, why: text, category: text, lesson: text });

const loserSchema = attemptSchema.extend({
  failure_analysis: analysisSchema.catch({ what: '', why: '', category: '', lesson: '' }),
});

export const roundRecordSchema = z.object({
  format_version: z.number().optional(),
  iteration: z.int().min(1),
  baseline_score: score,
  /** `primary_metric` and the score's unit in this round. */
  metric: z.string().optional(),
  unit: z.string().optional(),
  research_brief_id: z.string().nullable().catch(null),
  winner: attemptSchema.nullable().default(null),
  also_merged: z.array(attemptSchema).default([]),
  losers: z.array(loserSchema).default([]),
  base: objectId.optional(),
  /** The improvement branch after the round. */
  tip: scoredSchema.optional(),
  noise: noiseSchema.optional(),
  started_at: z.string().optional(),
  finished_at: z.string().optional(),
});

/** One entrant's part in a round. */
export type AttemptRecord = z.infer<typeof attemptSchema>;
export type LostAttemptRecord = z.infer<typeof loserSchema>;
export type Job = z.infer<typeof jobSchema>;
/** The jobs that start from an earlier attempt. */
export type FollowUp = Exclude<Job, 'new' | 'restart'>;
export type Audit = z.infer<typeof auditSchema>;
export type Recount = z.infer<typeof recountSchema>;
export type Revert = z.infer<typeof revertSchema>;
export type RoundRecord = z.infer<typeof roundRecordSchema>;

export const samplesSchema = z.array(z.custom<Sample>((value) => isRecord(value) && typeof value.ok === 'boolean'));

export const baselineSchema = z.object({
  format_version: z.number().optional(),
  baseline_score: z.number(),
  recorded_at: text,
  sub_scores: subScores,
  samples: samplesSchema.catch([]),
  /** The commit on which `baseline_score` was measured. */
  commit: objectId.optional(),
  /** Where the improvement branch left `target_branch` at that time. */
  origin: objectId.optional(),
  /** The commits on the branch that `target_branch` had once, and did not have at that time. */
  former: z.array(objectId).optional(),
  /** A hash of the settings that define the score. Rounds up to `after_round` had other settings, or another base. */
  benchmark: z.string().optional(),
  after_round: z.int().default(0),
  /** The branch as last measured outside a round, and the state of `shared_paths` at that time. */
  tip: z.object({ after_round: z.int(), standing: scoredSchema, noise: noiseSchema, shared: z.string() }).optional(),
  /** Taken when the user had moved the branch's base, or taken changes out. */
  recount: recountSchema.optional(),
  /** `asked` holds the settings `pairing` and `measuring` that it was chosen under. */
  method: methodSchema.extend({ asked: z.string() }).optional(),
});

export type BaselineRecord = z.infer<typeof baselineSchema>;

/** The attempts that were merged, in order. */
export function keptIn(record: RoundRecord): AttemptRecord[] {
  return record.winner ? [record.winner, ...record.also_merged] : [];
}

/** One attempt for each merge commit. Of those that were merged together, it is the first. */
export function changesIn(record: RoundRecord): AttemptRecord[] {
  return keptIn(record).filter(({ together, plan_id }) => !together || together[0] === plan_id);
}

/** The merged changes that have not been reverted, and that `target_branch` lacks, oldest first. */
export function stillKept(history: readonly RoundRecord[]): AttemptRecord[] {
  return history.flatMap(changesIn).filter(({ reverted, in_target }) => !reverted && !in_target);
}

/** The improvement branch as pawl last measured it, in a round or between two. */
export function latestMeasurement(
  history: readonly RoundRecord[],
  baseline: BaselineRecord | undefined,
): { standing: ScoredCommit; noise: Noise } | undefined {
  const measured = baseline?.tip;
  const last = history.findLast(({ tip }) => tip);
  if (last?.tip && last.noise && measured && last.iteration > measured.after_round)
    return { standing: last.tip, noise: last.noise };
  return measured;
}

export function isByTuner({ plan_id }: Pick<AttemptRecord, 'plan_id'>): boolean {
  return plan_id.endsWith('_tuner');
}

/** Whether a model's change was kept with no auditor's verdict. */
export function isUnaudited(attempt: Pick<AttemptRecord, 'plan_id' | 'audit'>): boolean {
  return !isByTuner(attempt) && (attempt.audit === undefined || attempt.audit.verdict === 'unaudited');
}

export function newBaseline(
  { scored, noise, samples, method }: Baseline,
  rules: VerdictRules,
  { shared, ...fields }: { origin: string; benchmark: string; after_round: number; shared: string },
): BaselineRecord {
  const { commit, score: baseline_score, sub_scores } = scored;
  const tip = { after_round: fields.after_round, standing: scored, noise, shared };
  return {
    baseline_score,
    recorded_at: new Date().toISOString(),
    commit,
    sub_scores,
    samples,
    ...fields,
    tip,
    method: { ...method, asked: methodAskedBy(rules) },
  };
}

export function methodAskedBy({ pairing, measuring }: VerdictRules): string {
  return `${pairing} ${measuring}`;
}
