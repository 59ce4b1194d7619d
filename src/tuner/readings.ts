import { gainOf, type Rules, type Standing } from '../measure/verdict.js';

export type Reading = Pick<Standing, 'score' | 'sub_scores'>;

/** What `value` would have been had `beside`, measured under the same conditions, come out as `level`. */
export function relevel(value: number, beside: number, level: number): number {
  if (beside === level) return value;
  // A slower machine multiplies a time. A ratio means nothing across zero.
  return value * beside > 0 && beside * level > 0 ? (value / beside) * level : value - beside + level;
}

export function relevelReading(reading: Reading, beside: Reading, level: Reading): Reading {
  const subScores = Object.entries(reading.sub_scores).map(([name, value]) => {
    const [from, to] = [beside.sub_scores[name], level.sub_scores[name]];
    return [name, from === undefined || to === undefined ? value : relevel(value, from, to)];
  });
  return { score: relevel(reading.score, beside.score, level.score), sub_scores: Object.fromEntries(subScores) };
}

/** Needs at least one reading. A sub-score that any of them lacks is left out. */
export function average(readings: readonly Reading[]): Reading {
  if (readings[0] && readings.length === 1) return readings[0];
  const mean = (pick: (reading: Reading) => number | undefined): number =>
    readings.reduce((sum, reading) => sum + (pick(reading) ?? Number.NaN), 0) / readings.length;
  const subScores = Object.keys(readings[0]?.sub_scores ?? {})
    .map((name) => [name, mean((reading) => reading.sub_scores[name])] as const)
    .filter(([, value]) => !Number.isNaN(value));
  return { score: mean((reading) => reading.score), sub_scores: Object.fromEntries(subScores) };
}

/**
 * The guarded metric nearest its limit, and the share of a reference's value by which it could still worsen. That is
 * negative past the limit, and without bound if the metric is missing.
 */
export function tightest(
  reading: Reading,
  references: readonly Reading[],
  rules: Rules,
): { metric: string; slack: number } | undefined {
  const slacks = Object.entries(rules.guard_metrics).flatMap(([metric, direction]) => {
    const value = reading.sub_scores[metric];
    if (value === undefined) return [{ metric, slack: Number.NEGATIVE_INFINITY }];
    return references.map(({ sub_scores: { [metric]: before = value } }) => {
      const room = rules.regression_threshold * Math.abs(before) + gainOf(direction, before, value);
      return { metric, slack: room / (Math.abs(before) || 1) };
    });
  });
  return slacks.sort((a, b) => a.slack - b.slack)[0];
}
