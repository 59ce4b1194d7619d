import { excerpt } from '../../system/excerpt.js';
import { formatNumber, indent, oneLine, pluralize } from '../../system/text.js';
import { formatScore, inScoreUnits } from '../score.js';
import { LAYOUT_SHIFT } from './estimate.js';
import type { FailedRun, FailedSample } from './pairs.js';
import type { Estimate, Ratio, Rejection, VerdictRules } from './types.js';

/** If noise could hide this share of the score, reporting "no gain" could turn planners away from a good idea. */
const LARGE_GAIN = 0.15;

/** `3.2 (1.6%)`: a size, and its share of `base` where there is one. */
export function formatChange(change: number, base: number, unit?: string): string {
  const size = formatScore(Math.abs(change), unit, 3);
  return base === 0 ? size : `${size} (${formatNumber(Math.abs((100 * change) / base), 3)}%)`;
}

/** `2.31 µs → 1.95 µs`. */
export function formatScores({ before, after, unit }: Pick<Estimate, 'before' | 'after' | 'unit'>): string {
  return `${formatScore(before, unit)} → ${formatScore(after, unit)}`;
}

export function formatRatio(value: number): string {
  return `${value < 0.1 || value >= 10 ? formatNumber(value, 3) : value.toFixed(value < 2 ? 3 : 2)}×`;
}

/** `0.97× (95% interval 0.961× to 0.979×)`, if the gain was measured as a ratio. */
export function describeRatio(
  { ratio, ratio_interval, timing }: Partial<Ratio>,
  withInterval = true,
): string | undefined {
  if (!timing || !ratio) return undefined;
  return `${formatRatio(ratio)}${withInterval && ratio_interval ? ` (95% interval ${ratio_interval.map(formatRatio).join(' to ')})` : ''}`;
}

/** `200 → 196.8, better by 3.2 (1.6%); 95% interval of the gain 1.1 to 5.3, from 8 pairs`. */
function describe(estimate: Estimate, withInterval: boolean): string {
  const { before, gain, interval, spikes, unit } = estimate;
  const change = gain === 0 ? 'a tie' : `${gain > 0 ? 'better' : 'worse'} by ${formatChange(gain, before, unit)}`;
  const [low, high] = interval;
  const range =
    describeRatio(estimate) ?? `95% interval of the gain ${formatScore(low, unit, 3)} to ${formatScore(high, unit, 3)}`;
  const pairs = `${pluralize(estimate.pairs, 'pair')}${spikes > 0 ? ` less ${pluralize(spikes, 'spike')}` : ''}`;
  return `${formatScores(estimate)}, ${change}${withInterval && low < high ? `; ${range}, from ${pairs}` : ''}`;
}

/** The run's cause of failure, and the end of what it printed. */
export function describeFailure({ message, output }: FailedSample): string {
  const end = excerpt(output);
  return `${message.replace(/\.$/, '')}.${end ? ` Its output ended:\n${indent(end)}` : ''}`;
}

export function rejectionForFailedRun({ failed, side }: FailedRun): Rejection {
  if (side === 'before') {
    const why = `It could not be judged, because the code that it is compared with failed twice to give a score. ${describeFailure(failed)}`;
    return { category: 'infrastructure', why };
  }
  const cause = describeFailure(failed);
  if (failed.failure === 'pruned') return { category: 'regression', why: `It was doing badly, so ${cause}` };
  if (failed.command !== 'guard') return { category: failed.failure, why: `It got no score. ${cause}` };
  const stopped = failed.failure === 'timeout' || failed.failure === 'oom';
  return { category: stopped ? 'guard_failed' : failed.failure, why: `It did not pass the guard. ${cause}` };
}

/** Rejects a candidate whose measured gain was too small. `doubt` is how far noise may have moved the gain. */
export function rejectionForScores(
  rules: VerdictRules,
  estimate: Estimate,
  stage: 'exact' | 'screen' | 'confirm',
  doubt = 0,
): Rejection {
  const figures = describe(estimate, stage === 'confirm');
  const where = { exact: '', screen: ' in screening', confirm: ' on fresh pairs' }[stage];
  if (estimate.gain + doubt < 0) return { category: 'regression', why: `It made the score worse${where}: ${figures}.` };
  const least = inScoreUnits(rules.min_gain, estimate.before);
  if (least > 0 && estimate.gain > 0) {
    const why = `It did not show the gain of ${formatScore(least, estimate.unit, 3)} that min_gain asks for${where}: ${figures}.`;
    return { category: 'no_gain', why };
  }
  if (estimate.timing && estimate.gain > 0 && estimate.gain + doubt <= 2 * LAYOUT_SHIFT * estimate.before) {
    const why = `Its gain is too small to tell from the ${100 * LAYOUT_SHIFT}% by which any change can shift a time: ${figures}.`;
    return { category: 'no_gain', why };
  }
  const noise = doubt > 0 ? ` Noise alone can move that by about ${formatScore(doubt, estimate.unit, 2)}.` : '';
  if (estimate.gain + doubt > LARGE_GAIN * Math.abs(estimate.before) && doubt > 0) {
    return { category: 'inconclusive', why: `The runs were too noisy to tell${where}: ${figures}.${noise}` };
  }
  return { category: 'no_gain', why: `It showed no gain${where}: ${figures}.${stage === 'screen' ? noise : ''}` };
}

export function caseRegression(rules: VerdictRules, estimate: Estimate, name: string): Rejection {
  const { a = 0, b = 0, ratio = 1 } = estimate.cases?.find((each) => each.name === name) ?? {};
  const scores = formatScores({ before: a, after: b, unit: estimate.unit });
  const why = `It made the case ${oneLine(name, 200)} worse: ${scores} (${formatRatio(ratio)}), where regression_threshold allows ${formatNumber(100 * rules.regression_threshold, 3)}%. The mean: ${describe(estimate, true)}.`;
  return { category: 'regression', why };
}

export function inconclusive(estimate: Estimate): Rejection {
  const why = `It may be a gain, but ${pluralize(estimate.pairs, 'pair')} (max_pairs) did not prove it: ${describe(estimate, true)}. A larger change, a quieter benchmark or a higher max_pairs would settle it.`;
  return { category: 'inconclusive', why };
}

/** Rewords a rejection for a candidate that was measured on top of this round's winners. */
export function stackedRejection(rejection: Rejection, winners: readonly string[]): Rejection {
  return {
    category: rejection.category === 'no_gain' ? 'outranked' : rejection.category,
    why: `It passed screening, and was then measured on top of ${winners.join(' and ')}, which had won. ${rejection.why}`,
  };
}
