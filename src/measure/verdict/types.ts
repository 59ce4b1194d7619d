import type { Bench, MeasureEvent, RunFailure, Runner, Sample } from '../runner.js';
import type { Amount, Direction } from '../score.js';

/** The settings that decide a verdict. */
export interface VerdictRules {
  benchmark_direction: Direction;
  min_gain: Amount;
  max_pairs: number;
  pairing: 'auto' | Pairing;
  measuring: 'auto' | 'thorough' | 'frugal';
  guard_metrics: Record<string, Direction>;
  regression_threshold: number;
  output_tolerance: number;
  /** A number is in MB. */
  memory_limit: Amount | null;
}

export type Pairing = 'together' | 'sequential';

/** How a benchmark is measured, as chosen with its baseline. */
export interface Method {
  pairing: Pairing;
  /** Why, as the end of a sentence: "…, because REASON". */
  reason: string;
  /** Whether the score is a time or a rate. Its gains are then ratios. */
  timing: boolean;
  frugal: boolean;
  unit?: string | undefined;
  /** The names of a suite's cases. */
  cases?: string[] | undefined;
}

/** All that a verdict needs from outside. The same `seed` and the same samples give the same jobs and verdict. */
export interface MeasureContext {
  runner: Runner;
  bench: Bench;
  rules: VerdictRules;
  /** Absent until there is a baseline. Pairs then run in turn. */
  method?: Method | undefined;
  seed: number;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** A commit with its score and sub-scores. */
export interface ScoredCommit {
  commit: string;
  score: number;
  sub_scores: Record<string, number>;
}

/** A gain as the later score over the earlier, with its 95% interval. Both are null unless the scores are positive. */
export interface Ratio {
  ratio: number | null;
  ratio_interval: [number, number] | null;
  /** Whether the score is a noisy time or rate, so that the ratio is what was measured. */
  timing: boolean;
}

/** One case of a suite. `a` and `b` are its values before and after, and `interval` is that of their ratio, at 95%. */
export interface CaseResult {
  name: string;
  a: number;
  b: number;
  ratio: number;
  interval: [number, number];
  verdict: 'better' | 'worse' | 'same' | 'inconclusive';
  /** Allocations and bytes for each operation, before and after, if the tool gives them. */
  allocs?: [number, number] | undefined;
  bytes?: [number, number] | undefined;
}

/** What fresh pairs showed. `gain` is in the score's unit, and positive is better. */
export interface Estimate extends Ratio {
  before: number;
  after: number;
  gain: number;
  /** Of the gain, at 95%. Both ends equal the gain on a deterministic benchmark. */
  interval: [number, number];
  pairs: number;
  /** How many of the pairs were left out of the estimate as spikes. */
  spikes: number;
  pairing: Pairing;
  /** The score's unit, if it has one. */
  unit?: string | undefined;
  /** Only for a suite. */
  cases?: CaseResult[] | undefined;
}

/** The median peak memory of the benchmark's runs, in MB: of the baseline, and of a later commit. */
export interface Memory {
  baseline_mb: number;
  peak_mb: number;
}

/** Why a candidate was not kept. `why` reaches agents, so it never quotes the holdout. */
export interface Rejection {
  category:
    | Exclude<RunFailure, 'pruned'>
    | 'regression'
    | 'no_gain'
    | 'inconclusive'
    | 'outranked'
    | 'no_change'
    | 'merge_conflict'
    | 'output_changed'
    | 'holdout_failed'
    | 'audit_failed';
  why: string;
}

export interface CandidateCommit {
  id: string;
  /** The incumbent with this candidate's change. */
  commit: string;
  /** Earlier versions of the change, to try if this one loses. */
  earlier?: readonly string[];
}

export interface Measured {
  id: string;
  /** Every run made for this candidate, including the incumbent's runs. */
  samples: Sample[];
}

/** Changes that lost, as they are tried again: one in an earlier version, one on top of the winners, or several together. */
export interface SecondChance {
  kind: 'earlier' | 'on_top' | 'together';
  changes: (CandidateCommit & Measured)[];
}

export interface Winner extends Measured {
  /** The exact commit that was confirmed. For every winner after the first, it is the one that `stack` returned. */
  scored: ScoredCommit;
  estimate: Estimate;
  /** Absent if the runs have no figures. */
  memory?: Memory | undefined;
  /** Set if it won as a second chance. */
  secondChance?: SecondChance | undefined;
}

export interface Loser extends Measured, Rejection {
  score: number | null;
  sub_scores: Record<string, number>;
  /** Present if it got as far as confirmation. */
  estimate?: Estimate;
}
