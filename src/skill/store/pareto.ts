import { type DecisionRecord, latestDecisions, type Scores } from './decision-log.js';

const TOLERANCE: Readonly<Record<string, number>> = { security: 0.02, efficiency: 0.1 };
const DEFAULT_TOLERANCE = 0.05;

export interface FrontPoint {
  change_id: string;
  scores: Scores;
}

export interface Drop {
  dimension: string;
  best: number;
  score: number;
}

/** The kept versions that no other kept version matches or beats in every dimension. Of equals, the newest stays. */
export function paretoFront(records: readonly DecisionRecord[]): FrontPoint[] {
  let front: FrontPoint[] = [];
  for (const { id, decision, scores_after: scores } of latestDecisions(records)) {
    if (decision !== 'keep' || !scores) continue;
    front = front.filter((point) => !covers(scores, point.scores));
    if (!front.some((point) => covers(point.scores, scores))) front.push({ change_id: id, scores });
  }
  return front;
}

function covers(a: Scores, b: Scores): boolean {
  return Object.entries(b).every(([dimension, score]) => (a[dimension] ?? 0) >= score);
}

/**
 * The dimensions that an edit lowers to more than their tolerance below the front. Comparing with the front keeps small
 * drops from adding up. A dimension that was already low does not count unless the edit lowers it further.
 */
export function dropsBelow(front: readonly FrontPoint[], before: Scores, after: Scores): Drop[] {
  return Object.entries(after).flatMap(([dimension, score]) => {
    const was = before[dimension] ?? 0;
    const best = Math.max(was, ...front.map((point) => point.scores[dimension] ?? 0));
    const floor = best * (1 - (TOLERANCE[dimension] ?? DEFAULT_TOLERANCE));
    return score < was && score < floor - 1e-9 ? [{ dimension, best, score }] : [];
  });
}
