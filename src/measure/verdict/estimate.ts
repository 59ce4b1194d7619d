import type { Evidence } from '../../stats/sequential.js';
import { allEqual, marginOfError, mean, resolution, standardDeviation, withoutSpikes } from '../../stats/summary.js';
import { afterGain, type Direction, gainOf, inScoreUnits } from '../score.js';
import type { Pair, ScoredSample } from './pairs.js';
import { rescaleMeasurement, scaleFactor } from './rescale.js';
import type { Estimate, MeasureContext, Ratio, ScoredCommit, VerdictRules } from './types.js';

/** A change that does nothing still shifts a program's layout in memory, and so its time, by up to this share. */
export const LAYOUT_SHIFT = 0.005;
/** A test stops when its pairs look good, which a plain 95% interval does not allow for. This is the risk on each side. */
const INTERVAL_RISK = 0.015;

/** With a `level` it is the logarithm of the ratio, times the level. Swapping the two sides then only flips its sign. */
function gainBetween(rules: VerdictRules, before: number, after: number, level: number | undefined): number {
  const direction = rules.benchmark_direction;
  return level === undefined
    ? gainOf(direction, before, after)
    : level * gainOf(direction, 0, Math.log(after / before));
}

export function gainIn(rules: VerdictRules, { before, after, level }: Pair): number {
  return gainBetween(rules, before.score, after.score, level);
}

/** `min_gain` at this score, minus a floating-point tolerance, so that a gain of exactly `min_gain` counts. */
export function leastGain(rules: VerdictRules, score: number, timing = false): number {
  return Math.max(inScoreUnits(rules.min_gain, score), timing ? LAYOUT_SHIFT * score : 0) * (1 - 1e-9);
}

/** How far a pair's gain exceeds the least that counts. */
export function gainOverMinimum(rules: VerdictRules, pair: Pair): number {
  const { level } = pair;
  if (level === undefined) return gainIn(rules, pair) - leastGain(rules, pair.before.score);
  const wanted = afterGain(rules.benchmark_direction, level, leastGain(rules, level, true));
  return gainIn(rules, pair) - gainBetween(rules, level, Math.max(wanted, 1e-9 * level), level);
}

export function scoreResolution(pairs: readonly Pair[]): number {
  const [first] = pairs;
  const scale = first?.level === undefined ? 1 : first.level / first.before.score;
  return scale * resolution(pairs.flatMap(({ before, after }) => [before.score, after.score]));
}

export function hasBothOrders(pairs: readonly Pair[]): boolean {
  return new Set(pairs.map((pair) => pair.afterRanFirst)).size > 1;
}

export function evidenceOf(
  rules: VerdictRules,
  pairs: readonly Pair[],
  screeningGains: readonly number[],
  { sd, freedom }: Pick<Evidence, 'sd' | 'freedom'>,
): Evidence {
  return {
    gains: pairs.map((pair) => gainOverMinimum(rules, pair)),
    screeningGains,
    sd,
    tick: scoreResolution(pairs),
    freedom,
  };
}

/** Whether each side gave the same score every time. */
export function isExact(pairs: readonly Pair[]): boolean {
  return allEqual(pairs.map(({ before }) => before.score)) && allEqual(pairs.map(({ after }) => after.score));
}

/**
 * The mean gain with Student's interval. A test stops early when its pairs agree by chance, so the interval is never
 * narrower than `sd`, the known noise of a pair, allows.
 */
