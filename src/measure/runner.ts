import type { Format } from './formats/read-score.js';
import type { Direction } from './score.js';

/** How to measure a commit. It is plain data, named as in the settings, so that it can be sent to a worker. */
export interface Bench {
  /** Where commands run, from the repository's top; '' for the top. The paths and patterns below start there. */
  subfolder: string;
  benchmark_command: string;
  benchmark_format: Format;
  primary_metric: string;
  benchmark_pattern: string | null;
  /** Globs that limit a suite to some of its cases. Empty for all. */
  cases: string[];
  benchmark_timeout_s: number;
  guard_command: string | null;
  holdout_command: string | null;
  /** The output command, or a probe in its place. What it prints is compared, and is not a score. */
  same_output_command: string | null;
  /** For a probe: a time limit that is shorter than the benchmark's. */
  probe_timeout_s?: number;
  /** Is given a run's output so far, and ends the run by exiting 0. */
  prune_command: string | null;
  setup_command: string | null;
  /** What a run may not alter: `sealed_files` and `hidden_files`. */
  sealed_files: string[];
  /** Sealed paths that the commands are still allowed to write. */
  output_paths: string[];
  shared_paths: string[];
  /** Shared paths that are always copied, so that their links into the checkout lead to the worktree. */
  copied_paths?: string[];
  cache_paths: string[];
  /** Folders of the checkout that go to the front of PYTHONPATH, ahead of an editable install. */
  python_path: string[];
  sandbox: 'auto' | 'required' | 'off';
  sandbox_network: boolean;
  writable_paths: string[];
}

export interface Run {
  commit: string;
  command: 'benchmark' | 'guard' | 'holdout' | 'same_output';
  /** Given to the command as `PAWL_SEED`. */
  seed: number;
  /** Whether `prune_command` may end it. */
  prunable?: boolean;
}

/** Runs that take place on one machine, in this order, with nothing else measured in between. */
export interface Job {
  bench: Bench;
  runs: Run[];
  /** Asks that the runs go two at a time, each two at once on one core. A runner that cannot do that runs them in turn. */
  together?: boolean | undefined;
  /** Asks for `threads` in the samples. Watching disturbs a run a little. */
  watch?: boolean | undefined;
  /** A trusted commit. What its runs compile may be given to other trees. */
  warmsCache?: string | undefined;
}

/** Why a run has no score. A failing `setup_command` is a `logic_error`. */
export type RunFailure =
  | 'timeout'
  | 'oom'
  | 'pruned'
  | 'logic_error'
  | 'benchmark_parse_error'
  | 'guard_failed'
  | 'sealed_file_violation'
  | 'infrastructure';

/** What a run of `same_output_command` gave. */
export interface Printed {
  /** The exit code, or 128 plus the number of the signal that ended it. */
  code: number;
  /** One character for each byte. The paths of the checkout and of TMPDIR, which differ between runs, are replaced. */
  stdout: string;
  /** The end of stderr. It is shown, and never compared. */
  stderr: string;
}

/** What a run used. A runner that cannot tell leaves these out. */
export interface Resources {
  /** User and system time of all its processes. */
  cpu_seconds?: number;
  /** The most memory that any one of its processes held, in MB of 2^20 bytes. */
  peak_mb?: number;
  /** How long the command itself took, without the start of its sandbox. */
  wall_seconds?: number;
  /** Whether it shared one core with another run. */
  together?: boolean;
  threads?: {
    /** For how long none of its threads wanted a core. */
    blocked_seconds: number;
    /** The CPU time that it spent beside its busiest thread. */
    parallel_seconds: number;
    gpu: boolean;
  };
}

export type Outcome =
  | {
      ok: true;
      /** A guard that passes scores 1, as does a run of `same_output_command`. */
      score: number;
      sub_scores: Record<string, number>;
      /** The format that `auto` found. */
      format?: Format;
      /** `s` for every time, and else as printed, such as `ops/s`. */
      unit?: string;
      /** Which way is better, if the unit says so. */
      direction?: Direction;
      /** The cases whose geometric mean is the score. Each is a key of `sub_scores`, with its value in `unit`. */
      cases?: string[];
      printed?: Printed;
      /** For the benchmark: the end of what it printed. */
      output?: string | undefined;
    }
  | {
      ok: false;
      failure: RunFailure;
      /** The cause, without any of the command's output. */
      message: string;
      /** The end of what the command printed. */
      output: string;
      /** The first of the sealed paths that it wrote to, from the repository's top. */
      written?: string[];
    };

/** One run and its outcome. `machine` names the worker, if there was one. */
export type Sample = Run & Outcome & Resources & { seconds: number; machine?: string };

/** Carries out jobs, and never decides. A failed run is returned as a sample. A broken configuration throws. */
export interface Runner {
  /** Whether jobs may run on different machines. If so, only samples of the same job can be compared. */
  readonly distributed: boolean;
  /** How many jobs can run in parallel right now. */
  width(): Promise<number>;
  /** One sample per run, in order. */
  run(job: Job, signal?: AbortSignal): Promise<Sample[]>;
  close(): Promise<void>;
}

export type MeasureEvent =
  /** `done` runs of at most `of` in this phase. */
  | {
      type: 'measuring';
      phase:
        | 'baseline'
        | 'pairing'
        | 'watch'
        | 'guard'
        | 'outputs'
        | 'screen'
        | 'confirm'
        | 'holdout'
        | 'tune'
        | 'profile';
      candidate?: string;
      done: number;
      of: number;
    }
  | { type: 'warning'; message: string };
