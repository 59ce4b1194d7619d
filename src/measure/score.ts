export type Direction = 'higher_is_better' | 'lower_is_better';

/** A number in the score's unit, or a share of the score such as `"0.5%"`. */
export type Amount = number | `${number}%`;

export function inScoreUnits(amount: Amount, score: number): number {
  return typeof amount === 'number' ? amount : (Number.parseFloat(amount) / 100) * Math.abs(score);
}

/** How much better `after` is than `before`; negative if it is worse. */
export function gainOf(direction: Direction, before: number, after: number): number {
  return direction === 'higher_is_better' ? after - before : before - after;
}

/** The score that is better than `before` by `gain`. */
export function afterGain(direction: Direction, before: number, gain: number): number {
  return direction === 'higher_is_better' ? before + gain : before - gain;
}