export function estimateOf(rules: VerdictRules, given: readonly Pair[], sd = 0): Estimate {
  const { benchmark_direction: direction } = rules;
  const level = given.every((pair) => pair.level !== undefined) ? given[0]?.level : undefined;
  const pairs = given.map((pair) => ({ ...pair, level }));
  const kept = usualPairs(rules, pairs, sd);
  const gains = kept.map((pair) => gainIn(rules, pair));
  const margin = Math.max(
    marginOfError(standardDeviation(gains), kept.length, INTERVAL_RISK),
    (2 * sd) / Math.sqrt(kept.length),
  );
  const scoreAt = (gain: number, from: number): number => from * Math.exp(afterGain(direction, 0, gain) / from);
  const before = level ?? mean(kept.map((pair) => pair.before.score));
  const after = level === undefined ? mean(kept.map((pair) => pair.after.score)) : scoreAt(mean(gains), level);
  const gain = gainOf(direction, before, after);
  const end = (sign: number): number =>
    level === undefined
      ? gain + sign * margin
      : gainOf(direction, level, scoreAt(mean(gains) + sign * Math.hypot(margin, LAYOUT_SHIFT * level), level));
  const interval: Estimate['interval'] = [end(-1), end(1)];
  return {
    ...{ before, after, gain, interval, pairs: pairs.length, spikes: pairs.length - kept.length },
    ...ratioOf(direction, before, { gain, interval }, level !== undefined),
    pairing: pairs.some((pair) => pair.after.together) ? 'together' : 'sequential',
    unit: pairs[0]?.after.unit,
  };
}

/** Leaves out spikes, unless they look like the change's own: they keep falling on one side, or reverse the result. */
function usualPairs(rules: VerdictRules, pairs: readonly Pair[], sd: number): readonly Pair[] {
  const gain = (pair: Pair): number => gainIn(rules, pair);
  const kept = withoutSpikes(pairs, gain, sd);
  const usual = mean(kept.map(gain));
  const sides = pairs.filter((pair) => !kept.includes(pair)).map((pair) => gain(pair) > usual);
  const isOneSided = sides.length >= 4 && new Set(sides).size === 1;
  return isOneSided || (usual > 0 && mean(pairs.map(gain)) <= 0) ? pairs : kept;
}

/** A gain over the score `before`, as a ratio. */
export function ratioOf(
  direction: Direction,
  before: number,
  { gain, interval }: { gain: number; interval: readonly number[] | null },
  timing: boolean,
): Ratio {
  const ratioAt = (value: number): number => afterGain(direction, before, value) / before;
  if (!(before > 0 && ratioAt(gain) > 0)) return { ratio: null, ratio_interval: null, timing: false };
  const ends = interval?.map((end) => Math.max(0, ratioAt(end)));
  return { ratio: ratioAt(gain), ratio_interval: ends ? [Math.min(...ends), Math.max(...ends)] : null, timing };
}
/** The mean of each sub-score that every run has. */
export function meanSubScores(runs: readonly ScoredSample[]): Record<string, number> {
  const names = Object.keys(runs[0]?.sub_scores ?? {});
  return Object.fromEntries(
    names.flatMap((name) => {
      const values = runs.flatMap((run) => run.sub_scores[name] ?? []);
      return values.length === runs.length ? [[name, mean(withoutSpikes(values, (value) => value))]] : [];
    }),
  );
}

export interface PairSummary {
  estimate: Estimate;
  sub_scores: Record<string, number>;
}

/**
 * Summarises pairs that were measured against `tip`. Timings, and figures from workers, are rescaled to the tip's
 * recorded ones. Otherwise a fast machine would look like a better score.
 */
export function summarisePairs(
  { rules, runner }: MeasureContext,
  pairs: readonly Pair[],
  tip: ScoredCommit,
  sd = 0,
): PairSummary {
  const estimate = estimateOf(rules, pairs, sd);
  const subScores = meanSubScores(pairs.map((pair) => pair.after));
  if (!runner.distributed && !estimate.timing) return { estimate, sub_scores: subScores };
  const { before, after, gain } = estimate;
  const [low, high] = estimate.interval;
  const tipHere = { score: before, sub_scores: meanSubScores(pairs.map((pair) => pair.before)) };
  const { score, sub_scores } = rescaleMeasurement({ score: after, sub_scores: subScores }, tipHere, tip);
  const factor = scaleFactor(after, before, tip.score);
  const interval: Estimate['interval'] = [low * factor, high * factor];
  const restated = { before: tip.score, after: score, gain: gain * factor, interval };
  const ratio = ratioOf(rules.benchmark_direction, tip.score, restated, estimate.timing);
  return { estimate: { ...estimate, ...restated, ...ratio }, sub_scores };
}
