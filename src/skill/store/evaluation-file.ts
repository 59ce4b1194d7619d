import * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { checkFormatVersion, describeIssues, parseUserJson } from '../../system/json.js';

const rate = z.number().nullable();
const interval = z.tuple([z.number(), z.number()]).nullable();
const tally = z.object({
  passed: z.number(),
  trials: z.number(),
  /** Trials with no score, which are not among `trials`. */
  errors: z.number(),
  /** How many of the failed trials were crashes or time-outs, if any were. */
  crashes: z.number().optional(),
  /** The mean score, if some trial got partial credit. */
  score: z.number().optional(),
});

const taskResult = z.object({
  id: z.string(),
  holdout: z.boolean(),
  /** The current text. Null in a standalone run, whose one text is `execution`. */
  baseline: tally.nullable(),
  execution: tally,
  /** With no skill at all. Null where it was not run. */
  control: tally.nullable(),
  /** The judge's reason for the latest failed trial of `execution`. */
  failure: z.string().nullable(),
});

/** One text against another, or one text alone. Rates are null unless `status` is `success`. */
export const evaluationSchema = z.object({
  /** `no_change`: no task tests the difference between the texts, so nothing was run. */
  status: z.enum(['success', 'no_change', 'error', 'budget_exhausted']),
  /** Null after errors or a spent budget. */
  verdict: z.enum(['pass', 'fail', 'inconclusive']).nullable(),
  /** For a person. It may name a held-out task, so give a proposer `trace` instead. */
  reason: z.string(),
  /** Which rule gave the verdict of a comparison, such as `gain` or `shorter`. */
  ground: z.string().optional(),
  execution_pass_rate: rate,
  baseline_pass_rate: rate,
  delta: rate,
  /** 95%, for `delta`. */
  interval,
  execution_interval: interval,
  baseline_interval: interval,
  control_pass_rate: rate,
  /** The mean scores, with partial credit. */
  execution_score: rate.optional(),
  baseline_score: rate.optional(),
  pass_at_k: z.object({ k: z.number(), execution: rate, baseline: rate }).optional(),
  /** Tasks that pass with no skill, and so cannot tell skills apart. */
  uninformative_tasks: z.array(z.string()),
  target_file: z.string(),
  /** SHA-256 of the two texts, or of the hashes of several changed files. They are equal in a standalone run. */
  content_hash_before: z.string(),
  content_hash_after: z.string(),
  agent: z.string(),
  suites: z.array(z.string()),
  /** Whether a model drafted a suite that was used. */
  model_written: z.boolean(),
  candidates_tried: z.number(),
  /** Calls made for this evaluation, and their cost: null when unknown. Cached trials are free. */
  calls: z.number(),
  cost_usd: z.number().nullable(),
  tasks: z.array(taskResult),
  /** What a proposer may be told: nothing here names or measures a held-out task. */
  trace: z.object({
    reason: z.string(),
    failed_tasks: z.array(z.object({ task_id: z.string(), reason: z.string() })),
    pass_rate_before: rate,
    pass_rate_after: rate,
  }),
});

export type Evaluation = z.infer<typeof evaluationSchema>;
export type TaskResult = z.infer<typeof taskResult>;

const storedSchema = z.object({
  run_id: z.string().nullable(),
  candidate_id: z.string().nullable(),
  evaluation: evaluationSchema,
});

type StoredEvaluation = z.infer<typeof storedSchema>;

/** The content of an `evaluation.json`. */
export function evaluationFile({ run_id, candidate_id, evaluation }: StoredEvaluation): object {
  const head = { format_version: 1, schema_version: '1.0', run_id, stage: 'evaluated', status: evaluation.status };
  return { ...head, created_at: new Date().toISOString(), candidate_id, evaluation };
}

export function readEvaluation(path: string): StoredEvaluation {
  const remedy = 'Give a file that `pawl skill evaluate` wrote.';
  const text = readText(path);
  if (text === undefined) throw new UsageError(`${path} does not exist. ${remedy}`);
  const value = parseUserJson(text, path);
  checkFormatVersion(path, value, 1);
  const result = storedSchema.safeParse(value);
  if (result.success) return result.data;
  throw new UsageError(`${path} is not an evaluation:\n${describeIssues(result.error.issues.slice(0, 5))}\n${remedy}`);
}
