import type { Tally } from '../agents/calls.js';
import { count } from '../system/text.js';

/** An unknown cost is never shown as $0. */
export function describeSpending({ calls, cost_usd, unpriced_calls }: Tally): string {
  const unknown = unpriced_calls > 0 ? ` and ${unpriced_calls} of unknown cost` : '';
  return `${count(calls, 'agent call')}, ${cost_usd === null ? 'cost unknown' : `$${cost_usd.toFixed(2)}${unknown}`}.`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;
}

/** An unknown cost is never shown as $0. */
export function describeCost({ calls, cost_usd, unpriced_calls }: Tally): string {
  if (calls === 0) return '$0 (no agent calls)';
  if (cost_usd === null) return `unknown, for ${count(calls, 'call')}`;
  return `${unpriced_calls > 0 ? 'at least ' : ''}${dollars(cost_usd)} for ${count(calls, 'call')}${unpriced_calls > 0 ? ` (${unpriced_calls} of unknown cost)` : ''}`;
}
