import { fallsBeyondChance, zScore } from '../../stats/stratified.js';
import { allowedRisk, byLook, changeOf, LEVEL, pooled, type TaskLooks, varies } from './looks.js';
import { alwaysHeld, heldOf, type Measure, MOST_POINTS, type TestedTask } from './outcome.js';

/** After each look, held-out tasks that lead by this much are no longer suspected of a loss. */
const SAFE_LEAD = [1, 0.5, 0, -0.8];

export type Harm =
  | { verdict: 'fail'; ground: 'loss' | 'held_out_loss' }
  | { verdict: 'fail'; ground: 'broken_task'; task: string }
  | { verdict: 'fail'; ground: 'broken_assertion'; assertion: string };

/** With `overall`, a loss on the tasks as a whole counts too. */
export function findHarm<T extends TestedTask>(rows: readonly TaskLooks<T>[], overall: boolean): Harm | undefined {
  const falls = (some: readonly TaskLooks<T>[], level: number, measure?: Measure): boolean =>
    fallsBeyondChance(byLook(some, measure), allowedRisk(level));
  const assertions = reliableAssertions(rows);
  const lost = assertions.find(([text, some]) => falls(some, LEVEL / assertions.length, heldOf(text)));
  if (lost) return { verdict: 'fail', ground: 'broken_assertion', assertion: lost[0] };
  if (overall && falls(rows, LEVEL)) return { verdict: 'fail', ground: 'loss' };
  const heldOut = rows.filter((row) => row.task.holdout);
  if (falls(heldOut, LEVEL)) return { verdict: 'fail', ground: 'held_out_loss' };
  const broken = rows.find((row) => alwaysPassed(row) && falls([row], LEVEL / rows.length));
  return broken && { verdict: 'fail', ground: 'broken_task', task: broken.task.id };
}

/** The tasks to repeat because they may still show harm. A smaller drop is enough if the edit is about to be kept. */
export function suspects<T extends TestedTask>(
  rows: readonly TaskLooks<T>[],
  look: number,
  gains: boolean,
): TaskLooks<T>[] {
  const heldOut = rows.filter((row) => row.task.holdout);
  const heldOutAtRisk = gains && zScore(byLook(heldOut).flat()) < (SAFE_LEAD[look] ?? 0);
  const drop = gains ? 0.3 : 0.8;
  const hasDropped = (row: TaskLooks<T>): boolean => {
    const { before, after } = pooled(row);
    // With partial credit a drop may be small, and then shows in that every trial is lower.
    const isLower = -changeOf({ before, after }) > drop * MOST_POINTS || Math.max(...after) < Math.min(...before);
    const lostAssertion = reliableIn(row).some((text) => -changeOf(pooled(row, heldOf(text))) > drop);
    return (alwaysPassed(row) && isLower) || lostAssertion;
  };
  return rows.filter((row) => hasDropped(row) || (heldOutAtRisk && row.task.holdout && varies(row)));
}

// These use only the first look, so that one failure in many later trials does not end a check for harm.

function alwaysPassed<T>({ looks: [first] }: TaskLooks<T>): boolean {
  const scored = first?.before.flatMap((outcome) => outcome ?? []) ?? [];
  return scored.length > 0 && scored.every(({ passed }) => passed);
}

function reliableIn<T>({ looks: [first] }: TaskLooks<T>): string[] {
  return first ? alwaysHeld(first) : [];
}

/**
 * Each assertion that always held in a task, with that task. One that several tasks have is also tested on them all, which
 * shows a small loss sooner. Choosing among those by how the current text did would make it look better than it is.
 */
function reliableAssertions<T>(rows: readonly TaskLooks<T>[]): [text: string, rows: TaskLooks<T>[]][] {
  const has = (row: TaskLooks<T>, text: string): boolean => pooled(row, heldOf(text)).before.length > 0;
  type Tested = [string, TaskLooks<T>[]];
  const shared = [...new Set(rows.flatMap(reliableIn))].map(
    (text): Tested => [text, rows.filter((row) => has(row, text))],
  );
  const alone = rows.flatMap((row) => reliableIn(row).map((text): Tested => [text, [row]]));
  return [...shared.filter(([, some]) => some.length > 1), ...alone];
}
