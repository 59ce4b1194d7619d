import type { Evidence } from '../../stats/sequential.js';
import { allEqual, marginOfError, mean, resolution, standardDeviation, withoutSpikes } from '../../stats/summary.js';
import { gainOf, inScoreUnits } from '../score.js';
import type { Pair, ScoredSample } from './pairs.js';
import { rescaleMeasurement, scaleFactor } from './rescale.js';
import type { Estimate, MeasureContext, ScoredCommit, VerdictRules } from './types.js';

export function gainIn(rules: VerdictRules, { before, after }: Pair): number {
  return gainOf(rules.benchmark_direction, before.score, after.score);
}

/** `min_gain` at this score, minus a floating-point tolerance, so that a gain of exactly `min_gain` counts. */
export function leastGain(rules: VerdictRules, score: number): number {
  return inScoreUnits(rules.min_gain, score) * (1 - 1e-9);
}

/** How far a pair's gain exceeds `min_gain`. */
export function gainOverMinimum(rules: VerdictRules, pair: Pair): number {
  return gainIn(rules, pair) - leastGain(rules, pair.before.score);
}

export function scoreResolution(pairs: readonly Pair[]): number {
  return resolution(pairs.flatMap(({ before, after }) => [before.score, after.score]));
}

export function hasBothOrders(pairs: readonly Pair[]): boolean {
  return new Set(pairs.map((pair) => pair.afterRanFirst)).size > 1;
}

export function evidenceOf(
  rules: VerdictRules,
  pairs: readonly Pair[],
  screeningGains: readonly number[],
  sd: number,
): Evidence {
  return {
    gains: pairs.map((pair) => gainOverMinimum(rules, pair)),
    screeningGains,
    sd,
    tick: scoreResolution(pairs),
    bothOrders: hasBothOrders(pairs),
  };
}

/** Whether each side gave the same score every time. */
export function isExact(pairs: readonly Pair[]): boolean {
  return allEqual(pairs.map(({ before }) => before.score)) && allEqual(pairs.map(({ after }) => after.score));
}

/**
 * The means of the pairs without spikes, with Student's interval for the gain. A test stops early when its pairs agree
 * by chance, so the interval is never narrower than `sd`, the known noise of a pair, allows.
 */
export function estimateOf(rules: VerdictRules, pairs: readonly Pair[], sd = 0): Estimate {
  const kept = withoutSpikes(pairs, (pair) => gainIn(rules, pair), sd);
  const before = mean(kept.map((pair) => pair.before.score));
  const after = mean(kept.map((pair) => pair.after.score));
  const gain = gainOf(rules.benchmark_direction, before, after);
  const own = marginOfError(standardDeviation(kept.map((pair) => gainIn(rules, pair))), kept.length, 0.025);
  const margin = Math.max(own, (2 * sd) / Math.sqrt(kept.length));
  return { before, after, gain, interval: [gain - margin, gain + margin], pairs: pairs.length };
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
 * Summarises pairs that were measured against `tip`. Figures from workers are rescaled to the tip's recorded ones.
 * Otherwise a fast machine would look like a better score.
 */
export function summarisePairs(
  { rules, runner }: MeasureContext,
  pairs: readonly Pair[],
  tip: ScoredCommit,
  sd = 0,
): PairSummary {
  const estimate = estimateOf(rules, pairs, sd);
  const subScores = meanSubScores(pairs.map((pair) => pair.after));
  if (!runner.distributed) return { estimate, sub_scores: subScores };
  const { before, after, gain } = estimate;
  const [low, high] = estimate.interval;
  const tipHere = { score: before, sub_scores: meanSubScores(pairs.map((pair) => pair.before)) };
  const { score, sub_scores } = rescaleMeasurement({ score: after, sub_scores: subScores }, tipHere, tip);
  const factor = scaleFactor(after, before, tip.score);
  const interval: Estimate['interval'] = [low * factor, high * factor];
  return { estimate: { ...estimate, before: tip.score, after: score, gain: gain * factor, interval }, sub_scores };
}
