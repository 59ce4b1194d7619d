import type { Usage } from './agent.js';

/** Removes the rounding error of a sum, so that thirty calls of $0.10 come to exactly $3. */
export function roundDollars(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}

/** The sum of the figures that are known; undefined when none is. */
export function sumKnown(figures: (number | undefined)[]): number | undefined {
  const known = figures.filter((figure) => figure !== undefined);
  return known.length === 0 ? undefined : known.reduce((sum, figure) => sum + figure);
}

const FIGURES = [
  'input_tokens',
  'cached_input_tokens',
  'cache_write_tokens',
  'output_tokens',
  'cost_usd',
  'requests',
] as const;

/** What several requests used together. It names the model of the last. */
export function totalUsage(parts: readonly Usage[]): Usage {
  const sums = FIGURES.map((name) => [name, sumKnown(parts.map((part) => part[name]))]);
  return { ...Object.fromEntries(sums), model: parts.at(-1)?.model };
}
