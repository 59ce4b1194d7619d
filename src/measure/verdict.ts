import type { Bench, MeasureEvent, RunFailure, Runner, Sample } from './runner.js';

export type Direction = 'higher_is_better' | 'lower_is_better';

/** A number in the score's unit, or a share of the score such as `"0.5%"`. */
export type Amount = number | `${number}%`;

/** The amount in the score's unit. */
export function absolute(amount: Amount, score: number): number {
  return typeof amount === 'number' ? amount : (Number.parseFloat(amount) / 100) * Math.abs(score);
}

/** How much better `after` is than `before`; negative if it is worse. */
export function gainOf(direction: Direction, before: number, after: number): number {
  return direction === 'higher_is_better' ? after - before : before - after;
}

/** The settings that decide a verdict. */
export interface Rules {
  benchmark_direction: Direction;
  min_gain: Amount;
  max_pairs: number;
  guard_metrics: Record<string, Direction>;
  regression_threshold: number;
}

/** All that a verdict needs from outside. The same `seed` and the same samples give the same jobs and verdict. */
export interface Referee {
  runner: Runner;
  bench: Bench;
  rules: Rules;
  seed: number;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** A commit and its measured level. */
export interface Standing {
  commit: string;
  score: number;
  sub_scores: Record<string, number>;
}

/** What fresh pairs showed. `gain` is in the score's unit, and positive is better. */
export interface Estimate {
  before: number;
  after: number;
  gain: number;
  /** Of the gain, at 95%. Both ends equal the gain on a deterministic benchmark. */
  interval: [number, number];
  pairs: number;
}

/** Why a candidate was not kept. `why` reaches agents, so it never quotes the holdout. */
export interface Loss {
  category:
    | RunFailure
    | 'regression'
    | 'no_gain'
    | 'inconclusive'
    | 'outranked'
    | 'no_change'
    | 'merge_conflict'
    | 'holdout_failed'
    | 'audit_failed';
  why: string;
}

export interface Candidate {
  id: string;
  /** The incumbent with this candidate's change. */
  commit: string;
}

interface Measured {
  id: string;
  /** Every run that bears on this candidate, the incumbent's side included. */
  samples: Sample[];
}

export interface Winner extends Measured {
  /** The very commit that was confirmed: after the first winner, what `stack` returned. */
  standing: Standing;
  estimate: Estimate;
}

export interface Loser extends Measured, Loss {
  score: number | null;
  sub_scores: Record<string, number>;
  /** Present if it got as far as confirmation. */
  estimate?: Estimate;
}
