import { sumBy, type TaskTable } from './pass-rates.js';
import { spendRisk } from './risk-spending.js';

/**
 * An exact one-sided test that `after` passes more often than `before`, over several looks at growing data.
 *
 * If the two do not differ, a table's passes are split between its sides as a hypergeometric draw, whatever the task's
 * own rate is (Birch, 1964). The distribution of their sum is carried from look to look, and each look may spend only
 * the risk that is allowed so far (Lan and DeMets, 1983). The tables of a later look may be chosen from earlier totals
 * of both sides together. Stopping early without a significant result is always allowed.
 *
 * @param allowedRisk The total risk that may be spent up to each look. It rises to the test's significance level.
 */
export function risesBeyondChance(looks: readonly (readonly TaskTable[])[], allowedRisk: readonly number[]): boolean {
  let chances = [1];
  let observed = 0;
  let spent = 0;
  for (const [look, tables] of looks.entries()) {
    for (const table of tables) chances = convolve(chances, hypergeometric(table));
    observed += sumBy(tables, (table) => table.after.passed);
    spent = spendRisk(chances, spent, allowedRisk[look] ?? 0);
    if (observed >= chances.length) return true;
  }
  return false;
}

export function fallsBeyondChance(looks: readonly (readonly TaskTable[])[], allowedRisk: readonly number[]): boolean {
  const swapped = looks.map((tables) => tables.map(({ before, after }) => ({ before: after, after: before })));
  return risesBeyondChance(swapped, allowedRisk);
}

/** How many standard deviations `after` is ahead (Mantel and Haenszel, 1959); 0 when no table holds information. */
export function zScore(tables: readonly TaskTable[]): number {
  let excess = 0;
  let variance = 0;
  for (const { before, after } of tables) {
    const [trials, passed] = [before.trials + after.trials, before.passed + after.passed];
    if (trials < 2) continue;
    excess += after.passed - (after.trials * passed) / trials;
    variance += (before.trials * after.trials * passed * (trials - passed)) / (trials ** 2 * (trials - 1));
  }
  return variance === 0 ? 0 : excess / Math.sqrt(variance);
}

/** The chance of each number of passes on the `after` side, given the table's margins. */
function hypergeometric({ before, after }: TaskTable): number[] {
  const passed = before.passed + after.passed;
  const all = logChoose(before.trials + after.trials, passed);
  return Array.from({ length: Math.min(after.trials, passed) + 1 }, (_, afterPassed) =>
    Math.exp(logChoose(after.trials, afterPassed) + logChoose(before.trials, passed - afterPassed) - all),
  );
}

function logChoose(from: number, taken: number): number {
  if (taken > from) return Number.NEGATIVE_INFINITY;
  let sum = 0;
  for (let index = 0; index < taken; index++) sum += Math.log((from - index) / (index + 1));
  return sum;
}

function convolve(first: readonly number[], second: readonly number[]): number[] {
  const sums = new Array<number>(first.length + second.length - 1).fill(0);
  for (const [i, a] of first.entries()) for (const [j, b] of second.entries()) sums[i + j] = (sums[i + j] ?? 0) + a * b;
  return sums;
}
