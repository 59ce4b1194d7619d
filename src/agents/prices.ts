import type { Price, Usage } from './agent.js';

/** Dollars per million tokens, by agent name or model. */
export type Prices = Record<string, Price>;

/** The price listed under an agent's whole name, or else under its model. */
export function priceOf(agent: string, prices: Prices = {}): Price | undefined {
  const key = [agent, agent.slice(agent.indexOf(':') + 1)].find((name) => Object.hasOwn(prices, name));
  return key === undefined ? undefined : prices[key];
}

/** The cost that the agent reported, or else what its tokens come to. Null when neither is known. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number | null {
  const { cost_usd, input_tokens, output_tokens } = usage ?? {};
  if (cost_usd !== undefined) return cost_usd;
  if (!price || (input_tokens === undefined && output_tokens === undefined)) return null;
  return ((input_tokens ?? 0) * price.input + (output_tokens ?? 0) * price.output) / 1e6;
}

/** Removes the rounding error of a sum, so that thirty calls of $0.10 come to exactly $3. */
export function roundDollars(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}

/** The sum of the figures that are known; undefined when none is. */
export function sumKnown(figures: (number | undefined)[]): number | undefined {
  const known = figures.filter((figure) => figure !== undefined);
  return known.length === 0 ? undefined : known.reduce((sum, figure) => sum + figure);
}
