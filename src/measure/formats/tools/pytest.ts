import { isRecord } from '../../../system/json.js';
import { type CleanOutput, objectsWith, recordsIn } from '../reader.js';
import { type Case, type Report, withoutParameters } from '../suite/case.js';
import { figureOf } from '../units.js';

const FAILED = /^(?:FAILED|ERROR) \S+\.py\b|^(?:=+ )?(?:\d+ \w+, ){0,9}\d+ (?:failed|errors?)(?:, \d+ \w+){0,9} in \d/;

/** Each test's mean, from pytest-benchmark's JSON report or else from its tables. */
export function pytestReport(output: CleanOutput): Report {
  const reports = objectsWith(output, 'benchmarks').map(fromReport);
  const cases = reports.findLast((found) => found.length > 0) ?? fromTables(output.lines());
  return { cases, failure: output.lines().find((line) => FAILED.test(line)) };
}

function fromReport({ benchmarks }: Record<string, unknown>): Case[] {
  return recordsIn(benchmarks).flatMap(({ name, fullname, stats }) => {
    if (typeof name !== 'string' || typeof fullname !== 'string' || !isRecord(stats)) return [];
    const aliases = [name, fullname].map((each) => withoutParameters(each, '['));
    return [{ name, fullName: fullname, aliases, figure: figureOf(stats.mean, 's') }];
  });
}

interface PytestTable {
  unit: string;
  columns: string[];
  /** How many lines of dashes have followed the heading. The rows are between the first and the second. */
  dashedLines: number;
}

function fromTables(lines: string[]): Case[] {
  const cases: Case[] = [];
  let table: PytestTable | undefined;
  let run = 0;
  for (const line of lines) {
    if (line === 'Legend:') run++;
    const [, unit, headings = ''] = /^Name \(time in (\S+)\)(.*)/.exec(line) ?? [];
    if (unit) table = { unit, columns: headings.trim().split(/\s{2,}/, 32), dashedLines: 0 };
    else if (table && /^-+$/.test(line)) table.dashedLines++;
    else if (table?.dashedLines === 1 && line !== '') cases.push(...fromRow(line, table, run));
  }
  return cases;
}

/** Read from the right, since a test's name may hold spaces. A figure may be followed by a ratio in parentheses. */
function fromRow(line: string, { unit, columns }: PytestTable, run: number): Case[] {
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
  const name = words.join(' ');
  return [{ name, aliases: [withoutParameters(name, '[')], run, figure: figureOf(time, unit) }];
}
