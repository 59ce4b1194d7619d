// What the history adds up to. Nothing here is stored as a counter, so nothing can be counted twice.
import { type Amount, type Direction, gainOf, inScoreUnits } from '../../measure/score.js';
import { type BaselineRecord, keptIn, type RoundRecord } from './records.js';

export interface Counters {
  plateau: number;
  circuitBreaker: number;
}

interface TotalGain {
  /** In the score's unit; positive is better. */
  gain: number;
  /** At 95%. null when a kept change has no confirmation on record. */
  interval: [number, number] | null;
}

/** The rounds that were scored by the present benchmark. */
export function sinceBaseline(history: readonly RoundRecord[], baseline: BaselineRecord): RoundRecord[] {
  return history.filter(({ iteration }) => iteration > baseline.after_round);
}

export function countersOf(
  rounds: readonly RoundRecord[],
  settings: { benchmark_direction: Direction; plateau_threshold: Amount },
): Counters {
  const counters = { plateau: 0, circuitBreaker: 0 };
  for (const round of rounds) {
    if (!round.winner) {
      counters.circuitBreaker++;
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
  return keptIn(round).flatMap(({ estimate, score }): KeptGain[] => {
    if (estimate) return [estimate];
    const before = round.baseline_score;
    return before === null || score === null
      ? []
      : [{ before, gain: gainOf(direction, before, score), interval: null }];
  });
}

/**
 * The total of all kept changes' confirmed gains. Each was measured in pairs, so drift in the machine's speed adds
 * nothing. Noisy gains compound as ratios if all scores are positive. Their errors add as a root sum of squares.
 */
export function totalGain(rounds: readonly RoundRecord[], baseline: number, direction: Direction): TotalGain {
  const steps = rounds.flatMap((round) => keptGainsOf(round, direction));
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
