import type { Agent } from '../../agents/agent.js';
import type { Format } from '../../measure/formats/read-score.js';
import type { Consent } from '../config/consent.js';
import type { RepoEvent } from '../events.js';
import type { TopicChoice } from '../state/topic.js';

/** The flags of `pawl init`. On a topic that exists, what is left out stays as it is. */
export interface InitOptions extends TopicChoice {
  goal?: string | undefined;
  /** More about the goal, for `goal.md`. */
  goalNotes?: string | undefined;
  benchmark?: string | undefined;
  /** Has the agent write a benchmark, or a wrapper around `benchmark` if that is given. */
  buildBenchmark?: boolean | undefined;
  /** Prints what the code returns for inputs made from `PAWL_SEED`. No change may alter that. */
  sameOutput?: string | undefined;
  /** Has the agent write that command, or a wrapper around `sameOutput` if that is given. */
  buildSameOutput?: boolean | undefined;
  format?: Format | undefined;
  metric?: string | undefined;
  direction?: 'higher' | 'lower' | undefined;
  targetValue?: number | undefined;
  guard?: string | undefined;
  setup?: string | undefined;
  seal?: string[] | undefined;
  scope?: string[] | undefined;
  /** An agent's name, or your own agent, which you then also pass to each run. */
  agent?: string | Agent | undefined;
  workflow?: 'full' | 'lean' | undefined;
  /** Any setting, under its name in `settings.json`. */
  settings?: Record<string, unknown> | undefined;
  /** Without it, nothing runs. */
  consent?: Consent | undefined;
  onEvent?: ((event: RepoEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** The settings that the options give. */
export function givenSettings(options: InitOptions): Record<string, unknown> {
  const flags = {
    benchmark_command: options.benchmark,
    benchmark_format: options.format,
    primary_metric: options.metric,
    benchmark_direction: options.direction && `${options.direction}_is_better`,
    target_value: options.targetValue,
    guard_command: options.guard,
    same_output_command: options.sameOutput,
    setup_command: options.setup,
    sealed_files: options.seal,
    editable_files: options.scope,
    workflow: options.workflow,
    agent: typeof options.agent === 'object' ? 'library' : options.agent,
  };
  return {
    ...Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined)),
    ...options.settings,
  };
}
