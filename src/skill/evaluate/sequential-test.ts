import { evidenceOfNoDrop, type PairCounts } from '../../stats/no-worse.js';
import { addCounts, countOf, rateOf, sumBy, type TaskTable } from '../../stats/pass-rates.js';
import { fallsBeyondChance, risesBeyondChance, zScore } from '../../stats/stratified.js';

const LEVEL = 0.05;
/** The share of a test's significance level that may be used up to each look. */
const LEVEL_SHARES = [0.1, 0.3, 0.55, 0.8, 1];
/** After each look, the test for a gain stops if the edit leads by at most this many standard deviations. */
const GIVE_UP_LEAD = [0, 0.5, 1, 1.5];
/** After each look, held-out tasks that lead by this much are no longer suspected of a loss. */
const SAFE_LEAD = [1, 0.5, 0, -0.8];
/** The fewest trials that a later look adds to each side of a task. */
const MIN_BATCH = 3;
/** A shorter text must be shown to lower the pass rate by less than this. */
const MARGIN = 0.05;
/** The most pairs of trials used to test a shorter text, unless the first look alone has more. */
const MAX_PAIRS = 200;

interface TestedTask {
  id: string;
  holdout: boolean;
}

/** A task's trials in order, for the current text and the edited one. An error is undefined. */
export interface Outcomes {
  before: (boolean | undefined)[];
  after: (boolean | undefined)[];
}

interface TestDesign<T extends TestedTask> {
  tasks: readonly T[];
  repeats: number;
  /** How many candidates share the 5% chance of a false gain. */
  tried: number;
  shorter: boolean;
  /** The first `trials` outcomes on each side of each task. Asking again gives the same ones. */
  draw(tasks: readonly T[], trials: number): Promise<Outcomes[]>;
}

export type TestResult =
  | { verdict: 'pass'; ground: 'gain' | 'shorter' }
  | { verdict: 'fail'; ground: 'loss' | 'held_out_loss' }
  | { verdict: 'fail'; ground: 'broken_task'; task: string }
  | { verdict: 'inconclusive'; ground: 'no_gain' | 'loss_not_ruled_out' };

/** A task, with one table for each look that repeated it. */
interface TaskTables<T> {
  task: T;
  tables: TaskTable[];
}

/** Decides between two texts, asking for no more trials than the decision needs. */
export async function runSequentialTest<T extends TestedTask>(design: TestDesign<T>): Promise<TestResult> {
  const rows = design.tasks.map((task): TaskTables<T> => ({ task, tables: [] }));
  let gain: 'open' | 'proven' | 'given_up' = 'open';
  let next = rows;
  for (let look = 0; look < LEVEL_SHARES.length && next.length > 0; look++) {
    await repeat(design, next, look);
    const harm = findHarm(rows, gain === 'open');
    if (harm) return harm;
    if (gain === 'open') gain = testGain(rows, look, design.tried);
    // While the gain is undecided, the choice of tasks ignores which side did better. That keeps the test exact.
    next = gain === 'open' ? rows.filter(varies) : suspects(rows, look, gain === 'proven');
  }
  if (gain === 'proven' && change(rows) > 0) return { verdict: 'pass', ground: 'gain' };
  if (!design.shorter || rows.every((row) => pooled(row).before.passed === 0)) {
    return { verdict: 'inconclusive', ground: 'no_gain' };
  }
  return (await rulesOutLoss(design))
    ? { verdict: 'pass', ground: 'shorter' }
    : { verdict: 'inconclusive', ground: 'loss_not_ruled_out' };
}

/** The most trials that `runSequentialTest` may ask for on each side of a task. */
export function mostTrials(tasks: number, repeats: number, shorter: boolean): number {
  return Math.max(trialsBy(LEVEL_SHARES.length - 1, repeats), shorter ? maxRepeats(tasks, repeats) : 0);
}

function trialsBy(look: number, repeats: number): number {
  return look < 0 ? 0 : repeats + look * Math.max(repeats, MIN_BATCH);
}

function maxRepeats(tasks: number, repeats: number): number {
  return Math.max(repeats, Math.floor(MAX_PAIRS / tasks));
}

async function repeat<T extends TestedTask>(design: TestDesign<T>, rows: TaskTables<T>[], look: number): Promise<void> {
  const [from, to] = [trialsBy(look - 1, design.repeats), trialsBy(look, design.repeats)];
  const tasks = rows.map((row) => row.task);
  for (const [index, { before, after }] of (await design.draw(tasks, to)).entries()) {
    const row = rows[index];
    if (row) row.tables[look] = { before: countOf(before.slice(from)), after: countOf(after.slice(from)) };
  }
}

