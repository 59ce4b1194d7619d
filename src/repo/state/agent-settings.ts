import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { aBoolean, aNumber, aString, aWholeNumber, field, oneOf, optional, orNull, shape } from '../../system/shape.js';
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

const DIRECTIONS = ['higher_is_better', 'lower_is_better'] as const;

/** The set-up flags, and a summary of the history for readers. The loop derives its own counters. */
export interface AgentSettings extends Record<(typeof SET_UP_FLAGS)[number], boolean> {
  /** Fields that OMC or the user added are kept. */
  [other: string]: unknown;
  goal_slug: string | null;
  iterations: number;
  best_score: number | null;
  plateau_consecutive_count: number;
  circuit_breaker_count: number;
  current_phase: string | null;
  status: string;
  baseline_score: number | null;
  direction: (typeof DIRECTIONS)[number] | null;
  gain: number | null;
  interval: [number, number] | null;
  reason: string | null;
}

const FRESH: AgentSettings = {
  trust_confirmed: false,
  si_setting_goal: false,
  si_setting_benchmark: false,
  si_setting_harness: false,
  goal_slug: null,
  iterations: 0,
  best_score: null,
  plateau_consecutive_count: 0,
  circuit_breaker_count: 0,
  current_phase: null,
  status: 'idle',
  baseline_score: null,
  direction: null,
  gain: null,
  interval: null,
  reason: null,
};

// It becomes part of a ref, and the file may have come with a clone.
const aSlug = field<string>(
  'letters, digits and underscores',
  // The second pattern is slow to compile, and seldom needed.
  (value) => typeof value === 'string' && (/^\w+$/.test(value) || /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(value)),
);
const aPair = field<[number, number]>(
  'two numbers',
  (value) => Array.isArray(value) && value.length === 2 && value.every(Number.isFinite),
);

const schema = shape<AgentSettings>(
  {
    format_version: optional(aNumber),
    trust_confirmed: aBoolean,
    si_setting_goal: aBoolean,
    si_setting_benchmark: aBoolean,
    si_setting_harness: aBoolean,
    goal_slug: orNull(aSlug),
    iterations: aWholeNumber(0),
    best_score: orNull(aNumber),
    plateau_consecutive_count: aWholeNumber(0),
    circuit_breaker_count: aWholeNumber(0),
    current_phase: orNull(aString),
    status: aString,
    baseline_score: orNull(aNumber),
    direction: orNull(oneOf(DIRECTIONS)),
    gain: orNull(aNumber),
    interval: orNull(aPair),
    reason: orNull(aString),
  },
  { defaults: FRESH, keepOthers: true },
);

export function readAgentSettings(topic: Topic): AgentSettings {
  const remedy = `Delete it and run \`pawl init${topic.flags}\`, which rebuilds it and keeps the history.`;
  return readStored(topic.paths.agent_settings_path, schema, FORMAT_VERSION, remedy) ?? { ...FRESH };
}

export function writeAgentSettings(topic: Topic, settings: AgentSettings): void {
  writeJson(topic.paths.agent_settings_path, { ...settings, format_version: FORMAT_VERSION });
}

export function improvementBranch(goalSlug: string): string {
  return `improve/${goalSlug}`;
}
