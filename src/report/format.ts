import type { Tally } from '../agents/calls/types.js';
import type { Check } from '../measure/doctor/check.js';
import { pluralize } from '../system/text.js';

/** A label and its value. A row with no value is not shown. */
export type Row = readonly [string, string | null | undefined | false];

/** Rows with their values aligned, for a terminal. */
export function labelled(rows: readonly Row[]): string {
  const shown = rows.filter(([, value]) => value);
  const width = Math.max(...shown.map(([label]) => label.length)) + 2;
  return shown
    .map(([label, value]) => label.padEnd(width) + String(value).replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n');
}

export function describeChecks(checks: readonly Check[]): string {
  return labelled(checks.map(({ name, status, message }) => [`${status.padEnd(8)}${name}`, message]));
}

/** An unknown cost is never shown as $0. */
export function describeSpending({ calls, cost_usd, unpriced_calls }: Tally): string {
  const unknown = unpriced_calls > 0 ? ` and ${unpriced_calls} of unknown cost` : '';
  return `${pluralize(calls, 'agent call')}, ${cost_usd === null ? 'cost unknown' : `$${cost_usd.toFixed(2)}${unknown}`}.`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;
}

/** An unknown cost is never shown as $0. */
export function describeCost({ calls, cost_usd, unpriced_calls }: Tally): string {
  if (calls === 0) return '$0 (no agent calls)';
  if (cost_usd === null) return `unknown, for ${pluralize(calls, 'call')}`;
  return `${unpriced_calls > 0 ? 'at least ' : ''}${dollars(cost_usd)} for ${pluralize(calls, 'call')}${unpriced_calls > 0 ? ` (${unpriced_calls} of unknown cost)` : ''}`;
}
