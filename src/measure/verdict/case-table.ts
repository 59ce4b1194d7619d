// The table of a suite's cases, in the same words for the terminal, the page, the pull request and the prompts.
import { formatNumber, oneLine, pluralize } from '../../system/text.js';
import { formatScore } from '../score.js';
import { formatRatio } from './rejections.js';
import type { CaseResult, Estimate } from './types.js';

export type CaseTable = Pick<Estimate, 'cases' | 'unit'>;

const ORDER: CaseResult['verdict'][] = ['worse', 'better', 'inconclusive', 'same'];

/** With more than `most` cases, it keeps those that changed most, and `rest` says so. Undefined if there is no suite. */
export function caseRows(
  { cases, unit }: CaseTable,
  most: number,
): { head: string[]; rows: string[][]; rest: string | undefined } | undefined {
  if (!cases?.length) return undefined;
  const size = ({ ratio }: CaseResult): number => Math.abs(Math.log(ratio));
  const kept = new Set(
    cases.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict) || size(b) - size(a)).slice(0, most),
  );
  const extras = (['allocs', 'bytes'] as const).filter((key) => cases.some((each) => each[key]));
  const change = ([a, b]: [number, number]): string =>
    a === b ? formatNumber(a) : `${formatNumber(a)} → ${formatNumber(b)}`;
  const rows = cases
    .filter((each) => kept.has(each))
    .map((each) => {
      const { name, a, b, ratio, interval, verdict } = each;
      const range = interval[0] === interval[1] ? 'exact' : interval.map(formatRatio).join(' to ');
      const figures = [formatScore(a, unit), formatScore(b, unit), formatRatio(ratio), range];
      return [oneLine(name, 70), ...figures, verdict, ...extras.map((key) => (each[key] ? change(each[key]) : '-'))];
    });
  const head = [
    'Case',
    'Before',
    'After',
    'Ratio',
    '95% interval',
    'Verdict',
    ...extras.map((key) => (key === 'allocs' ? 'Allocs/op' : 'B/op')),
  ];
  const left = cases.length - rows.length;
  return { head, rows, rest: left > 0 ? `Not shown: ${pluralize(left, 'case')} that changed less.` : undefined };
}

/** As aligned text. */
export function describeCases(table: CaseTable, most = 60): string | undefined {
  const found = caseRows(table, most);
  if (!found) return undefined;
  const rows = [found.head, ...found.rows];
  const widths = found.head.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const align = (cell: string, column: number): string =>
    column >= 1 && column <= 3 ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return [...rows.map((row) => row.map(align).join('  ').trimEnd()), ...(found.rest ? [found.rest] : [])].join('\n');
}