function byLook<T>(rows: readonly TaskTables<T>[]): TaskTable[][] {
  const looks = LEVEL_SHARES.map((_, look) => rows.flatMap((row) => row.tables[look] ?? []));
  return looks.filter((tables) => tables.length > 0);
}

function levels(level: number): number[] {
  return LEVEL_SHARES.map((share) => share * level);
}

function pooled<T>({ tables }: TaskTables<T>): TaskTable {
  const made = tables.flat();
  return { before: addCounts(made.map((table) => table.before)), after: addCounts(made.map((table) => table.after)) };
}

function varies<T>(row: TaskTables<T>): boolean {
  const { passed, trials } = addCounts(Object.values(pooled(row)));
  return passed > 0 && passed < trials;
}

/** The sum of the tasks' changes in pass rate. A task with an unscored side adds nothing. */
function change<T>(rows: readonly TaskTables<T>[]): number {
  return sumBy(rows.map(pooled), ({ before, after }) => rateOf(after) - rateOf(before) || 0);
}

/** Uses only the first look, so that one failure in many later trials does not end the task's check for harm. */
function alwaysPassed<T>({ tables: [first] }: TaskTables<T>): boolean {
  return first !== undefined && rateOf(first.before) === 1;
}

function testGain<T>(rows: readonly TaskTables<T>[], look: number, tried: number): 'open' | 'proven' | 'given_up' {
  const looks = byLook(rows);
  if (risesBeyondChance(looks, levels(LEVEL / tried))) return 'proven';
  return zScore(looks.flat()) > (GIVE_UP_LEAD[look] ?? Number.POSITIVE_INFINITY) ? 'open' : 'given_up';
}

function findHarm<T extends TestedTask>(rows: readonly TaskTables<T>[], overall: boolean): TestResult | undefined {
  const falls = (some: readonly TaskTables<T>[], level: number): boolean =>
    fallsBeyondChance(byLook(some), levels(level));
  if (overall && falls(rows, LEVEL)) return { verdict: 'fail', ground: 'loss' };
  const heldOut = rows.filter((row) => row.task.holdout);
  if (falls(heldOut, LEVEL)) return { verdict: 'fail', ground: 'held_out_loss' };
  const broken = rows.find((row) => alwaysPassed(row) && falls([row], LEVEL / rows.length));
  return broken && { verdict: 'fail', ground: 'broken_task', task: broken.task.id };
}

/** The tasks to repeat because they may still show harm. A smaller drop is enough if the edit is about to be kept. */
function suspects<T extends TestedTask>(rows: readonly TaskTables<T>[], look: number, gains: boolean): TaskTables<T>[] {
  const heldOut = rows.filter((row) => row.task.holdout);
  const heldOutAtRisk = gains && zScore(byLook(heldOut).flat()) < (SAFE_LEAD[look] ?? 0);
  const dropped = (row: TaskTables<T>): boolean => alwaysPassed(row) && -change([row]) > (gains ? 0.3 : 0.8);
  return rows.filter((row) => dropped(row) || (heldOutAtRisk && row.task.holdout && varies(row)));
}

/** Repeats all tasks until a loss of `MARGIN` is ruled out, or would not be even if all remaining pairs tied. */
async function rulesOutLoss<T extends TestedTask>(design: TestDesign<T>): Promise<boolean> {
  const { tasks, repeats, tried } = design;
  const last = maxRepeats(tasks.length, repeats);
  const enough = (pairs: PairCounts): boolean => evidenceOfNoDrop(pairs, MARGIN) >= tried / LEVEL;
  for (let count = repeats; count <= last; count++) {
    const pairs = pairUp(await design.draw(tasks, count));
    if (enough(pairs)) return true;
    if (!enough({ ...pairs, tied: pairs.tied + (last - count) * tasks.length })) break;
  }
  return false;
}

function pairUp(outcomes: readonly Outcomes[]): PairCounts {
  const pairs = { won: 0, tied: 0, lost: 0 };
  for (const { before, after } of outcomes) {
    for (const [index, first] of before.entries()) {
      const second = after[index];
      if (first !== undefined && second !== undefined) pairs[first === second ? 'tied' : second ? 'won' : 'lost']++;
    }
  }
  return pairs;
}
