import type { RunEstimate } from '../../skill/improve/options.js';
import { sumBy } from '../../stats/pass-rates.js';
import { formatNumber, pluralize } from '../../system/text.js';
import { displayPath } from './stages.js';

const MOST_LISTED = 10;

/** The suites that were found, and whether the caps can pay for a verdict on each. */
export function describeSuites(suites: RunEstimate['suites'], caps: { maxCost: number; maxCalls: number }): string[] {
  if (suites.length === 0) return [];
  const lines = suites.slice(0, MOST_LISTED).map(({ paths, tasks, calls_for_verdict }) => {
    const verdict = `A verdict takes ${pluralize(calls_for_verdict, 'call')} or more, unless trials are cached.`;
    return `Suite ${paths.map(displayPath).join(' with ')}: ${pluralize(tasks, 'task')}. ${verdict}`;
  });
  if (suites.length > MOST_LISTED) lines.push(`And ${pluralize(suites.length - MOST_LISTED, 'more suite')}.`);
  const needed = sumBy(suites, ({ calls_for_verdict }) => calls_for_verdict);
  const what = suites.length > 1 ? `one verdict for each of the ${suites.length} skills` : 'one verdict';
  const each = `$${formatNumber(caps.maxCost / needed, 2)}`;
  lines.push(
    needed > caps.maxCalls
      ? `warning: the cap of ${pluralize(caps.maxCalls, 'call')} cannot pay for ${what}, which takes ${needed} or more. Raise --max-calls${suites.length > 1 ? ', or name fewer skills' : ''}.`
      : `The cap of $${caps.maxCost} pays for ${what} only if a call costs under ${each} on average.`,
  );
  return lines;
}
