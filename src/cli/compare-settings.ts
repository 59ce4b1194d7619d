import { type Format, impliedDirection } from '../measure/formats/read-score.js';
import type { Direction } from '../measure/score.js';
import { parseSettings, type Settings } from '../repo/config/settings.js';
import { UsageError } from '../system/errors.js';
import { parseAssignments } from './flag-values.js';

export interface CompareFlags {
  benchmark: string;
  format?: Format;
  metric?: string;
  direction?: 'higher' | 'lower';
  guard?: string;
  sameOutput?: string;
  setup?: string;
  set?: string[];
  queue?: string;
  tag?: string[];
  strict?: boolean;
  repo: string;
  json?: boolean;
}

/** The settings that affect a comparison. Any other would be ignored, so it is refused. */
const SETTABLE: readonly (keyof Settings)[] = [
  'benchmark_direction',
  'benchmark_format',
  'benchmark_pattern',
  'benchmark_timeout_s',
  'cache_paths',
  'cases',
  'guard_command',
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

/** The flags as checked settings, and the names of those that were given. */
export function compareSettings(flags: CompareFlags, subfolder: string): { settings: Settings; given: string[] } {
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
  const raw = {
    ...assigned,
    ...Object.fromEntries(Object.entries(flagged).filter(([, value]) => value !== undefined)),
  };
  // The loop's schema requires an agent and a direction. A direction that is not in `given` is inferred later.
  const placeholders = { agent: 'tuner', benchmark_direction: 'lower_is_better', subfolder };
  const { settings } = parseSettings({ ...placeholders, ...raw }, 'the flags');
  if (settings.worker_tags.length > 0 && settings.queue_url === null) {
    throw new UsageError('--tag chooses among workers, and no queue was given. Add --queue URL, or leave out --tag.');
  }
  return { settings, given: Object.keys(raw) };
}

/** The direction that the score's unit or format implies. Throws if there is none, since a wrong guess would reverse the verdict. */
export function requireDirection(format: Format, ofUnit: Direction | undefined): Direction {
  const direction = ofUnit ?? impliedDirection(format);
  if (direction) return direction;
  throw new UsageError(
    `A score in the format "${format}" does not say which way is better. Add --direction higher or --direction lower.`,
  );
}
