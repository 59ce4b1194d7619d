import { sumBy } from './pass-rates.js';

/** Pairs of trials, by how the second of each pair did against the first. */
export interface PairCounts {
  won: number;
  tied: number;
  lost: number;
}

/** The bold stake suits an agent that never varies; the others survive a lost pair. The weights sum to 1. */
const BETS = [
  { stake: 1, weight: 0.6 },
  { stake: 0.5, weight: 0.3 },
  { stake: 0.2, weight: 0.1 },
];

/**
 * The evidence against a loss of `margin` (at most 0.05) or more: the wealth of bets that are fair at exactly that loss
 * (Waudby-Smith and Ramdas, 2024). With such a loss it ever reaches 1/α with a chance of at most α, however often it is
 * looked at. Tasks may differ, provided that every look has seen each of them equally often.
 */
export function evidenceOfNoLoss({ won, tied, lost }: PairCounts, margin: number): number {
  return sumBy(BETS, ({ stake, weight }) => {
    const growth = (difference: number): number => Math.log1p(stake * (difference + margin));
    return weight * Math.exp(won * growth(1) + tied * growth(0) + lost * growth(-1));
  });
}
