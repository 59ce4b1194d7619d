import { runInNewContext } from 'node:vm';
import { messageOf, UsageError } from '../../system/errors.js';
import { type CleanOutput, invalidScore, notThisFormat, type ReaderResult, type ScoreSettings } from './reader.js';
import { parseGrouped } from './units.js';

/** A user's pattern can take quadratic or exponential time on what a candidate prints. */
const TIMEOUT_S = 5;

const EXAMPLE = 'such as "took ([0-9.]+) ms"';

/** What is wrong with a `benchmark_pattern`, if anything. */
export function patternFault(pattern: string | null | undefined): string | undefined {
  if (!pattern) return `The format regex needs the setting benchmark_pattern, ${EXAMPLE}.`;
  try {
    // With an empty alternative it always matches, which shows how many groups there are.
    const groups = (new RegExp(`${new RegExp(pattern).source}|`).exec('')?.length ?? 1) - 1;
    return groups > 0 ? undefined : `benchmark_pattern has no group. Put the number in parentheses, ${EXAMPLE}.`;
  } catch (error) {
    return `benchmark_pattern is not a JavaScript regular expression (${messageOf(error)}). Give one ${EXAMPLE}.`;
  }
}

/** The first group of the last match. */
export function readRegex({ text }: CleanOutput, { pattern }: ScoreSettings, timeoutS = TIMEOUT_S): ReaderResult {
  const fault = patternFault(pattern);
  if (fault !== undefined) throw new UsageError(fault);
  let last: RegExpExecArray | undefined;
  const search = (): void => {
    for (const match of text.matchAll(new RegExp(pattern ?? '', 'dgm'))) last = match;
  };
  try {
    // `vm` is used only for its timeout, which is the only way to interrupt a match.
    runInNewContext('search()', { search }, { timeout: timeoutS * 1000 });
  } catch {
    return invalidScore(
      `benchmark_pattern could not search the output within ${timeoutS} s. Begin it with fixed text, or print less.`,
    );
  }
  if (last === undefined)
    return notThisFormat('benchmark_pattern matches nothing on standard output. Correct the pattern.');
  const score = parseGrouped(last[1]?.trim() ?? '');
  if (score !== undefined && splitsNumber(last)) {
    return invalidScore(
      'The first group of benchmark_pattern holds only part of a number. Let it take the whole, as in "(-?[0-9][0-9,.e+-]*)".',
    );
  }
  if (score !== undefined) return { score, subScores: new Map() };
  return invalidScore("The first group of benchmark_pattern's last match is not a finite number. Put only that in it.");
}

/** Whether the number goes on before or after the group, as when `([0-9.]+)` finds the 118 of 1,204,118. */
function splitsNumber(match: RegExpExecArray): boolean {
  const { input, index, 0: whole, 1: group = '' } = match;
  const [start, end] = match.indices?.[1] ?? [0, 0];
  const before = input.slice(Math.max(0, start - 40), start);
  const after = input.slice(end, end + 40);
  const startsInside = /^[\d.]/.test(group) && /(?:\d|\d[._]|\d\.?e[+-]?|(?:^|[\s=:([])\.)$/i.test(before);
  const endsInside = /[\d.]$/.test(group) && /^(?:[._]?\d|e[+-]?\d)/i.test(after);
  // A pattern that matches the comma or the dash itself takes it for a separator, as in a line of CSV.
  const lacksSign = start === index && /^[\d.]/.test(group) && /(?:^|[\s=:([])-$/.test(before);
  const lacksHead = start === index && /(?:^|[^\w.,])\d{1,3}(?:,\d{3})*,$/.test(before) && /^\d{3}(?!\d)/.test(group);
  const lacksTail = end === index + whole.length && /^-?\d{1,3}(?:,\d{3})*$/.test(group) && /^,\d{3}(?!\d)/.test(after);
  const decimalComma = start === index && /\s\d+,$/.test(before) && /^\d+$/.test(group) && /^ ?\p{L}/u.test(after);
  return startsInside || endsInside || lacksSign || lacksHead || lacksTail || decimalComma;
}
