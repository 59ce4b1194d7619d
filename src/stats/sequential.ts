import { signsProveGain, type TestPlan } from './sign-flip.js';
import { marginOfError, mean, standardDeviation, sum, withoutSpikes } from './summary.js';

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
  /** The degrees of freedom of `sd`. */
  freedom: number;
}

/** How far the log-likelihood must favour "no gain" to give up. Set by bench/verdict.ts. */
const GIVE_UP_LOG_RATIO = 2.6;
/** In standard deviations of a pair. */
const SPIKE_SDS = 3.5;

/** In standard deviations of a pair: the gain that a frugal test looks for, which is 4 of a single run's. */
const LARGE_GAIN = 4 / Math.SQRT2;

export function provesGain(evidence: Evidence, plan: TestPlan): boolean {
  const { gains, screeningGains } = evidence;
  const { risk, maxPairs, frugal } = plan;
  if (frugal) return passesStudent(evidence, risk, evidence.freedom);
  // With so low a limit, signs alone could never prove anything.
  if (0.5 ** maxPairs > risk)
    return (
      gains.length >= maxPairs &&
      passesStudent({ ...evidence, sd: Math.max(evidence.sd, standardDeviation(gains)) }, risk / 10, gains.length - 1)
    );
  return (
    gains.length >= leastPairs(maxPairs) &&
    signsProveGain(gains, plan) &&
    outweighsSpikes([...screeningGains, ...gains], gains.length >= maxPairs)
  );
}

/** A gain is believed only after this many pairs, so that a change which is sometimes far worse has time to show that. */
function leastPairs(maxPairs: number): number {
  return Math.min(maxPairs, Math.max(12, Math.ceil(maxPairs / 3)));
}

/**
 * The sign test gives a spike little weight, since it is usually the machine's. But it may be the change's own. So while
 * spikes cancel most of the gain, more pairs are taken, and in the end a quarter of the gain must remain with all of them counted.
 */
function outweighsSpikes(gains: readonly number[], isLast: boolean): boolean {
  return mean(gains) > Math.max(0, mean(withoutSpikes(gains, (gain) => gain)) / (isLast ? 4 : 2));
}

/** Student's test, which needs few pairs, and assumes roughly Gaussian noise. */
function passesStudent({ gains, screeningGains, sd, tick }: Evidence, risk: number, freedom: number): boolean {
  if (gains.length < 2 || [...screeningGains, ...gains].some((gain) => gain <= 0)) return false;
  return mean(gains) > marginOfError(Math.max(sd || standardDeviation(gains), tick), gains.length, risk, freedom);
}

/** The gain that `maxPairs` pairs find about nine times in ten, if one pair's gain has this standard deviation. */
export function detectableGain(sd: number, maxPairs: number, frugal = false): number {
  if (frugal) return LARGE_GAIN * sd;
  const bySigns = Math.sqrt(30 / maxPairs) * sd;
  return maxPairs >= 8 ? bySigns : bySigns + marginOfError(sd, maxPairs, 0.001);
}

/**
 * The mean gain of two screening pairs that a candidate must exceed. It is below zero where many pairs can prove a gain
 * that two would often miss.
 */
export function screeningCutoff(sd: number, maxPairs: number): number {
  return Math.min(0, detectableGain(sd, maxPairs) - Math.SQRT2 * sd) * 1.2;
}

/**
 * Whether more pairs would be wasted: the lower boundary of Wald's sequential probability ratio test (1945), between no
 * gain and `detectableGain`. Giving up can never cause a merge, so it is safe to use the hints and the estimated noise
 * here.
 */
export function shouldGiveUp({ gains, screeningGains, sd }: Evidence, { maxPairs, frugal }: TestPlan): boolean {
  if (frugal && sd > 0)
    return (
      gains.some((gain) => gain <= 0) ||
      sum(gains.map((gain) => LARGE_GAIN * (gain / sd - LARGE_GAIN / 2))) < -GIVE_UP_LOG_RATIO
    );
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
