import { type CleanOutput, linesIfHas, objectsWith, recordsIn } from '../reader.js';
import { type Case, type Report, withoutParameters } from '../suite/case.js';
import { figureOf, isFiniteNumber } from '../units.js';

const COUNTERS = { allocs_per_iter: 'allocs/op', bytes_per_second: 'B/s', items_per_second: 'items/s' };
const STATISTIC = /_(mean|median|stddev|cv|min|max)$/;

/** Each benchmark's real time, from Google Benchmark's JSON or else from its table. */
export function googleReport(output: CleanOutput): Report {
  const reports = objectsWith(output, 'cpu_time').map(fromJson);
  const { cases, failure } = reports.findLast((report) => report.cases.length > 0) ?? fromTable(output);
  return { cases: withoutStatistics(cases), failure };
}

function caseOf(name: string, run: number, figure: Case['figure'], extras: [string, number][]): Case {
  return { name, aliases: [withoutParameters(name)], run, figure, extras };
}

/** Repetitions are followed by their statistics. The median stands in where only the statistics are shown. */
function withoutStatistics(rows: Case[]): Case[] {
  const names = new Set(rows.map(({ name }) => name));
  return rows.flatMap((row) => {
    const statistic = STATISTIC.exec(row.name);
    const name = row.name.slice(0, statistic?.index);
    if (!statistic || !['mean', 'median', 'stddev'].every((each) => names.has(`${name}_${each}`))) return [row];
    const standsIn = statistic[1] === 'median' && !names.has(name);
    return standsIn ? [{ ...row, name, aliases: [withoutParameters(name)] }] : [];
  });
}

function fromJson({ benchmarks }: Record<string, unknown>): Report {
  const report: Report = { cases: [] };
  for (const [run, row] of recordsIn(benchmarks).entries()) {
    if (typeof row.name !== 'string' || !('real_time' in row) || row.skipped === true) continue;
    if (row.error_occurred === true) report.failure ??= `${row.name}: ${JSON.stringify(row.error_message)}`;
    if (row.run_type === 'aggregate' && !/_(?:mean|median|stddev)$/.test(row.name)) continue;
    const extras = Object.entries(COUNTERS).flatMap(([key, unit]): [string, number][] => {
      const value = row[key];
      return isFiniteNumber(value) ? [[unit, value]] : [];
    });
    report.cases.push(caseOf(row.name, run, figureOf(row.real_time, row.time_unit), extras));
  }
  return report;
}

const TIMES = / (\S+) ([num]?s) +\S+ [num]?s +\d+(?: |$)/;

function fromTable(output: CleanOutput): Report {
  const lines = linesIfHas(output, ' Iterations');
  const heading = lines.findIndex((line) => /^Benchmark +Time +CPU +Iterations/.test(line));
  const rows = heading < 0 ? [] : lines.slice(heading + 1);
  const cases = rows.flatMap((line, run) => {
    const times = TIMES.exec(line);
    if (!times) return [];
    return [caseOf(line.slice(0, times.index).trim(), run, figureOf(times[1], times[2]), ratesIn(line))];
  });
  return { cases, failure: rows.find((line) => line.includes(' ERROR OCCURRED: ')) };
}

/** The prefixes of bytes are powers of 1,024, whether or not the version writes an `i` after them. */
function ratesIn(line: string): [string, number][] {
  const rates = [...line.matchAll(/ (bytes|items)_per_second=(\d{1,9}(?:\.\d{1,9})?)([kKMGT]?)i?\/s/g)];
  return rates.map(([, what, amount, prefix = '']) => {
    const power = prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0;
    return what === 'bytes' ? ['B/s', Number(amount) * 1024 ** power] : ['items/s', Number(amount) * 1000 ** power];
  });
}
