// Converts scores from another machine, or from another time, to the scale of the recorded ones.
import type { ScoredCommit } from './types.js';

/** A score with its sub-scores. */
export type Measurement = Pick<ScoredCommit, 'score' | 'sub_scores'>;

/** A reference score this many times smaller than both other figures is near zero, and not just from a fast machine. */
const NEAR_ZERO = 10;

/**
 * The factor for differences, when a reference with the score `recorded` has now measured `beside`. A slower machine
 * multiplies a time, so the factor is their ratio. A ratio is meaningless across zero or near it, so there it is 1.
 */
export function scaleFactor(value: number, beside: number, recorded: number): number {
  const sameSign = value * beside >= 0 && beside * recorded > 0;
  const nearZero = Math.min(value / beside, recorded / beside) > NEAR_ZERO;
  return sameSign && !nearZero ? recorded / beside : 1;
}

/** What `value` would have been, if the reference that was measured beside it had given its `recorded` score. */
export function rescale(value: number, beside: number, recorded: number): number {
  if (beside === recorded) return value;
  const factor = scaleFactor(value, beside, recorded);
  return factor === 1 ? value - beside + recorded : value * factor;
}

/** As `rescale`, for a score and each of its sub-scores. */
export function rescaleMeasurement(measured: Measurement, beside: Measurement, recorded: Measurement): Measurement {
  const subScores = Object.entries(measured.sub_scores).map(([name, value]) => {
    const [from, to] = [beside.sub_scores[name], recorded.sub_scores[name]];
    return [name, from === undefined || to === undefined ? value : rescale(value, from, to)];
  });
  return { score: rescale(measured.score, beside.score, recorded.score), sub_scores: Object.fromEntries(subScores) };
}
