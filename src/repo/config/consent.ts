import { join } from 'node:path';
import * as z from 'zod';
import { agentTerms } from '../../agents/terms.js';
import { maskSecrets } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { userStateFolder } from '../../system/folders.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';
import {
  changedSettings,
  describeSettingChange,
  maskedSetting,
  needsConsent,
  type SettingChange,
} from './consent-rules.js';
import { describeProbes, describeProtection } from './protection.js';
import { modelAgents, SETTING_KEYS, type Settings } from './settings.js';

/** Shows `terms` to the user and says whether they agree. */
export type Consent = (terms: string) => boolean | Promise<boolean>;

const recordSchema = z.object({
  settings: z.record(z.string(), z.unknown()),
  /** Whether an agent could have changed the settings since pawl last checked them. */
  exposed: z.boolean(),
});

/** The file is outside the working tree, so that a cloned repository cannot bring its own consent. */
function consentFile(topic: Topic): string {
  return join(userStateFolder(), 'consent', `${sha256(topic.paths.root).slice(0, 32)}.json`);
}

export function saveConsent(topic: Topic, settings: Settings, exposed: boolean): void {
  writeJson(consentFile(topic), {
    format_version: FORMAT_VERSION,
    root: topic.paths.root,
    settings: maskedSettings(settings),
    exposed,
  });
}

function maskedSettings(settings: Settings): Record<string, unknown> {
  return Object.fromEntries(SETTING_KEYS.map((key) => [key, maskedSetting(settings[key])]));
}

/**
 * Asks for consent, unless the user has already agreed to these commands and safeguards on this machine. Returns every
 * setting that has changed since the user last agreed.
 */
export async function requireConsent(
  topic: Topic,
  settings: Settings,
  ask: Consent | undefined,
  trusted = true,
): Promise<SettingChange[]> {
  const record = readStored(consentFile(topic), recordSchema, FORMAT_VERSION, 'Delete it, and give consent again.');
  // A setting that the record lacks was added by a newer pawl, and does not count as a change.
  const changes = record
    ? changedSettings(record.settings, maskedSettings(settings)).filter(({ field }) => field in record.settings)
    : [];
  const pending = changes.filter((change) => needsConsent(change, record?.exposed ? 'during a run' : 'between runs'));
  if (record && trusted && pending.length === 0) return changes;
  if (await ask?.(await termsOf(topic, settings, pending))) return changes;
  const cause = !trusted
    ? 'trust_confirmed is false'
    : record
      ? `${pending.map(({ field }) => field).join(', ')} changed since you last agreed`
      : 'you have not agreed to these commands on this machine';
  throw new PawlError(`Nothing was run, for lack of consent: ${cause}. To agree, run the command again with --yes.`);
}

/** What the user is asked to agree to. */
export async function termsOf(
  topic: Topic,
  settings: Settings,
  changes: readonly SettingChange[] = [],
): Promise<string> {
  const models = modelAgents(settings);
  const listed = (items: readonly string[]): string => items.join(', ');
  const sandbox = `${settings.sandbox}${settings.sandbox_network ? ', with network' : ''}`;
  const rows: [string, string | null | false][] = [
    ['Repository', join(topic.repo.top, settings.subfolder)],
    ['Set-up', settings.setup_command],
    ['Benchmark', settings.benchmark_command],
    ['Guard', settings.guard_command],
    ['Outputs', settings.same_output_command],
    ['Prune', settings.prune_command],
    ['Profile', settings.profile_command],
    ['Holdout', settings.holdout_command],
    ['Agent', settings.agent === 'tuner' ? 'tuner (built in: no model, no cost)' : settings.agent],
    ...Object.entries(settings.role_agents).map(([role, spec]): [string, string] => [
      `  ${role}`,
      listed([spec].flat()),
    ]),
    [
      'Caps',
      models.length > 0 &&
        `$${settings.max_cost_usd} and ${settings.max_agent_calls} agent calls in all, ${settings.max_hours} hours a run`,
    ],
    ['May edit', listed(settings.editable_files) || 'all that is not sealed'],
    ['Sealed', listed(settings.sealed_files) || 'nothing'],
    ['Output', listed(settings.output_paths)],
    ['Hidden', listed(settings.hidden_files)],
    ['Shared', listed(settings.shared_paths)],
    ['Sandbox', [sandbox, ...settings.writable_paths.map((path) => `may write ${path}`)].join(', ')],
    ['Worktrees', settings.worktree_root],
    ['Workers', settings.queue_url],
    ['Pushes to', (settings.auto_push || settings.auto_pr) && pushTarget(settings)],
    ['Opens a PR', settings.auto_pr && (settings.upstream_url ?? 'on reaching the target')],
  ];
  return maskSecrets(
    [
      "pawl will run these commands, which executes this repository's code, with each candidate's changes.",
      ...rows.flatMap(([name, value]) => (value ? `  ${name.padEnd(11)} ${escapeControls(value)}` : [])),
      ...(settings.sandbox === 'auto'
        ? ['If a command fails on your own code in the sandbox, pawl may run it once outside, to learn why.']
        : []),
      ...(await describeProtection(topic, settings)),
      ...(await describeProbes(topic, settings)),
      ...agentTerms(models, settings.prices).map(escapeControls),
      ...(changes.length > 0
        ? ['Changed since you last agreed:', ...changes.map((change) => `  ${describeSettingChange(change)}`)]
        : []),
    ].join('\n'),
  );
}

/** The terms for an agent's help with the set-up, before there are any commands. */
export async function setupAgentTerms(topic: Topic, settings: Settings, job: string): Promise<string> {
  const caveats = new Set([
    ...(await describeProtection(topic, settings)),
    ...agentTerms(modelAgents(settings), settings.prices).map(escapeControls),
  ]);
  const rows = [
    `Repository  ${join(topic.repo.top, settings.subfolder)}`,
    `Cap         $${settings.max_cost_usd} for this topic in all`,
  ];
  return maskSecrets([escapeControls(job), ...rows.map((row) => `  ${escapeControls(row)}`), ...caveats].join('\n'));
}

export function pushTarget(settings: Settings): string {
  return settings.fork_url ?? settings.current_repo_url ?? 'origin';
}

/** Escapes control characters, so that a command cannot hide part of itself behind them. */
function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
