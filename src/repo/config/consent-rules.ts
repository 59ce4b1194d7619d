// Which changes to the settings could benefit an agent. Those changes wait for the next start and the user's consent.
import { isDeepStrictEqual } from 'node:util';
import { maskSecrets } from '../../system/environment.js';
import { SETTING_KEYS, type Settings } from './settings.js';

type SettingKey = keyof Settings;

/** Changes to these apply in the next round. Every other key is a safeguard, so a new setting is safe by default. */
const NO_CONSENT_NEEDED: readonly SettingKey[] = [
  'number_of_agents',
  'follow_ups',
  'target_value',
  'plateau_threshold',
  'knobs',
  'tuner_trials',
  'tuner_seed',
  'topic_slug',
  'check_benchmark',
];

/** May be lowered at any time. */
const CAPS: readonly SettingKey[] = ['max_cost_usd', 'max_agent_calls', 'max_hours'];

/** May also be lowered at any time. Raising one between runs needs no new consent, as the caps still limit the cost. */
const LIMITS: readonly SettingKey[] = [
  'max_iterations',
  'plateau_window',
  'circuit_breaker_threshold',
  'benchmark_timeout_s',
  'agent_timeout_s',
  'max_attempt_mb',
  'max_attempt_files',
];

export interface FieldChange {
  field: string;
  old_value: unknown;
  new_value: unknown;
  /** For a setting: false if it waits for the next start. */
  applied?: boolean;
}

export interface SettingChange extends FieldChange {
  field: SettingKey;
}

export function changedSettings(
  before: Partial<Record<SettingKey, unknown>>,
  after: Partial<Record<SettingKey, unknown>>,
): SettingChange[] {
  return SETTING_KEYS.filter((field) => !isDeepStrictEqual(before[field], after[field])).map((field) => ({
    field,
    old_value: maskedSetting(before[field]),
    new_value: maskedSetting(after[field]),
  }));
}

export function needsConsent(
  { field, old_value, new_value }: SettingChange,
  when: 'during a run' | 'between runs',
): boolean {
  if (NO_CONSENT_NEEDED.includes(field) || (when === 'between runs' && LIMITS.includes(field))) return false;
  return CAPS.includes(field) || LIMITS.includes(field) ? !(Number(new_value) <= Number(old_value)) : true;
}

/** A value as it may be shown or stored: without the password of a URL. */
export function maskedSetting(value: unknown): unknown {
  return JSON.parse(maskSecrets(JSON.stringify(value ?? null)));
}

export function describeSettingChange({ field, old_value, new_value }: FieldChange): string {
  return `${field}: ${JSON.stringify(old_value)} → ${JSON.stringify(new_value)}`;
}
