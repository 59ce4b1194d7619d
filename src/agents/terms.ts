import { parseSpec } from './backends/registry.js';
import { describePricing, type Prices } from './prices.js';

/** What the user should know of these agents before consenting. `setting` is where prices are given. */
export function agentTerms(specs: readonly string[], prices: Prices | undefined, setting = '`prices`'): string[] {
  const caveats = specs.flatMap((spec) => parseSpec(spec).backend?.caveats() ?? []);
  return [...new Set([...caveats, ...specs.flatMap((spec) => describePricing(spec, prices, setting) ?? [])])];
}
