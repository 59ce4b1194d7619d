/** Scored trials of one task. */
export interface Count {
  passed: number;
  trials: number;
}

/** Trials of one task under two conditions. */
export interface TaskTable {
  before: Count;
  after: Count;
}

export function countOf(outcomes: readonly ({ passed: boolean } | undefined)[]): Count {
  return {
    passed: outcomes.filter((outcome) => outcome?.passed).length,
    trials: outcomes.filter((outcome) => outcome !== undefined).length,
  };
}

export function addCounts(counts: readonly Count[]): Count {
  return { passed: sumBy(counts, (count) => count.passed), trials: sumBy(counts, (count) => count.trials) };
}

export function sumBy<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

export function rateOf({ passed, trials }: Count): number {
  return passed / trials;
}

/** Every task weighs the same, however often it was repeated. Null when no task was scored. */
export function meanRate(counts: readonly Count[]): number | null {
  const scored = counts.filter((count) => count.trials > 0);
  return scored.length === 0 ? null : sumBy(scored, rateOf) / scored.length;
}

/** The chance that at least one of `k` trials passes, estimated without bias (Chen et al., 2021, equation 1). */
export function passAtK({ passed, trials }: Count, k: number): number {
  let allFail = 1;
  for (let index = 0; index < k; index++) allFail *= Math.max(0, trials - passed - index) / (trials - index);
  return 1 - allFail;
}

const Z_95 = 1.959964;

/**
 * A 95% interval for the mean rate of these tasks: Wilson's (1927), at the harmonic mean of their numbers of trials. It
 * is wider than needed when the tasks differ in difficulty.
 */
export function rateInterval(counts: readonly Count[]): [number, number] {
  const scored = counts.filter((count) => count.trials > 0);
  const rate = meanRate(scored);
  if (rate === null) return [0, 1];
  const trials = scored.length ** 2 / sumBy(scored, (count) => 1 / count.trials);
  const correction = Z_95 ** 2 / trials;
  const centre = (rate + correction / 2) / (1 + correction);
  const half = Math.sqrt(correction * rate * (1 - rate) + correction ** 2 / 4) / (1 + correction);
  return [Math.max(0, centre - half), Math.min(1, centre + half)];
}

/** A 95% interval for the change in the mean rate, from the two sides' intervals (Newcombe, 1998, method 10). */
export function changeInterval(tables: readonly TaskTable[]): [number, number] {
  const [before, after] = [tables.map((table) => table.before), tables.map((table) => table.after)];
  const [from, to] = [meanRate(before) ?? 0, meanRate(after) ?? 0];
  const [[fromLow, fromHigh], [toLow, toHigh]] = [rateInterval(before), rateInterval(after)];
  return [to - from - Math.hypot(to - toLow, fromHigh - from), to - from + Math.hypot(toHigh - to, from - fromLow)];
}
