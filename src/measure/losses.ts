import { count, figure, indent, tail } from '../system/text.js';
import type { Failed, Mishap } from './pairs.js';
import { absolute, type Estimate, type Loss, type Rules } from './verdict.js';

/** Where noise could hide this share of the score, "no gain" would steer the planners away from a good idea. */
const LARGE_GAIN = 0.15;

/** `3.2 (1.6%)`: a size, and its share of `base` where there is one. */
export function sizeOf(change: number, base: number): string {
  const size = figure(Math.abs(change), 3);
  return base === 0 ? size : `${size} (${figure(Math.abs((100 * change) / base), 3)}%)`;
}

/** `200 → 196.8, better by 3.2 (1.6%); 95% interval of the gain 1.1 to 5.3, from 8 pairs`. */
function describe({ before, after, gain, interval: [low, high], pairs }: Estimate, withInterval: boolean): string {
  const change = gain === 0 ? 'a tie' : `${gain > 0 ? 'better' : 'worse'} by ${sizeOf(gain, before)}`;
  const range = `; 95% interval of the gain ${figure(low, 3)} to ${figure(high, 3)}, from ${count(pairs, 'pair')}`;
  return `${figure(before)} → ${figure(after)}, ${change}${withInterval && low < high ? range : ''}`;
}

/** The run's cause of failure, and the end of what it printed. */
export function describeFailure({ message, output }: Failed): string {
  const end = tail(output);
  return `${message.replace(/\.$/, '')}.${end ? ` Its output ended:\n${indent(end)}` : ''}`;
}

export function lossFromMishap({ failed, side }: Mishap): Loss {
  if (side === 'before') {
    const why = `It could not be judged, because the code that it is compared with failed twice to give a score. ${describeFailure(failed)}`;
    return { category: 'infrastructure', why };
  }
  const stopped = failed.failure === 'timeout' || failed.failure === 'oom';
  return failed.command === 'guard'
    ? {
        category: stopped ? 'guard_failed' : failed.failure,
        why: `It did not pass the guard. ${describeFailure(failed)}`,
      }
    : { category: failed.failure, why: `It got no score. ${describeFailure(failed)}` };
}

/** The loss of a candidate that was measured and showed too little. `doubt` is how far noise may have moved the gain. */
export function lossFromScores(
  rules: Rules,
  estimate: Estimate,
  stage: 'exact' | 'screen' | 'confirm',
  doubt = 0,
): Loss {
  const figures = describe(estimate, stage === 'confirm');
  const where = { exact: '', screen: ' in screening', confirm: ' on fresh pairs' }[stage];
  if (estimate.gain + doubt < 0) return { category: 'regression', why: `It made the score worse${where}: ${figures}.` };
  const least = absolute(rules.min_gain, estimate.before);
  if (least > 0 && estimate.gain > 0) {
    const why = `It did not show the gain of ${figure(least, 3)} that min_gain asks for${where}: ${figures}.`;
    return { category: 'no_gain', why };
  }
  const noise = doubt > 0 ? ` Noise alone can move that by about ${figure(doubt, 2)}.` : '';
  if (estimate.gain + doubt > LARGE_GAIN * Math.abs(estimate.before) && doubt > 0) {
    return { category: 'inconclusive', why: `The runs were too noisy to tell${where}: ${figures}.${noise}` };
  }
  return { category: 'no_gain', why: `It showed no gain${where}: ${figures}.${stage === 'screen' ? noise : ''}` };
}

export function inconclusive(estimate: Estimate): Loss {
  const why = `It may be a gain, but ${count(estimate.pairs, 'pair')} (max_pairs) did not prove it: ${describe(estimate, true)}. A larger change, a quieter benchmark or a higher max_pairs would settle it.`;
  return { category: 'inconclusive', why };
}

/** The same loss, for a candidate that was measured on top of this round's winners. */
export function whenStacked(loss: Loss, winners: readonly string[]): Loss {
  return {
    category: loss.category === 'no_gain' ? 'outranked' : loss.category,
    why: `It passed screening, and was then measured on top of ${winners.join(' and ')}, which had won. ${loss.why}`,
  };
}
