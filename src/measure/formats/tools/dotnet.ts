import { type CleanOutput, fieldsOf, linesIfHas, objectsWith, recordsIn } from '../reader.js';
import { type Case, namesOf, type Report } from '../suite/case.js';
import { tableRows } from '../suite/table.js';
import { figureOf, isFiniteNumber, parseGrouped } from '../units.js';

/** Each benchmark's mean, from BenchmarkDotNet's JSON reports or else from its summary tables. */
export function dotnetReport(output: CleanOutput): Report {
  // There is one report for each class.
  const listed = objectsWith(output, 'Benchmarks').flatMap(({ Benchmarks }) => recordsIn(Benchmarks).flatMap(fromJson));
  const isHeading = (cells: string[]): boolean => cells.includes('Method') && cells.includes('Mean');
  const lines = linesIfHas(output, 'Method');
  const cases = listed.length > 0 ? listed : tableRows(lines, '|', isHeading).map(fromRow);
  const issues = lines.indexOf('Benchmarks with issues:');
  return { cases, failure: issues < 0 ? undefined : lines.slice(issues, issues + 2).join('\n') };
}

function fromJson({ Namespace, Type, Method, Parameters, Statistics, Memory }: Record<string, unknown>): Case[] {
  if (typeof Method !== 'string' || typeof Type !== 'string') return [];
  const parameters = typeof Parameters === 'string' ? Parameters.replaceAll('&', ', ') : '';
  const path = typeof Namespace === 'string' ? `${Namespace}.${Type}.${Method}` : `${Type}.${Method}`;
  const bytes = fieldsOf(Memory).BytesAllocatedPerOperation;
  const names = {
    ...namesOf([Method, `${Type}.${Method}`, path], parameters),
    fullName: namesOf([path], parameters).name,
  };
  const extras: Case['extras'] = isFiniteNumber(bytes) ? [['B/op', bytes]] : [];
  return [{ ...names, figure: figureOf(fieldsOf(Statistics).Mean, 'ns'), extras }];
}

function fromRow(row: Map<string, string>): Case {
  const cell = (column: string): string => (row.get(column) ?? '').replaceAll('**', '').replace(/^'(.*)'$/, '$1');
  const columns = [...row.keys()];
  // The columns between the method and the mean are the job and the parameters. `?` marks one that does not apply.
  const parameters = columns
    .slice(columns.indexOf('Method') + 1, columns.indexOf('Mean'))
    .flatMap((column) => (cell(column) === '?' ? [] : `${column.slice(0, 100)}=${cell(column)}`))
    .join(', ');
  const path = [cell('Type'), cell('Method')].filter(Boolean).join('.');
  const [amount, unit] = cell('Mean').split(/\s/);
  const bytes = bytesIn(cell('Allocated'));
  return {
    ...namesOf([cell('Method'), path], parameters),
    fullName: namesOf([path], parameters).name,
    figure: figureOf(amount, unit === 'm' ? 'min' : unit),
    extras: bytes === undefined ? [] : [['B/op', bytes]],
  };
}

function bytesIn(cell: string): number | undefined {
  if (cell === '-') return 0;
  const [amount = '', unit = ''] = cell.split(/\s/);
  const [value, power] = [parseGrouped(amount), ['B', 'KB', 'MB', 'GB'].indexOf(unit)];
  return value === undefined || power < 0 ? undefined : figureOf(value * 1024 ** power, 'B')?.value;
}
