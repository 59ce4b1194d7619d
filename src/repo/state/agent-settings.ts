import * as z from 'zod';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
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

const schema = z.looseObject({
  format_version: z.number().optional(),
  trust_confirmed: z.boolean().default(false),
  si_setting_goal: z.boolean().default(false),
  si_setting_benchmark: z.boolean().default(false),
  si_setting_harness: z.boolean().default(false),
  // It becomes part of a ref, and the file may have come with a clone.
  goal_slug: z
    .string()
    .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u, 'expected letters, digits and underscores')
    .nullable()
    .default(null),
  iterations: z.int().min(0).default(0),
  best_score: z.number().nullable().default(null),
  plateau_consecutive_count: z.int().default(0),
  circuit_breaker_count: z.int().default(0),
  current_phase: z.string().nullable().default(null),
  status: z.string().default('idle'),
  baseline_score: z.number().nullable().default(null),
  direction: z.enum(['higher_is_better', 'lower_is_better']).nullable().default(null),
  gain: z.number().nullable().default(null),
  interval: z.tuple([z.number(), z.number()]).nullable().default(null),
  reason: z.string().nullable().default(null),
});

/** The set-up flags, and a summary of the history for readers. The loop derives its own counters. */
export type AgentSettings = z.infer<typeof schema>;

export function readAgentSettings(topic: Topic): AgentSettings {
  const remedy = `Delete it and run \`pawl init${topic.flags}\`, which rebuilds it and keeps the history.`;
  return readStored(topic.paths.agent_settings_path, schema, FORMAT_VERSION, remedy) ?? schema.parse({});
}

export function writeAgentSettings(topic: Topic, settings: AgentSettings): void {
  writeJson(topic.paths.agent_settings_path, { ...settings, format_version: FORMAT_VERSION });
}

export function improvementBranch(goalSlug: string): string {
  return `improve/${goalSlug}`;
}
