import { spendRisk } from './risk-spending.js';
import { median } from './summary.js';

/** Weights are whole numbers up to this, so that their sums can be counted exactly. */
const FULL_WEIGHT = 8;

/** What is fixed before the first pair. */
export interface TestPlan {
  /** The accepted chance of proving a gain where there is none. */
  risk: number;
  maxPairs: number;
  /** The expected standard deviation of a pair's gain, or 0. A wrong value costs more pairs, but adds no risk. */
  expectedSd: number;
  /** Whether runs are so dear that only large gains are looked for, on few pairs. */
  frugal?: boolean;
}

/**
 * Whether the gains of successive pairs prove a gain, by a sequential form of Fisher's sign-flip test.
 *
 * If a change does nothing and each pair runs in random order, each gain is equally likely to have either sign,
 * whatever the noise is like. So this tracks every possible sequence of signs. After each pair it removes the most
 * favourable sequences, up to the share of `risk` spent so far (Lan and DeMets, 1983). The gain is proved if the real
 * signs are among those. So even with a test after every pair, the total chance of a false proof is at most `risk`.
 */
export function signsProveGain(gains: readonly number[], { risk, maxPairs, expectedSd }: TestPlan): boolean {
  if (0.5 ** gains.length > risk) return false;
  /** For each total weight of the favourable pairs, the chance of the remaining sequences that have that total. */
  let chances = [1];
  let observed = 0;
  let spent = 0;
  for (const [index, gain] of gains.entries()) {
    const weight = weightOfLast(gains.slice(0, index + 1), expectedSd);
    if (gain > 0) observed += weight;
    chances = flip(chances, weight);
    spent = spendRisk(chances, spent, risk * Math.min(1, (index + 1) / maxPairs) ** 2);
    if (observed >= chances.length) return true;
  }
  return false;
}

/**
 * A pair's weight grows with its size, up to a little over the usual size. A much larger pair is likely a spike, and
 * weighs less. The weight does not depend on any sign, which keeps the test exact.
 */
function weightOfLast(gains: readonly number[], expectedSd: number): number {
  const size = Math.abs(gains.at(-1) ?? 0);
  if (size === 0) return 0;
  const sizes = [1.4 * expectedSd, 1.4 * expectedSd, ...gains.map(Math.abs)];
  const ratio = size / median(sizes.filter((each) => each > 0));
  return Math.max(1, Math.round(FULL_WEIGHT * Math.min(1, ratio / 1.25, (2.2 / ratio) ** 3)));
}

function flip(chances: readonly number[], weight: number): number[] {
  const next: number[] = [];
  for (let total = 0; total < chances.length + weight; total++) {
    next.push(((chances[total] ?? 0) + (total < weight ? 0 : (chances[total - weight] ?? 0))) / 2);
  }
  return next;
}
