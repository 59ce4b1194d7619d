import type { CallEvent, Tally } from '../agents/calls/types.js';
import type { Check } from '../measure/doctor/check.js';
import { duration, pluralize } from '../system/text.js';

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
export function describeSpending(tally: Tally): string {
  const { calls, cost_usd, unpriced_calls } = tally;
  const unknown = unpriced_calls > 0 ? ` and ${unpriced_calls} of unknown cost` : '';
  return `${pluralize(calls, 'agent call')}, ${cost_usd === null ? 'cost unknown' : `${dollars(cost_usd)}${estimateNote(tally)}${unknown}`}.`;
}

/** Follows an amount that includes calls of a model with no known price. */
export function estimateNote({ estimated_calls }: Tally): string {
  return estimated_calls ? ' (a high estimate)' : '';
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;
}

/** An unknown cost is never shown as $0. */
export function describeCost(tally: Tally): string {
  const { calls, cost_usd, unpriced_calls } = tally;
  if (calls === 0) return '$0 (no agent calls)';
  if (cost_usd === null) return `unknown, for ${pluralize(calls, 'call')}`;
  return `${unpriced_calls > 0 ? 'at least ' : ''}${dollars(cost_usd)}${estimateNote(tally)} for ${pluralize(calls, 'call')}${unpriced_calls > 0 ? ` (${unpriced_calls} of unknown cost)` : ''}`;
}

export function describePause({ wait_s, message, outage }: Extract<CallEvent, { type: 'rate_limited' }>): string {
  return `${outage ? 'The server is failing' : 'Rate limited'}: all calls wait ${duration(wait_s)}. ${message}`;
}
