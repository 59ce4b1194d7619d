import { existsSync } from 'node:fs';
import type { Repo } from '../git/git.js';
import { findRepo } from '../git/repo.js';
import { requireConsent } from '../repo/config/consent.js';
import { parseSettings, readSettings, type Settings } from '../repo/config/settings.js';
import { findTopic, otherTopics } from '../repo/state/topic.js';
import { readTopicStatus } from '../repo/state/topic-status.js';
import { UsageError } from '../system/errors.js';
import { oneLine } from '../system/text.js';
import { parseAssignments } from './flag-values.js';
import { consentFrom } from './repo/consent.js';
import type { TopicFlags } from './repo/topic-flags.js';
import { note } from './terminal/output.js';

export interface CompareFlags extends TopicFlags {
  benchmark?: string;
  format?: string;
  metric?: string;
  direction?: 'higher' | 'lower';
  guard?: string;
  sameOutput?: string;
  setup?: string;
  set?: string[];
  queue?: string;
  tag?: string[];
  strict?: boolean;
  markdown?: boolean;
  yes?: boolean;
}

/** The settings that affect a comparison. Any other would be ignored, so it is refused. */
const SETTABLE: readonly (keyof Settings)[] = [
  'benchmark_direction',
  'benchmark_format',
  'benchmark_pattern',
  'benchmark_timeout_s',
  'cache_paths',
  'cases',
  'copied_paths',
  'guard_command',
  'max_attempt_files',
  'max_attempt_mb',
  'max_pairs',
  'measuring',
  'min_gain',
  'output_paths',
  'output_tolerance',
  'pairing',
  'primary_metric',
  'python_path',
  'queue_url',
  'same_output_command',
  'regression_threshold',
  'sandbox',
  'sandbox_network',
  'sealed_files',
  'setup_command',
  'shared_paths',
  'worker_tags',
  'worktree_root',
  'writable_paths',
];

type Chosen = Partial<Record<keyof Settings, unknown>>;

/** The checked settings, and the names of those that the flags or the topic gave. */
export async function compareSettings(
  flags: CompareFlags,
): Promise<{ repo: Repo; settings: Settings; given: string[] }> {
  const { repo, subfolder } = await findRepo(flags.repo ?? '.');
  const flagged = settingsInFlags(flags);
  const chosen = flags.benchmark === undefined ? { ...(await settingsOfTopic(flags, flagged)), ...flagged } : flagged;
  // The loop's schema requires an agent and a direction. A direction that is not in `given` is inferred later.
  const placeholders = { agent: 'tuner', benchmark_direction: 'lower_is_better', subfolder };
  const { settings } = parseSettings({ ...placeholders, ...chosen }, 'the flags');
  if ('worker_tags' in flagged && settings.worker_tags.length > 0 && settings.queue_url === null) {
    throw new UsageError('--tag chooses among workers, and no queue was given. Add --queue URL, or leave out --tag.');
  }
  return { repo, settings, given: Object.keys(chosen) };
}

function settingsInFlags(flags: CompareFlags): Chosen {
  const assigned = parseAssignments(flags.set ?? []);
  const unknown = Object.keys(assigned).filter((key) => !SETTABLE.some((known) => known === key));
  if (unknown.length > 0) {
    throw new UsageError(
      `\`pawl compare\` has no setting ${unknown.join(' or ')}. Choose from: ${SETTABLE.join(', ')}.`,
    );
  }
  const flagged = {
    benchmark_command: flags.benchmark,
    benchmark_format: flags.format,
    benchmark_direction: flags.direction && `${flags.direction}_is_better`,
    primary_metric: flags.metric,
    guard_command: flags.guard,
    same_output_command: flags.sameOutput,
    setup_command: flags.setup,
    queue_url: flags.queue,
    worker_tags: flags.tag,
  };
  return { ...assigned, ...Object.fromEntries(Object.entries(flagged).filter(([, value]) => value !== undefined)) };
}

/** The topic's settings for measuring. Throws unless the user has agreed to them, or does so now. */
async function settingsOfTopic(flags: CompareFlags, flagged: Chosen): Promise<Chosen> {
  const topic = await findTopic(flags, note);
  if (!existsSync(topic.paths.settings_path)) {
    const others = otherTopics(topic).map(({ slug }) => oneLine(slug));
    const remedy =
      others.length > 0 ? `pick a topic with --slug: ${others.join(', ')}` : `run \`pawl init${topic.flags}\` first`;
    throw new UsageError(
      `There is no benchmark to run: --benchmark was not given, and the topic "${topic.slug}" is not set up. Add --benchmark COMMAND, or ${remedy}.`,
    );
  }
  const { settings, warnings } = readSettings(topic.paths.settings_path);
  for (const warning of warnings) note(`Warning: ${warning}`);
  await requireConsent(topic, settings, consentFrom(flags.yes), readTopicStatus(topic).trust_confirmed);
  note(`Using the settings of the topic "${topic.slug}", whose benchmark is: ${oneLine(settings.benchmark_command)}`);
  const keys = [...SETTABLE, 'subfolder', 'benchmark_command', 'hidden_files'] as const;
  const chosen: Chosen = Object.fromEntries(keys.map((key) => [key, settings[key]]));
  // The topic's direction is that of its own metric, and could reverse the verdict on another.
  if ((flagged.primary_metric ?? settings.primary_metric) !== settings.primary_metric)
    delete chosen.benchmark_direction;
  return chosen;
}
