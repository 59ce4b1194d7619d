import type { Spending, Tally } from '../agents/calls.js';
import type { Summary } from '../repo/summary.js';
import { count, figure } from '../system/text.js';

/** `12.5 (8.3%), 95% interval 10.1 to 14.9`; an exact gain has no interval to show. */
export function describeGain(gain: number, interval: readonly [number, number] | null, base: number | null): string {
  const share = base ? ` (${figure((100 * gain) / Math.abs(base), 3)}%)` : '';
  const noisy = interval && interval[0] !== interval[1];
  const range = noisy
    ? `, 95% interval ${figure(interval[0], 3)} to ${figure(interval[1], 3)}`
    : interval
      ? ', exact'
      : '';
  return `${figure(gain, noisy ? 3 : 6)}${share}${range}`;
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

/** Rows of a label and a value, aligned. Rows with no value are left out. */
export function labelled(rows: readonly (readonly [string, string | null | undefined | false])[]): string {
  const shown = rows.filter(([, value]) => value);
  const width = Math.max(...shown.map(([label]) => label.length)) + 2;
  return shown
    .map(([label, value]) => label.padEnd(width) + String(value).replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n');
}

/** `flags` is what a later command needs to reach the same topic. */
export function describeSummary(summary: Summary, flags: string): string {
  const {
    status,
    reason,
    iterations,
    baseline_score: baseline,
    best_score: best,
    gain,
    interval,
    gain_per_usd,
  } = summary;
  return labelled([
    ['Status', `${status}${reason && status !== 'error' ? `. ${reason}` : ''}`],
    ['Error', status === 'error' && reason],
    ['Rounds', String(iterations)],
    ['Phase', summary.current_phase],
    ['Baseline', baseline !== null && figure(baseline)],
    ['Best', best !== null && figure(best)],
    ['Gain', gain === 0 ? 'none yet' : gain !== null && describeGain(gain, interval, baseline)],
    ['Cost', [describeCost(summary.spending), ...byRole(summary.spending)].join('\n')],
    ['Gain per $', Boolean(gain_per_usd) && figure(gain_per_usd ?? 0, 3)],
    ['Branch', summary.branch],
    ['State', summary.root],
    ['Next', nextCommand(summary, flags)],
  ]);
}

function byRole({ by_role }: Spending): string[] {
  return Object.entries(by_role).map(([role, tally]) => `  ${role.padEnd(11)}${describeCost(tally)}`);
}

function nextCommand({ status, gain }: Summary, flags: string): string {
  if (status === 'running') return `pawl log${flags}, or pawl stop${flags}`;
  if (['idle', 'paused', 'error'].includes(status) || (status === 'user_stopped' && !gain)) return `pawl run${flags}`;
  if (!gain) return `pawl log${flags}, to see why nothing was kept`;
  return `pawl finish${flags}${status === 'user_stopped' ? `, or pawl run${flags} to go on` : ''}`;
}
