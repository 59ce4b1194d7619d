import { closest, distance } from 'fastest-levenshtein';
import { parseTree } from 'jsonc-parser';
import * as z from 'zod';
import { agentSpecFault } from '../../agents/backends/registry.js';
import type { CallLimits } from '../../agents/calls/types.js';
import { pricesSchema } from '../../agents/prices.js';
import { FORMATS } from '../../measure/formats/read-score.js';
import { patternFault } from '../../measure/formats/regex.js';
import type { Bench } from '../../measure/runner.js';
import type { Amount } from '../../measure/score.js';
import { maskSecrets } from '../../system/environment.js';
import { UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { checkFormatVersion, isRecord, parseUserJson } from '../../system/json.js';
import { clip } from '../../system/text.js';
import { FORMAT_VERSION } from '../state/topic.js';

const ROLES = [
  'researcher',
  'planner',
  'architect',
  'critic',
  'executor',
  'entrant',
  'auditor',
  'interviewer',
  'benchmark_builder',
  'output_builder',
] as const;
export type Role = (typeof ROLES)[number];

/** OMC's own keys, which pawl keeps and does not use. */
const OTHER_KEYS = ['format_version', 'si_claude_setting', 'number_of_max_critics'];

const count = z.int('expected a whole number from 1').min(1, 'expected a whole number from 1');
const positive = z.number('expected a number above 0').positive('expected a number above 0');
const fromZero = z.number('expected a number from 0').min(0, 'expected a number from 0');
const flag = z.boolean('expected true or false');
const sandboxMode = z.enum(['auto', 'required', 'off'], 'expected "auto", "required" or "off"');
const direction = z.enum(['higher_is_better', 'lower_is_better'], 'expected "higher_is_better" or "lower_is_better"');
const text = z.string('expected text').refine((value) => !value.includes('\0'), 'expected text without NUL');
/** OMC writes "" for what is not set. */
const maybeText = text
  .nullable()
  .default(null)
  .transform((value) => (value?.trim() ? value : null));
const list = z.array(text.min(1, 'expected a path'), 'expected a list such as ["src/**"]').default([]);
const relative = text.refine((path) => !path.startsWith('/'), 'expected a path relative to the folder of `pawl init`');
const patterns = z
  .array(
    relative
      .min(1, 'expected a path')
      .refine((path) => !path.startsWith('!'), 'a pattern cannot be negated: list what it should match'),
    'expected a list such as ["src/**"]',
  )
  .default([]);
const amount = z.custom<Amount>(
  (value) => (typeof value === 'number' ? value >= 0 : typeof value === 'string' && /^(\d+\.?\d*|\.\d+)%$/.test(value)),
  'expected a number from 0, or a share such as "0.5%"',
);
const agent = z.string('expected an agent such as "tuner" or "claude"').superRefine((spec, context) => {
  // `library` stands for an agent that a program passes in.
  const fault =
    spec === 'library'
      ? undefined
      : spec === 'none'
        ? '"none" is for skills; "tuner" is the agent that needs no model'
        : agentSpecFault(spec);
  if (fault) context.addIssue(fault);
});
const model = agent.refine(
  (spec) => spec !== 'tuner',
  'the tuner cannot play a role; beside a model it enters by itself',
);

const schema = z.looseObject({
  topic_slug: text.default('default'),
  subfolder: relative
    .refine((path) => !path.split('/').includes('..'), 'expected a folder inside the repository')
    .default(''),
  target_branch: maybeText,

  agent,
  role_agents: z
    .partialRecord(
      z.enum(ROLES),
      z.union([model, z.array(model).min(1)], 'expected an agent, or a list of agents'),
      `expected agents by role: ${ROLES.join(', ')}`,
    )
    .default({}),
  number_of_agents: count.max(26, 'expected at most 26').default(3),
  workflow: z.enum(['full', 'lean'], 'expected "full" or "lean"').default('full'),
  follow_ups: flag.default(true),
  profile_command: maybeText,
  prices: pricesSchema.default({}),

  benchmark_command: z
    .string('expected the command that prints the score')
    .regex(/^[^\0]*[^\s\0][^\0]*$/, 'expected the command that prints the score'),
  benchmark_format: z.enum(FORMATS, `expected one of ${FORMATS.join(', ')}`).default('auto'),
  primary_metric: text.min(1, 'expected a name').default('primary'),
  benchmark_pattern: maybeText,
  cases: z.array(text.min(1, 'expected a glob'), 'expected a list such as ["BenchmarkParse*"]').default([]),
  benchmark_direction: direction,
  guard_command: maybeText,
  holdout_command: maybeText,
  setup_command: maybeText,
  same_output_command: maybeText,
  output_tolerance: fromZero.lt(1, 'expected a share under 1, such as 1e-9').default(0),
  probes: flag.default(true),
  memory_limit: amount.nullable().default(null),
  guard_metrics: z
    .record(z.string(), direction, 'expected an object such as {"memory": "lower_is_better"}')
    .default({}),
  regression_threshold: fromZero.default(0.05),
  min_gain: amount.default(0),
  max_pairs: count.default(15),
  pairing: z.enum(['auto', 'together', 'sequential'], 'expected "auto", "together" or "sequential"').default('auto'),
  measuring: z.enum(['auto', 'thorough', 'frugal'], 'expected "auto", "thorough" or "frugal"').default('auto'),
  prune_command: maybeText,
  audit_above: amount.nullable().default('50%'),
  check_benchmark: flag.default(true),

  sealed_files: patterns,
  editable_files: patterns,
  hidden_files: patterns,
  shared_paths: patterns,
  copied_paths: patterns,
  cache_paths: patterns,
  output_paths: patterns,
  python_path: list,
  max_copy_mb: fromZero.default(2048),
  max_attempt_mb: positive.default(50),
  max_attempt_files: count.default(5000),
  sandbox: sandboxMode.default('auto'),
  agent_sandbox: sandboxMode.nullable().default(null),
  sandbox_network: flag.default(false),
  writable_paths: list,
  worktree_root: maybeText,
  queue_url: maybeText.refine(
    (url) => url === null || /^rediss?:\/\//.test(url),
    'expected a URL that starts with redis:// or rediss://',
  ),
  worker_tags: list,

  knobs: z
    .array(z.object({ file: text, path: text, range: text }), 'expected a list of {"file", "path", "range"}')
    .default([]),
  tuner_trials: count.default(40),
  tuner_seed: z.int('expected a whole number').nullable().default(null),

  target_value: z.number('expected a number or null').nullable().default(null),
  max_iterations: count.default(50),
  plateau_threshold: amount.default(0.01),
  plateau_window: count.default(3),
  circuit_breaker_threshold: count.default(3),
  max_cost_usd: fromZero.default(25),
  max_agent_calls: z.int('expected a whole number').min(0, 'expected a whole number from 0').default(1000),
  max_hours: positive.default(12),
  benchmark_timeout_s: positive.default(900),
  agent_timeout_s: positive.default(1800),

  auto_push: flag.default(false),
  auto_pr: flag.default(false),
  current_repo_url: maybeText,
  fork_url: maybeText,
  upstream_url: maybeText,
});

export type Settings = z.infer<z.ZodObject<typeof schema.shape>>;
export type SealSettings = Pick<Settings, 'subfolder' | 'sealed_files' | 'hidden_files' | 'editable_files'>;
export const SETTING_KEYS = Object.keys(schema.shape) as (keyof Settings)[];

/** What `init` writes for a new topic. A topic that lacks one of these keys keeps the default that it has had so far. */
export const FOR_NEW_TOPICS = { audit_above: 0, memory_limit: '50%' } satisfies Partial<Settings>;

/** Checks settings and fills in the defaults. All faults are reported together, each under its key. */
export function parseSettings(
  raw: Record<string, unknown>,
  source: string,
): { settings: Settings; warnings: string[] } {
  const result = schema.safeParse(raw);
  const warnings = typoWarnings(raw, source);
  const faults = (result.error?.issues ?? []).map(({ path, message }) => {
    const found = path.reduce<unknown>((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], raw);
    return `${path.join('.')}: ${message}; found ${found === undefined ? 'nothing' : clip(maskSecrets(JSON.stringify(found)), 60)}`;
  });
  faults.push(...patternFaults(raw));
  if (result.success && faults.length === 0) return { settings: result.data, warnings };
  throw new UsageError(
    [`Invalid settings in ${source}. Correct these:`, ...faults.map((fault) => `  ${fault}`), ...warnings].join('\n'),
  );
}

/** The file's own keys, unchecked. */
export function readRawSettings(path: string): Record<string, unknown> | undefined {
  const content = readText(path);
  if (content === undefined) return undefined;
  if (content.trim() === '') throw new UsageError(`${path} is empty. Restore it, or delete it and run \`pawl init\`.`);
  const raw = parseUserJson(content, path);
  if (!isRecord(raw)) throw new UsageError(`${path} must hold one JSON object, such as {"agent": "tuner"}.`);
  checkFormatVersion(path, raw, FORMAT_VERSION);
  refuseRepeatedKeys(content, path);
  return raw;
}

/** `init` writes every key. If the user adds the same key higher up in the file, it would silently have no effect. */
function refuseRepeatedKeys(content: string, path: string): void {
  const keys = (parseTree(content)?.children ?? []).map(({ children }) => String(children?.[0]?.value));
  const repeated = SETTING_KEYS.filter((key) => keys.indexOf(key) !== keys.lastIndexOf(key));
  if (repeated.length > 0)
    throw new UsageError(`${path} sets ${repeated.join(', ')} more than once. Keep one of each.`);
}

export function readSettings(path: string): { settings: Settings; warnings: string[] } {
  const raw = readRawSettings(path);
  if (!raw) throw new UsageError(`${path} does not exist. Run \`pawl init\` to write it.`);
  return parseSettings(raw, path);
}

function patternFaults({ benchmark_format: format, benchmark_pattern: pattern }: Record<string, unknown>): string[] {
  const given = typeof pattern === 'string' && pattern !== '' ? pattern : undefined;
  return given || format === 'regex' ? [patternFault(given) ?? []].flat() : [];
}

function typoWarnings(raw: Record<string, unknown>, source: string): string[] {
  return Object.keys(raw)
    .filter((key) => !Object.hasOwn(schema.shape, key) && !OTHER_KEYS.includes(key))
    .flatMap((key) => {
      const plain = key
        .replace(/([a-z])([A-Z])/g, '$1_$2')
        .replaceAll('-', '_')
        .toLowerCase();
      const nearest = closest(plain, SETTING_KEYS);
      const meant =
        distance(plain, nearest) <= 2 ? nearest : SETTING_KEYS.find((known) => known.startsWith(`${plain}_`));
      return meant ? [`"${key}" in ${source} is not a setting, and has no effect. Did you mean "${meant}"?`] : [];
    });
}

/** The patterns of the files that no candidate may change. */
export function sealsOf(settings: SealSettings): string[] {
  return [...settings.sealed_files, ...settings.hidden_files];
}

/** Only the settings that measuring needs, since the result may be sent to a worker. */
export function benchOf(settings: Settings): Bench {
  return {
    subfolder: settings.subfolder,
    benchmark_command: settings.benchmark_command,
    benchmark_format: settings.benchmark_format,
    primary_metric: settings.primary_metric,
    benchmark_pattern: settings.benchmark_pattern,
    cases: settings.cases,
    benchmark_timeout_s: settings.benchmark_timeout_s,
    guard_command: settings.guard_command,
    holdout_command: settings.holdout_command,
    same_output_command: settings.same_output_command,
    prune_command: settings.prune_command,
    setup_command: settings.setup_command,
    sealed_files: sealsOf(settings),
    output_paths: settings.output_paths,
    shared_paths: settings.shared_paths,
    copied_paths: settings.copied_paths,
    cache_paths: settings.cache_paths,
    python_path: settings.python_path,
    sandbox: settings.sandbox,
    sandbox_network: settings.sandbox_network,
    writable_paths: settings.writable_paths,
  };
}

/** Every agent that the settings name, without the tuner. */
export function modelAgents({ agent: main, role_agents }: Settings): string[] {
  return main === 'tuner' || main === 'library' ? [] : [...new Set([main, ...Object.values(role_agents).flat()])];
}

export function limitsOf({ max_cost_usd, max_agent_calls, agent_timeout_s, prices }: Settings): CallLimits {
  return { maxCostUsd: max_cost_usd, maxCalls: max_agent_calls, timeoutMs: agent_timeout_s * 1000, prices };
}
