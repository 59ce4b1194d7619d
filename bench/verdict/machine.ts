import type { Bench, Runner, Sample } from '../../src/measure/runner.js';
import type { VerdictRules } from '../../src/measure/verdict/types.js';
import { gaussian, type Random } from '../../src/stats/random.js';

/** Scores are timings near this level, and the noise's standard deviation is `SIGMA`. */
export const LEVEL = 200;
export const SIGMA = 2;

export const RULES: VerdictRules = {
  benchmark_direction: 'lower_is_better',
  min_gain: 0,
  max_pairs: 15,
  pairing: 'sequential',
  measuring: 'thorough',
  guard_metrics: {},
  regression_threshold: 0.05,
  output_tolerance: 0,
  memory_limit: null,
};

export const BENCH: Bench = {
  subfolder: '',
  benchmark_command: 'simulated',
  benchmark_format: 'number',
  primary_metric: 'primary',
  benchmark_pattern: null,
  cases: [],
  benchmark_timeout_s: 900,
  guard_command: null,
  holdout_command: null,
  same_output_command: null,
  prune_command: null,
  setup_command: null,
  sealed_files: [],
  output_paths: [],
  shared_paths: [],
  cache_paths: [],
  python_path: [],
  sandbox: 'off',
  sandbox_network: false,
  writable_paths: [],
};

/** Makes a clock: given the true time of a run, it returns the time that is reported. */
export type Clock = (random: Random) => (truth: number) => number;

/** Gaussian noise, rounded to ticks. Where the level lies within a tick is random. */
function ticking(tick: number): Clock {
  return (random) => {
    const offset = tick * random();
    return (truth) => tick * Math.round((truth + offset + SIGMA * gaussian(random)) / tick);
  };
}

export const CLOCKS = {
  gaussian: (random) => (truth) => truth + SIGMA * gaussian(random),
  /** The level wanders by a quarter of a sigma with every run, and is slowly pulled back. */
  drifting: (random) => {
    let drift = 0;
    return (truth) => {
      drift = 0.995 * drift + 0.25 * gaussian(random);
      return truth + SIGMA * (drift + gaussian(random));
    };
  },
  spikes: (random) => (truth) => truth + SIGMA * (gaussian(random) + (random() < 0.05 ? 10 : 0)),
  /** Exponential: no run is much faster than usual, and some are much slower. */
  skewed: (random) => (truth) => truth - SIGMA * (1 + Math.log(1 - random())),
  /** The machine is sometimes 60% slower, and changes speed once in about five runs. */
  twoSpeeds: (random) => {
    let isSlow = false;
    return (truth) => {
      if (random() < 0.2) isSlow = !isSlow;
      return (isSlow ? 1.6 : 1) * (truth + SIGMA * gaussian(random));
    };
  },
  coarse: ticking(2 * SIGMA),
  /** Five runs often read the same, so the benchmark looks deterministic. */
  veryCoarse: ticking(4 * SIGMA),
  none: () => (truth) => truth,
} satisfies Record<string, Clock>;

/** A simulated commit is its name and its true time. */
export function commitOf(name: string, truth: number): string {
  return `${name}@${truth}`;
}

export function truthOf(commit: string): number {
  return Number(commit.slice(commit.lastIndexOf('@') + 1));
}

/** A runner that counts its runs. With several `slowness` factors, each job goes to one of those workers at random. */
export function simulatedRunner(clock: Clock, random: Random, slowness: readonly number[]): Runner & { runs: number } {
  const time = clock(random);
  return {
    runs: 0,
    distributed: slowness.length > 1,
    width: async () => slowness.length,
    close: async () => {},
    async run({ runs }): Promise<Sample[]> {
      const factor = slowness[Math.floor(random() * slowness.length)] ?? 1;
      this.runs += runs.length;
      return runs.map(({ commit, command, seed }) => {
        return { commit, command, seed, ok: true, score: factor * time(truthOf(commit)), sub_scores: {}, seconds: 1 };
      });
    },
  };
}
