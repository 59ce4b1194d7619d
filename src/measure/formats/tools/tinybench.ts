import { type CleanOutput, errorText, fieldsOf, linesIfHas, listWith } from '../reader.js';
import type { Report } from '../suite/case.js';
import { tableRows } from '../suite/table.js';
import { figureOf } from '../units.js';

const NAME = ['Task name', 'Task Name'];
const MEAN = ['Latency avg (ns)', 'Latency average (ns)', 'Average Time (ns)'];

/** Each task's mean, from its results as JSON, or from `bench.table()` as JSON or through `console.table`. */
export function tinybenchReport(output: CleanOutput): Report {
  const results = [listWith(output, 'period'), listWith(output, 'result')].map(fromResults);
  return results.find(({ cases }) => cases.length > 0) ?? fromRows(rowsOf(output));
}

function fromResults(tasks: Record<string, unknown>[]): Report {
  const results = tasks.map((task) => ({ ...task, ...fieldsOf(task.result) }));
  if (!results.some((result) => 'period' in result && 'totalTime' in result)) return { cases: [] };
  const cases = results.map(({ name, latency, mean }, index) => ({
    // `bench.results` leaves the names out.
    name: typeof name === 'string' ? name : `task ${index + 1}`,
    figure: figureOf(fieldsOf(latency).mean ?? mean, 'ms'),
  }));
  return { cases, failure: results.map(errorText).find(Boolean) };
}

function rowsOf(output: CleanOutput): Map<string, unknown>[] {
  const listed = NAME.flatMap((key) => listWith(output, key)).map((row) => new Map(Object.entries(row)));
  if (listed.length > 0) return listed;
  return tableRows(linesIfHas(output, 'Task '), '│', (cells) => NAME.some((name) => cells.includes(name)));
}

function fromRows(rows: Map<string, unknown>[]): Report {
  const report: Report = { cases: [] };
  for (const row of rows) {
    const cell = (columns: string[]): string => {
      const value = columns.map((column) => row.get(column)).find((found) => found !== undefined);
      return typeof value === 'string' || typeof value === 'number'
        ? String(value).replace(/^(['"`])(.*)\1$/, '$2')
        : '';
    };
    report.cases.push({ name: cell(NAME), figure: figureOf(cell(MEAN).split(/[\s±]/, 1)[0], 'ns') });
    if (cell(['Error'])) report.failure ??= `${cell(NAME)}: ${cell(['Error'])}`;
  }
  return report;
}
