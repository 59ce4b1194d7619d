/**
 * One look of an exact sequential test (Lan and DeMets, 1983). `chances[n]` is the chance that the test statistic is
 * `n` if the change does nothing. This removes the highest values from `chances` while their total, plus what was
 * `spent` at earlier looks, stays within `allowed`. A statistic among the removed values is significant. Returns the
 * new `spent`.
 */
export function spendRisk(chances: number[], spent: number, allowed: number): number {
  let total = spent;
  while (chances.length > 0 && total + (chances.at(-1) ?? 0) <= allowed) total += chances.pop() ?? 0;
  return total;
}
