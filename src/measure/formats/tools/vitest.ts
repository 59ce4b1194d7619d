import { type CleanOutput, linesIfHas, objectsWith, recordsIn } from '../reader.js';
import type { Case, Report } from '../suite/case.js';
import { type Figure, figureOf, parseGrouped } from '../units.js';

/** Each benchmark's mean, from `vitest bench --outputJson` or else from its tables. */
export function vitestReport(output: CleanOutput): Report {
  const reports = objectsWith(output, 'groups').map(fromJson);
  const cases = reports.findLast((found) => found.length > 0) ?? fromTables(linesIfHas(output, ' rme '));
  return { cases, failure: cases.length > 0 ? output.lines().find((line) => /^FAIL {2}\S/.test(line)) : undefined };
}

/** `group` is the file and the `describe` blocks, as in `text.bench.js > arrays`. */
function caseOf(group: string, name: string, figure: Figure | undefined): Case {
  const fullName = `${group.slice(0, 500)} > ${name}`;
  return { name, fullName, aliases: [fullName.slice(fullName.indexOf(' > ') + 3)], figure };
}

function fromJson({ files }: Record<string, unknown>): Case[] {
  return recordsIn(files)
    .flatMap(({ groups }) => recordsIn(groups))
    .flatMap(({ fullName, benchmarks }) =>
      recordsIn(benchmarks).flatMap(({ name, mean }) =>
        typeof name === 'string' && typeof fullName === 'string' ? [caseOf(fullName, name, figureOf(mean, 'ms'))] : [],
      ),
    );
}

function fromTables(lines: string[]): Case[] {
  const cases: Case[] = [];
  let group = '';
  let columns: string[] | undefined;
  for (const [index, line] of lines.entries()) {
    if (/^name +hz +min +max +mean /.test(line)) {
      columns = line.split(/ +/, 32).slice(1);
      group = (lines[index - 1] ?? '').replace(/^\S /, '').replace(/(?: \(\d+\))?(?: \d+m?s)?$/, '');
    } else if (columns && /^[·×] /.test(line)) {
      const words = line.split(/ +/);
      const first = words.findLastIndex((word) => word.startsWith('±')) - columns.indexOf('rme');
      const name = words.slice(1, first > 1 ? first : undefined).join(' ');
      cases.push(caseOf(group, name, first > 1 ? timeOf(words[first], words[first + 3]) : undefined));
    }
  }
  return cases;
}

/** The mean has four decimals of a millisecond, so for a quick benchmark its inverse, the rate, has more digits. */
function timeOf(hz = '', mean = ''): Figure | undefined {
  const rate = parseGrouped(hz) ?? 0;
  return rate > 1000 ? figureOf(1 / rate, 's') : figureOf(mean, 'ms');
}
