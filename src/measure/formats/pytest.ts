import { isRecord } from '../../system/json.js';
import type { CleanOutput } from './reader.js';
import { objectsWith, type Timing, toSeconds } from './timings.js';

/** Each test's mean, from pytest-benchmark's JSON report or else from its tables. */
export function pytestTimings(output: CleanOutput): Timing[] {
  const reports = objectsWith(output, 'benchmarks').map(fromReport);
  return reports.findLast((timings) => timings.length > 0) ?? fromTables(output.lines());
}

function fromReport({ benchmarks }: Record<string, unknown>): Timing[] {
  if (!Array.isArray(benchmarks)) return [];
  const tests = benchmarks.filter(isRecord).flatMap(({ name, fullname, stats }) => {
    if (typeof name !== 'string' || typeof fullname !== 'string' || !isRecord(stats)) return [];
    return [{ name, fullname, seconds: toSeconds(stats.mean, 's') }];
  });
  const owners = new Map(tests.map(({ name, fullname }) => [name, fullname]));
  const clashes = new Set(tests.filter(({ name, fullname }) => owners.get(name) !== fullname).map(({ name }) => name));
  return tests.map(({ name, fullname, seconds }) => {
    return { name: clashes.has(name) ? fullname : name, aliases: [name, fullname], seconds };
  });
}

interface PytestTable {
  unit: string;
  columns: string[];
  /** How many lines of dashes have followed the heading. The rows are between the first and the second. */
  dashedLines: number;
}

function fromTables(lines: string[]): Timing[] {
  const timings: Timing[] = [];
  let table: PytestTable | undefined;
  for (const line of lines) {
    const [, unit, headings = ''] = /^Name \(time in (\S+)\)(.*)/.exec(line) ?? [];
    if (unit) table = { unit, columns: headings.trim().split(/\s{2,}/, 32), dashedLines: 0 };
    else if (table && /^-+$/.test(line)) table.dashedLines++;
    else if (table?.dashedLines === 1 && line !== '') timings.push(...fromRow(line, table));
  }
  return timings;
}

/** Read from the right, since a test's name may hold spaces. A figure may be followed by a ratio in parentheses. */
function fromRow(line: string, { unit, columns }: PytestTable): Timing[] {
  const words = line.split(/\s+/);
  const cells = new Map<string, string | undefined>();
  for (const column of columns.toReversed()) {
    if (words.at(-1)?.startsWith('(')) words.pop();
    cells.set(column, words.pop());
  }
  // --benchmark-compare lists saved runs beside this one.
  if (/^\(\d{4}_\S*\)$/.test(words.at(-1) ?? '')) return [];
  if (words.at(-1) === '(NOW)') words.pop();
  const time = cells.get('Mean') ?? cells.get('Median') ?? cells.get('Min');
  return [{ name: words.join(' '), seconds: toSeconds(time, unit) }];
}
