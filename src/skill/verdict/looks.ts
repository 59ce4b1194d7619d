// The trials of a test, by task and by the look that asked for them.
import { sumBy } from '../../stats/pass-rates.js';
import type { PointsTable } from '../../stats/stratified.js';
import { type Measure, type Outcomes, pointsOf, tableOf } from './outcome.js';

export const LEVEL = 0.05;
/** The share of a test's significance level that may be used up to each look. */
const LEVEL_SHARES = [0.1, 0.3, 0.55, 0.8, 1];
export const LOOKS = LEVEL_SHARES.length;

/** A task, with the new trials of each look that repeated it. */
export interface TaskLooks<T> {
  task: T;
  looks: Outcomes[];
}

/** The risk that a test at `level` may have spent by each look. */
export function allowedRisk(level: number): number[] {
  return LEVEL_SHARES.map((share) => share * level);
}

export function byLook<T>(rows: readonly TaskLooks<T>[], measure?: Measure): PointsTable[][] {
  const looks = LEVEL_SHARES.map((_, look) => rows.flatMap((row) => row.looks[look] ?? []));
  return looks.filter((made) => made.length > 0).map((made) => made.map((outcomes) => tableOf(outcomes, measure)));
}

export function pooled<T>({ looks }: TaskLooks<T>, measure?: Measure): PointsTable {
  const made = looks.flat();
  return tableOf({ before: made.flatMap(({ before }) => before), after: made.flatMap(({ after }) => after) }, measure);
}

/** Whether the task's trials differ, in their points or in what held, whichever side they are on. */
export function varies<T>({ looks }: TaskLooks<T>): boolean {
  const scored = looks.flat().flatMap(({ before, after }) => [...before, ...after].flatMap((outcome) => outcome ?? []));
  return new Set(scored.map((one) => JSON.stringify([pointsOf(one), one.assertions, one.crashed]))).size > 1;
}

/** The change in the mean points; 0 if a side has no score. */
export function changeOf({ before, after }: PointsTable): number {
  return sumBy(after, Number) / after.length - sumBy(before, Number) / before.length || 0;
}
