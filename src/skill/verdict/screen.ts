// Drops an edit that shows no effect, for a fraction of what the full test costs. A screen can only say no, so it adds
// no risk of a false gain.
import { sumBy } from '../../stats/pass-rates.js';
import { type PointsTable, zScore } from '../../stats/stratified.js';
import {
  alwaysHeld,
  type Draw,
  FAILED,
  heldOf,
  MOST_POINTS,
  type Outcomes,
  pointsOf,
  tableOf,
  withErrorsAsFailures,
} from './outcome.js';

/** The share of the tasks that a useful edit is expected to help. */
const HELPED_SHARE = 0.5;
/** The odds that the edit helps start at 1. It is dropped below the first figure, and tested in full above the second. */
const [DROP_ODDS, TEST_ODDS] = [0.1, 100];
/** How many tasks are repeated at a time, and how many pairs of trials one may get. */
const [BATCH, MOST_PAIRS] = [4, 9];
/** A task whose sides stay apart for so many pairs also leads to the full test. */
const APART_PAIRS = 5;
/** So does trailing by this many standard deviations, so that harm is reported as harm. */
const HARMFUL_LEAD = -2.4;

/** Runs every task once a side, then repeats those that the edit is likeliest to help. The full test reuses these trials. */
export async function passesScreen<T>(tasks: readonly T[], draw: Draw<T>): Promise<boolean> {
  const pairs = new Map(tasks.map((task) => [task, 1]));
  const pairsOf = (task: T): number => pairs.get(task) ?? 1;
  for (;;) {
    const drawn = await draw(tasks, pairsOf);
    const rows = tasks.flatMap((task, index) => (drawn[index] ? { task, ...weigh(drawn[index]) } : []));
    const odds = rows.reduce((product, row) => product * (1 - HELPED_SHARE + HELPED_SHARE * row.odds), 1);
    const apart = rows.filter((row) => row.isApart);
    const isHarmful = zScore(rows.map(({ table }) => table)) < HARMFUL_LEAD;
    if (odds > TEST_ODDS || isHarmful || apart.some(({ task }) => pairsOf(task) >= APART_PAIRS)) return true;
    const likeliest = rows.filter(({ task }) => pairsOf(task) < MOST_PAIRS).sort((a, b) => b.odds - a.odds);
    const next = odds < DROP_ODDS ? apart : likeliest.slice(0, BATCH);
    if (next.length === 0) return odds >= DROP_ODDS;
    for (const { task } of next) pairs.set(task, pairsOf(task) + 1);
  }
}

function weigh(outcomes: Outcomes): { table: PointsTable; odds: number; isApart: boolean } {
  const table = tableOf(withErrorsAsFailures(outcomes));
  const { before, after } = table;
  const isLost = (text: string): boolean => !tableOf(outcomes, heldOf(text)).after.includes(1);
  // One side always did better, or an assertion was traded for another at the same score.
  const isApart =
    Math.min(...after) > Math.max(...before) ||
    Math.max(...after) < Math.min(...before) ||
    (new Set([...before, ...after]).size === 1 && alwaysHeld(outcomes).some(isLost));
  // A task that is helped does badly before and well after. Any other has one rate, of which nothing is known.
  const odds = (chanceOf(before, 1, 3) * chanceOf(after, 5, 1)) / chanceOf([...before, ...after], 1, 1);
  return { table, odds, isApart };
}

/** The chance of these trials at a rate that has a beta distribution. Partial credit counts as part of a pass. */
function chanceOf(points: readonly number[], passes: number, failures: number): number {
  return points.reduce((chance, value, seen) => {
    const rate = (passes + sumBy(points.slice(0, seen), Number) / MOST_POINTS) / (passes + failures + seen);
    return chance * rate ** (value / MOST_POINTS) * (1 - rate) ** (1 - value / MOST_POINTS);
  }, 1);
}

/** An edit that names the tasks that it aims at is first run on the worst few of them alone. */
export const MOST_AIMS = 4;
/** It must make up this share of what the current text lacks on them. Tasks chosen for failing gain a little by chance. */
const LEAST_MENDED = 0.3;

export function trialsOfAim(aims: number): number {
  return Math.max(2, Math.ceil(5 / aims));
}

/** `credit` is the share of a task's points that the current text got. */
export function helpsAims(aims: readonly { credit: number; after: Outcomes['after'] }[]): boolean {
  const creditAfter = ({ after }: (typeof aims)[number]): number =>
    sumBy(after, (outcome) => pointsOf(outcome ?? FAILED)) / after.length / MOST_POINTS;
  const gained = sumBy(aims, (aim) => creditAfter(aim) - aim.credit);
  const isMended = (aim: (typeof aims)[number]): boolean => creditAfter(aim) === 1 && aim.credit < 0.5;
  return gained >= LEAST_MENDED * sumBy(aims, ({ credit }) => 1 - credit) || (gained > 0 && aims.some(isMended));
}
