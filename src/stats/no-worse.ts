import { sumBy } from './pass-rates.js';

/** Pairs of trials, by how the second of each pair did against the first. */
export interface PairCounts {
  won: number;
  tied: number;
  lost: number;
}

/** The full stake suits an agent that never varies. The smaller ones survive a lost pair. The weights sum to 1. */
const BETS = [
  { stake: 1, weight: 0.6 },
  { stake: 0.5, weight: 0.3 },
  { stake: 0.2, weight: 0.1 },
];

/**
 * The evidence against a drop in the pass rate of `margin` (at most 0.05) or more. It is the wealth from bets that are
 * fair at exactly that drop (Waudby-Smith and Ramdas, 2024). With such a drop, the chance that it ever reaches 1/α is
 * at most α, however many looks there are. Tasks may differ, if at every look each task has run equally often.
 */
export function evidenceOfNoDrop({ won, tied, lost }: PairCounts, margin: number): number {
  return sumBy(BETS, ({ stake, weight }) => {
    const growth = (difference: number): number => Math.log1p(stake * (difference + margin));
    return weight * Math.exp(won * growth(1) + tied * growth(0) + lost * growth(-1));
  });
}
