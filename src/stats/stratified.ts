import { sumBy } from './pass-rates.js';
import { spendRisk } from './risk-spending.js';

/** The trials of one task under two conditions, each as a small whole number of points. */
export interface PointsTable {
  before: number[];
  after: number[];
}

/**
 * An exact one-sided test that `after` gets more points than `before`, over several looks at growing data.
 *
 * If the two do not differ, every split of a table's trials between its sides is equally likely, whatever the task's own
 * difficulty is. For passes and failures that is a hypergeometric draw (Birch, 1964). The distribution of the sum is
 * carried from look to look, and each look may spend only the risk that is allowed so far (Lan and DeMets, 1983). The
 * tables of a later look may be chosen from earlier results of both sides together. Stopping early without a significant
 * result is always allowed.
 *
 * @param allowedRisk The total risk that may be spent up to each look. It rises to the test's significance level.
 */
export function risesBeyondChance(looks: readonly (readonly PointsTable[])[], allowedRisk: readonly number[]): boolean {
  // Counting in the largest common unit keeps the distribution short.
  const unit =
    looks
      .flat()
      .flatMap(({ before, after }) => [...before, ...after])
      .reduce(commonDivisor, 0) || 1;
  let chances = [1];
  let observed = 0;
  let spent = 0;
  for (const [look, tables] of looks.entries()) {
    for (const { before, after } of tables) {
      const points = [...before, ...after].map((value) => value / unit);
      chances = convolve(chances, sumsOfDraws(points, after.length));
      observed += sumBy(after, (value) => value / unit);
    }
    spent = spendRisk(chances, spent, allowedRisk[look] ?? 0);
    if (observed >= chances.length) return true;
  }
  return false;
}

export function fallsBeyondChance(looks: readonly (readonly PointsTable[])[], allowedRisk: readonly number[]): boolean {
  const swapped = looks.map((tables) => tables.map(({ before, after }) => ({ before: after, after: before })));
  return risesBeyondChance(swapped, allowedRisk);
}

/** How many standard deviations `after` is ahead (Mantel, 1963); 0 when no table holds information. */
export function zScore(tables: readonly PointsTable[]): number {
  let excess = 0;
  let variance = 0;
  for (const { before, after } of tables) {
    const all = [...before, ...after];
    if (all.length < 2) continue;
    const mean = sumBy(all, Number) / all.length;
    excess += sumBy(after, (value) => value - mean);
    variance +=
      (before.length * after.length * sumBy(all, (value) => (value - mean) ** 2)) / all.length / (all.length - 1);
  }
  return variance === 0 ? 0 : excess / Math.sqrt(variance);
}

function commonDivisor(a: number, b: number): number {
  return b === 0 ? a : commonDivisor(b, a % b);
}

/** The chance of each sum of `count` of the points, drawn without replacement. */
function sumsOfDraws(points: readonly number[], count: number): number[] {
  // For each number of draws, how many ways lead to each sum.
  const ways = Array.from({ length: count + 1 }, (_, drawn) => new Map(drawn === 0 ? [[0, 1]] : []));
  for (const value of points) {
    for (let drawn = count; drawn > 0; drawn--) {
      const sums = ways[drawn];
      for (const [sum, more] of ways[drawn - 1] ?? []) sums?.set(sum + value, (sums.get(sum + value) ?? 0) + more);
    }
  }
  const sums = ways[count] ?? new Map<number, number>();
  const all = sumBy([...sums.values()], Number);
  return Array.from({ length: Math.max(...sums.keys()) + 1 }, (_, sum) => (sums.get(sum) ?? 0) / all);
}

function convolve(first: readonly number[], second: readonly number[]): number[] {
  const sums = new Array<number>(first.length + second.length - 1).fill(0);
  for (const [j, b] of second.entries()) {
    for (let i = 0; b > 0 && i < first.length; i++) sums[i + j] = (sums[i + j] ?? 0) + (first[i] ?? 0) * b;
  }
  return sums;
}
