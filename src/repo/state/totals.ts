// What the history adds up to. Nothing here is stored as a counter, so nothing can be counted twice.
import { type Amount, type Direction, gainOf, inScoreUnits } from '../../measure/score.js';
import { ratioOf } from '../../measure/verdict/estimate.js';
import type { Ratio } from '../../measure/verdict/types.js';
import {
  type AttemptRecord,
  type BaselineRecord,
  changesIn,
  keptIn,
  type Recount,
  type RoundRecord,
} from './records.js';

export interface Counters {
  plateau: number;
  circuitBreaker: number;
}

export interface TotalGain {
  /** In the score's unit; positive is better. */
  gain: number;
  /** At 95%. null when a kept change has no confirmation on record. */
  interval: [number, number] | null;
}

/** The rounds that were scored by the present benchmark. */
export function sinceBaseline(history: readonly RoundRecord[], baseline: BaselineRecord): RoundRecord[] {
  return history.filter(({ iteration }) => iteration > baseline.after_round);
}

/** Each measurement of the whole branch against the present baseline, oldest first. Every revert takes one. */
export function recountsSince(history: readonly RoundRecord[], baseline: BaselineRecord): Recount[] {
  const reverts = history.flatMap(changesIn).flatMap(({ reverted }) => reverted ?? []);
  return [
    ...(baseline.recount ? [baseline.recount] : []),
    ...reverts.filter(({ at }) => at > baseline.recorded_at),
  ].sort((a, b) => a.at.localeCompare(b.at));
}

export function countersOf(
  rounds: readonly RoundRecord[],
  settings: { benchmark_direction: Direction; plateau_threshold: Amount },
): Counters {
  const counters = { plateau: 0, circuitBreaker: 0 };
  for (const round of rounds) {
    if (!round.winner) {
      if (!round.losers.some(({ beat_parent }) => beat_parent)) counters.circuitBreaker++;
      continue;
    }
    const gain = keptGainsOf(round, settings.benchmark_direction).reduce((sum, kept) => sum + kept.gain, 0);
    const threshold = inScoreUnits(settings.plateau_threshold, round.baseline_score ?? 0);
    // Allow for rounding error: in floating point, a gain of exactly the threshold can come out just below it.
    const reached = gain >= threshold * (1 - 1e-9);
    counters.plateau = reached ? 0 : counters.plateau + 1;
    counters.circuitBreaker = 0;
  }
  return counters;
}

interface KeptGain {
  before: number;
  gain: number;
  interval: [number, number] | null;
}

function keptGainsOf(round: RoundRecord, direction: Direction): KeptGain[] {
  return changesIn(round).flatMap(({ estimate, score }): KeptGain[] => {
    if (estimate) return [estimate];
    const before = round.baseline_score;
    return before === null || score === null
      ? []
      : [{ before, gain: gainOf(direction, before, score), interval: null }];
  });
}

/** The total gain since the baseline, also as a ratio. */
export function gainSinceBaseline(
  history: readonly RoundRecord[],
  baseline: BaselineRecord,
  direction: Direction,
): TotalGain & Ratio {
  const total = totalGain(
    sinceBaseline(history, baseline),
    baseline.baseline_score,
    direction,
    recountsSince(history, baseline),
  );
  const timing = baseline.method?.timing === true && total.interval?.[0] !== total.interval?.[1];
  return { ...total, ...ratioOf(direction, baseline.baseline_score, total, timing) };
}

/**
 * The total gain, had these changes not been kept. Undefined if the record cannot tell: the change is inside a recount,
 * or it had been taken out and is back.
 */
export function gainWithout(
  history: readonly RoundRecord[],
  baseline: BaselineRecord,
  direction: Direction,
  changes: readonly { round: number; attempts: readonly AttemptRecord[] }[],
): (TotalGain & Ratio) | undefined {
  const counted = recountsSince(history, baseline).at(-1)?.after_round ?? baseline.after_round;
  if (changes.some(({ round }) => round <= counted)) return undefined;
  const omitted = new Set(changes.flatMap(({ attempts }) => attempts));
  const rest = history.map((record) => {
    const [winner = null, ...also_merged] = keptIn(record).filter((attempt) => !omitted.has(attempt));
    return { ...record, winner, also_merged };
  });
  return gainSinceBaseline(rest, baseline, direction);
}

function stepsOf(rounds: readonly RoundRecord[], direction: Direction, recounts: readonly Recount[]): KeptGain[] {
  const latest = recounts.at(-1);
  const later = latest ? rounds.filter(({ iteration }) => iteration > latest.after_round) : rounds;
  return [...(latest ? [latest.total] : []), ...later.flatMap((round) => keptGainsOf(round, direction))];
}

/**
 * The total of all kept changes' confirmed gains. Each was measured in pairs, so drift in the machine's speed adds
 * nothing. Noisy gains compound as ratios if all scores are positive. Their errors add as a root sum of squares.
 */
export function totalGain(
  rounds: readonly RoundRecord[],
  baseline: number,
  direction: Direction,
  recounts: readonly Recount[] = [],
): TotalGain {
  const steps = stepsOf(rounds, direction, recounts);
  const sign = direction === 'higher_is_better' ? 1 : -1;
  const after = ({ before, gain }: KeptGain): number => before + sign * gain;
  const noisy = steps.some(({ interval }) => interval && interval[0] !== interval[1]);
  const compounds = noisy && baseline > 0 && steps.every((step) => step.before > 0 && after(step) > 0);
  const level = steps.reduce((score, step) => score * (after(step) / step.before), baseline);
  const gain = compounds ? sign * (level - baseline) : steps.reduce((sum, step) => sum + step.gain, 0);
  if (steps.some(({ interval }) => interval === null)) return { gain, interval: null };
  const margin = (end: 0 | 1): number =>
    Math.hypot(
      ...steps.map((step) => ((step.interval?.[end] ?? 0) - step.gain) * (compounds ? level / after(step) : 1)),
    );
  return { gain, interval: [gain - margin(0), gain + margin(1)] };
}
