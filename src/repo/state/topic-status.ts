import * as z from 'zod';
import { methodSchema } from '../../measure/baseline/method.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { correctnessSchema } from './correctness.js';
import { FORMAT_VERSION, type Topic } from './topic.js';

type StopStatus =
  'user_stopped' | 'target_reached' | 'plateau' | 'max_iterations' | 'circuit_breaker' | 'budget_exhausted' | 'error';

export type Status = StopStatus | 'idle' | 'running' | 'paused';

export const SET_UP_FLAGS = [
  'trust_confirmed',
  'si_setting_goal',
  'si_setting_benchmark',
  'si_setting_harness',
] as const;

const flag = z.boolean().default(false);
const counter = z.int().min(0).default(0);
const score = z.number().nullable().default(null);
const text = z.string().nullable().default(null);

/** Fields that OMC or the user added are kept. */
const schema = z.looseObject({
  format_version: z.number().optional(),
  trust_confirmed: flag,
  si_setting_goal: flag,
  si_setting_benchmark: flag,
  si_setting_harness: flag,
  // It is checked because it becomes part of a ref, and the file may have come with a clone.
  goal_slug: z
    .string()
    .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u, 'expected letters, digits and underscores, or null')
    .nullable()
    .default(null),
  iterations: counter,
  best_score: score,
  plateau_consecutive_count: counter,
  circuit_breaker_count: counter,
  current_phase: text,
  status: z.string().default('idle'),
  baseline_score: score,
  direction: z.enum(['higher_is_better', 'lower_is_better']).nullable().default(null),
  gain: score,
  interval: z.tuple([z.number(), z.number()]).nullable().default(null),
  ratio: score,
  ratio_interval: z.tuple([z.number(), z.number()]).nullable().default(null),
  timing: z.boolean().default(false),
  unit: text,
  pairing: methodSchema.shape.pairing.nullable().default(null),
  reason: text,
  correctness: correctnessSchema.nullable().catch(null).default(null),
});

/** `agent-settings.json`: the set-up flags, and a summary of the history. The loop bases no decision on the summary. */
export type TopicStatus = z.infer<typeof schema>;

export function readTopicStatus(topic: Topic): TopicStatus {
  const remedy = `Delete it and run \`pawl init${topic.flags}\`, which rebuilds it and keeps the history.`;
  return readStored(topic.paths.agent_settings_path, schema, FORMAT_VERSION, remedy) ?? schema.parse({});
}

export function writeTopicStatus(topic: Topic, status: TopicStatus): void {
  writeJson(topic.paths.agent_settings_path, { ...status, format_version: FORMAT_VERSION });
}

export function improvementBranch(goalSlug: string): string {
  return `improve/${goalSlug}`;
}
