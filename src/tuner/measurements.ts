import { slack } from '../measure/verdict/regression-checks.js';
import type { Measurement } from '../measure/verdict/rescale.js';
import type { VerdictRules } from '../measure/verdict/types.js';

/** Needs at least one measurement. A sub-score that any of them lacks is left out. */
export function average(measurements: readonly Measurement[]): Measurement {
  if (measurements[0] && measurements.length === 1) return measurements[0];
  const mean = (pick: (measurement: Measurement) => number | undefined): number =>
    measurements.reduce((sum, measurement) => sum + (pick(measurement) ?? Number.NaN), 0) / measurements.length;
  const subScores = Object.keys(measurements[0]?.sub_scores ?? {})
    .map((name) => [name, mean((measurement) => measurement.sub_scores[name])] as const)
    .filter(([, value]) => !Number.isNaN(value));
  return { score: mean((measurement) => measurement.score), sub_scores: Object.fromEntries(subScores) };
}

/**
 * The guarded metric nearest its limit, and its slack as a share of a reference's value. The slack is negative past the
 * limit, and minus infinity if the metric is missing.
 */
export function tightestGuardedMetric(
  measurement: Measurement,
  references: readonly Measurement[],
  rules: VerdictRules,
): { metric: string; slack: number } | undefined {
  const slacks = Object.entries(rules.guard_metrics).flatMap(([metric, direction]) => {
    const value = measurement.sub_scores[metric];
    if (value === undefined) return [{ metric, slack: Number.NEGATIVE_INFINITY }];
    return references.map(({ sub_scores: { [metric]: before = value } }) => {
      const room = slack({ direction, threshold: rules.regression_threshold }, before, value);
      return { metric, slack: room / (Math.abs(before) || 1) };
    });
  });
  return slacks.sort((a, b) => a.slack - b.slack)[0];
}
