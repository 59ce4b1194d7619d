import { evidenceOfNoDrop, type PairCounts } from '../../stats/no-worse.js';
import { sumBy } from '../../stats/pass-rates.js';
import { risesBeyondChance, zScore } from '../../stats/stratified.js';
import { findHarm, type Harm, suspects } from './harm.js';
import { allowedRisk, byLook, changeOf, LEVEL, LOOKS, pooled, type TaskLooks, varies } from './looks.js';
import { type Draw, type Outcomes, pointsOf, type TestedTask, withErrorsAsFailures } from './outcome.js';
import { passesScreen } from './screen.js';

/** After each look, the test for a gain stops if the edit leads by at most this many standard deviations. */
const GIVE_UP_LEAD = [0, 0.5, 1, 1.5];
/** An edit that has passed a screen is likelier to be a real gain, and gets longer. */
const SCREENED_PATIENCE = 0.75;
/** The fewest trials that a later look adds to each side of a task. */
const MIN_BATCH = 3;
/** A shorter text must be shown to lower the pass rate by less than this. */
const MARGIN = 0.05;
/** The most pairs of trials used to test a shorter text, unless the first look alone has more. */
const MAX_PAIRS = 200;

interface TestDesign<T extends TestedTask> {
  tasks: readonly T[];
  repeats: number;
  /** How many candidates share the 5% chance of a false gain. */
  tried: number;
  shorter: boolean;
  /** Whether an edit that shows no effect may be dropped before every task has had its repeats. */
  screen: boolean;
  draw: Draw<T>;
}

export type TestResult =
  | { verdict: 'pass'; ground: 'gain' | 'shorter' }
  | Harm
  | { verdict: 'inconclusive'; ground: 'screened_out' | 'no_gain' | 'loss_not_ruled_out' };

/** Decides between two texts, asking for no more trials than the decision needs. */
export async function runSequentialTest<T extends TestedTask>(design: TestDesign<T>): Promise<TestResult> {
  if (design.screen && !design.shorter && !(await passesScreen(design.tasks, design.draw)))
    return { verdict: 'inconclusive', ground: 'screened_out' };
  const rows = design.tasks.map((task): TaskLooks<T> => ({ task, looks: [] }));
  let gain: 'open' | 'proven' | 'given_up' = 'open';
  let next = rows;
  for (let look = 0; look < LOOKS && next.length > 0; look++) {
    await repeat(design, next, look);
    const harm = findHarm(rows, gain === 'open');
    if (harm) return harm;
    if (gain === 'open') gain = testGain(rows, look, design);
    // While the gain is undecided, the choice of tasks ignores which side did better. That keeps the test exact.
    next = gain === 'open' ? rows.filter(varies) : suspects(rows, look, gain === 'proven');
  }
  if (gain === 'proven' && sumBy(rows, (row) => changeOf(pooled(row))) > 0) return { verdict: 'pass', ground: 'gain' };
  if (!design.shorter || !rows.some((row) => pooled(row, ({ passed }) => Number(passed)).before.includes(1)))
    return { verdict: 'inconclusive', ground: 'no_gain' };
  return (await rulesOutLoss(design))
    ? { verdict: 'pass', ground: 'shorter' }
    : { verdict: 'inconclusive', ground: 'loss_not_ruled_out' };
}

/** The most trials that `runSequentialTest` may ask for on each side of a task. */
export function mostTrials(tasks: number, repeats: number, shorter: boolean): number {
  return Math.max(trialsBy(LOOKS - 1, repeats), shorter ? maxRepeats(tasks, repeats) : 0);
}

function trialsBy(look: number, repeats: number): number {
  return look < 0 ? 0 : repeats + look * Math.max(repeats, MIN_BATCH);
}

function maxRepeats(tasks: number, repeats: number): number {
  return Math.max(repeats, Math.floor(MAX_PAIRS / tasks));
}

async function repeat<T extends TestedTask>(design: TestDesign<T>, rows: TaskLooks<T>[], look: number): Promise<void> {
  const [from, to] = [trialsBy(look - 1, design.repeats), trialsBy(look, design.repeats)];
  const tasks = rows.map((row) => row.task);
  for (const [index, { before, after }] of (await design.draw(tasks, () => to)).entries()) {
    const row = rows[index];
    if (row) row.looks[look] = { before: before.slice(from), after: after.slice(from) };
  }
}

function testGain<T>(
  rows: readonly TaskLooks<T>[],
  look: number,
  { tried, screen, shorter }: Pick<TestDesign<TestedTask>, 'tried' | 'screen' | 'shorter'>,
): 'open' | 'proven' | 'given_up' {
  const looks = byLook(rows.map((row) => ({ ...row, looks: row.looks.map(withErrorsAsFailures) })));
  if (risesBeyondChance(looks, allowedRisk(LEVEL / tried))) return 'proven';
  return zScore(looks.flat()) + (screen && !shorter ? SCREENED_PATIENCE : 0) >
    (GIVE_UP_LEAD[look] ?? Number.POSITIVE_INFINITY)
    ? 'open'
    : 'given_up';
}

/** Repeats all tasks until a loss of `MARGIN` is ruled out, or would not be even if all remaining pairs tied. */
async function rulesOutLoss<T extends TestedTask>(design: TestDesign<T>): Promise<boolean> {
  const { tasks, repeats, tried } = design;
  const last = maxRepeats(tasks.length, repeats);
  const enough = (pairs: PairCounts): boolean => evidenceOfNoDrop(pairs, MARGIN) >= tried / LEVEL;
  for (let count = repeats; count <= last; count++) {
    const pairs = pairUp((await design.draw(tasks, () => count)).map(withErrorsAsFailures));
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
      const change = first && second && pointsOf(second) - pointsOf(first);
      if (change !== undefined) pairs[change === 0 ? 'tied' : change > 0 ? 'won' : 'lost']++;
    }
  }
  return pairs;
}
