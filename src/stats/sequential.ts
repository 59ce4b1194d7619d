import { signsProveGain, type TestPlan } from './sign-flip.js';
import { marginOfError, mean, standardDeviation, sum } from './summary.js';

/** What is known after some pairs. Gains are counted from the least gain that matters, and positive is better. */
export interface Evidence {
  /** One for each fresh pair. */
  gains: readonly number[];
  /** The gains that got the candidate selected. Selection favours luck, so they may only count against it. */
  screeningGains: readonly number[];
  /** The standard deviation of one pair's gain, as far as it is known. */
  sd: number;
  /** The smallest step in which scores are printed. */
  tick: number;
  /** Whether each side has run first. Until then, a steady gain may be the advantage of running second. */
  bothOrders: boolean;
}

/** How far the log-likelihood must favour "no gain" to give up. Set by bench/verdict.ts. */
const GIVE_UP_LOG_RATIO = 2.6;
/** In standard deviations of a pair. */
const SPIKE_SDS = 3.5;

export function provesGain(evidence: Evidence, plan: TestPlan): boolean {
  return signsProveGain(evidence.gains, plan) || isOverwhelming(evidence, plan);
}

/** Whether there are enough pairs to stop early, provided that they all agree. */
export function mayEndEarly(pairs: number, bothOrders: boolean, maxPairs: number): boolean {
  return (pairs >= 4 && bothOrders) || (pairs >= 2 && pairs >= maxPairs);
}

/** The sign-flip test needs about nine pairs. Fewer are enough if all show a gain far above every noise estimate. */
function isOverwhelming(
  { gains, screeningGains, sd, tick, bothOrders }: Evidence,
  { risk, maxPairs }: TestPlan,
): boolean {
  if (!mayEndEarly(gains.length, bothOrders, maxPairs)) return false;
  if ([...screeningGains, ...gains].some((gain) => gain <= 0)) return false;
  return mean(gains) > marginOfError(Math.max(standardDeviation(gains), sd, tick), gains.length, risk / 10);
}

/** The gain that `maxPairs` pairs find about nine times in ten, if one pair's gain has this standard deviation. */
export function detectableGain(sd: number, maxPairs: number): number {
  const bySigns = Math.sqrt(30 / maxPairs) * sd;
  return maxPairs >= 8 ? bySigns : bySigns + marginOfError(sd, maxPairs, 0.001);
}

/**
 * Whether more pairs would be wasted: the lower boundary of Wald's sequential probability ratio test (1945), between no
 * gain and `detectableGain`. Giving up can never cause a merge, so it is safe to use the hints and the estimated noise
 * here.
 */
export function shouldGiveUp({ gains, screeningGains, sd }: Evidence, { maxPairs }: TestPlan): boolean {
  const all = [...screeningGains, ...gains];
  if (all.every((gain) => gain > 0)) return false;
  if (sd === 0) return sum(all) <= 0;
  const targetGain = detectableGain(1, Math.max(15, maxPairs));
  const support = (gain: number): number => {
    const excess = gain / sd - targetGain / 2;
    // A pair that neither hypothesis explains is likely a spike, and counts for less.
    return targetGain * (excess < -SPIKE_SDS ? -0.7 : Math.max(-1.8, Math.min(1.8, excess)));
  };
  return Math.min(1, sum(screeningGains.map(support))) + sum(gains.map(support)) < -GIVE_UP_LOG_RATIO;
}

/**
 * How many more runs must give exactly the same score before the gain counts as exact. For a gain of n ticks, noise
 * around no gain gives that score at most once in 2n runs. The repeats bring the chance of such luck down to 2%.
 */
export function repeatsToRuleOutLuck(gain: number, tick: number): number {
  return Math.max(1, Math.ceil(Math.log(50) / Math.log(2 * Math.max(1, Math.abs(gain) / tick))));
}
