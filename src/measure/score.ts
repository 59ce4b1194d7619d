import { formatNumber, oneLine } from '../system/text.js';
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

const TIME_UNITS: [unit: string, seconds: number][] = [
  ['s', 1],
  ['ms', 1e-3],
  ['µs', 1e-6],
  ['ns', 1e-9],
];

/** The unit in which a value of this size reads best, and how many of the score's own unit make one of it. */
function readableUnit(value: number, unit: string | null | undefined): [unit: string, size: number] {
  if (unit !== 's' || value === 0) return [unit ?? '', 1];
  return TIME_UNITS.find(([, seconds]) => Math.abs(value) >= 0.9995 * seconds) ?? ['ns', 1e-9];
}

/** `2.31 µs` for a time, `1204118 ops/s` for another unit, and the plain number for a score that has none. */
export function formatScore(value: number, unit: string | null | undefined, digits = unit === 's' ? 4 : 6): string {
  const [name, size] = readableUnit(value, unit);
  return `${formatNumber(value / size, digits)}${name && ` ${oneLine(name, 30)}`}`;
}
