import { UsageError } from '../../system/errors.js';
import type { Direction } from '../score.js';

/** Throws if the chosen direction is against the score's unit, since every loss would then be kept as a gain. */
export function requireNaturalDirection(chosen: Direction, score: { unit?: string; direction?: Direction }): void {
  const { unit, direction } = score;
  if (direction === undefined || direction === chosen) return;
  const [natural, other] = direction === 'lower_is_better' ? ['lower', 'higher'] : ['higher', 'lower'];
  throw new UsageError(
    `The score is ${unit === 's' ? 'a time' : `in ${unit}`}, so ${natural} is better, but the direction is "${other}". Give --direction ${natural} (benchmark_direction), or choose another figure with --metric.`,
  );
}
