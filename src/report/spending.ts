import type { Tally } from '../agents/calls.js';
import { count } from '../system/text.js';

/** An unknown cost is never shown as $0. */
export function describeSpending({ calls, cost_usd, unpriced_calls }: Tally): string {
  const unknown = unpriced_calls > 0 ? ` and ${unpriced_calls} of unknown cost` : '';
  return `${count(calls, 'agent call')}, ${cost_usd === null ? 'cost unknown' : `$${cost_usd.toFixed(2)}${unknown}`}.`;
}
