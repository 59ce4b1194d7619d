import { signsProveGain, type TestPlan } from './sign-flip.js';
import { marginOfError, mean, standardDeviation, sum } from './summary.js';

/** What is known after some pairs. Gains are counted from the least gain that matters, and positive is better. */
export interface Evidence {
  /** One for each fresh pair. */
  gains: readonly number[];
  /** The gains that got the candidate chosen. Being chosen for their luck, they may only count against it. */
  hints: readonly number[];
  /** The standard deviation of one pair's gain, as far as it is known. */
  sd: number;
  /** The smallest step in which scores are printed. */
  tick: number;
  /** Whether each side has run first. Until then, a steady gain may be the advantage of running second. */
  bothOrders: boolean;
}

/** How far the log-likelihood must favour "no gain" to give up. Set by bench/verdict.ts. */
const GIVE_UP = 2.6;
/** In standard deviations of a pair. */
const SPIKE = 3.5;

export function provesGain(evidence: Evidence, plan: TestPlan): boolean {
  return signsProveGain(evidence.gains, plan) || isOverwhelming(evidence, plan);
}

/** Whether there are enough pairs to trust, if they all tell the same story. */
export function mayEndEarly(pairs: number, bothOrders: boolean, maxPairs: number): boolean {
  return (pairs >= 4 && bothOrders) || (pairs >= 2 && pairs >= maxPairs);
}

/** Signs alone take nine pairs or so. A gain that dwarfs every measure of the noise, in every pair, need not wait. */
function isOverwhelming({ gains, hints, sd, tick, bothOrders }: Evidence, { risk, maxPairs }: TestPlan): boolean {
  if (!mayEndEarly(gains.length, bothOrders, maxPairs)) return false;
  if ([...hints, ...gains].some((gain) => gain <= 0)) return false;
  return mean(gains) > marginOfError(Math.max(standardDeviation(gains), sd, tick), gains.length, risk / 10);
}

/** The gain that `maxPairs` pairs find about nine times in ten, if one pair's gain has this standard deviation. */
export function gainInReach(sd: number, maxPairs: number): number {
  const bySigns = Math.sqrt(30 / maxPairs) * sd;
  return maxPairs >= 8 ? bySigns : bySigns + marginOfError(sd, maxPairs, 0.001);
}

/**
 * Whether more pairs would be wasted: the lower boundary of Wald's sequential probability ratio test (1945), between no
 * gain and the gain in reach. Giving up can never cause a merge, so this may use the hints and the learnt noise freely.
 */
export function isHopeless({ gains, hints, sd }: Evidence, { maxPairs }: TestPlan): boolean {
  const all = [...hints, ...gains];
  if (all.every((gain) => gain > 0)) return false;
  if (sd === 0) return sum(all) <= 0;
  const sought = gainInReach(1, Math.max(15, maxPairs));
  const support = (gain: number): number => {
    const excess = gain / sd - sought / 2;
    // A pair that neither hypothesis explains is likely a spike, and counts for less.
    return sought * (excess < -SPIKE ? -0.7 : Math.max(-1.8, Math.min(1.8, excess)));
  };
  return Math.min(1, sum(hints.map(support))) + sum(gains.map(support)) < -GIVE_UP;
}

/**
 * How many more runs must give exactly the same score before a gain of so many ticks is taken for exact. Noise that is
 * centred on no gain lands on that very score at most once in 2 × ticks runs; this leaves luck a chance of 2%.
 */
export function repeatsToRuleOutLuck(gain: number, tick: number): number {
  return Math.max(1, Math.ceil(Math.log(50) / Math.log(2 * Math.max(1, Math.abs(gain) / tick))));
}
