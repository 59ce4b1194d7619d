import { type CleanOutput, fieldsOf, linesIfHas, listWith } from '../reader.js';
import { type Case, groupBy, namesOf, type Report } from '../suite/case.js';
import { figureOf, isFiniteNumber, parseNumber } from '../units.js';

const MODES = ['thrpt', 'avgt', 'sample', 'ss'];
/** What `-prof gc` calls the bytes allocated by one operation. Older versions put a dot before it. */
const ALLOCATED = ['gc.alloc.rate.norm', '·gc.alloc.rate.norm'];

type Result = Case & { mode: string };

/** Each benchmark's score, from `-rf json` or else from the table at the end of a run. */
export function jmhReport(output: CleanOutput): Report {
  const listed = listWith(output, 'primaryMetric').flatMap(fromJson);
  const results = listed.length > 0 ? listed : fromTable(linesIfHas(output, ' Mode '));
  // JMH goes on after a benchmark throws, leaves it out of the table, and exits with 0.
  const lines = linesIfHas(output, '# JMH version');
  const failed = lines.findIndex((line) => /<failure>$|^<forked VM failed|^<failure: /.test(line));
  return { cases: timesFirst(results), failure: failed < 0 ? undefined : lines.slice(failed, failed + 2).join('\n') };
}

/** A benchmark that ran in several modes gives its time. Several kinds of time are cases of their own. */
function timesFirst(results: Result[]): Case[] {
  return [...groupBy(results, ({ fullName }) => fullName).values()].flatMap((all) => {
    const times = all.filter(({ mode }) => mode !== 'thrpt');
    if (times.length === 0) return all;
    if (times.every(({ mode }) => mode === times[0]?.mode)) return times;
    return times.map((time) => ({ ...time, name: `${time.name} ${time.mode}` }));
  });
}

function namesFor(path: string, parameters: string): Pick<Case, 'name' | 'fullName' | 'aliases'> {
  const parts = path.split('.');
  const names = namesOf([parts.slice(-2).join('.'), parts.at(-1) ?? path, path], parameters);
  return { ...names, fullName: namesOf([path], parameters).name };
}

function fromJson({ benchmark, mode, params, primaryMetric, secondaryMetrics }: Record<string, unknown>): Result[] {
  if (typeof benchmark !== 'string') return [];
  const parameters = Object.entries(fieldsOf(params)).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const { score, scoreUnit } = fieldsOf(primaryMetric);
  const bytes = ALLOCATED.map((name) => fieldsOf(fieldsOf(secondaryMetrics)[name]).score).find(isFiniteNumber);
  const names = namesFor(benchmark, parameters.join(', ').replaceAll('"', ''));
  const extras: Case['extras'] = bytes === undefined ? [] : [['B/op', bytes]];
  return [{ ...names, mode: typeof mode === 'string' ? mode : '', figure: figureOf(score, scoreUnit), extras }];
}

function fromTable(lines: string[]): Result[] {
  const results: Result[] = [];
  // The table shortens the names, which the log above it gives in full.
  const paths = new Map<string, string | undefined>();
  let columns: string[] | undefined;
  let run = 0;
  for (const line of lines) {
    const path = /^# Benchmark: (\S{1,500})$/.exec(line)?.[1];
    const short = path?.split('.').slice(-2).join('.');
    if (short) paths.set(short, paths.has(short) && paths.get(short) !== path ? undefined : path);
    if (!columns && !line.startsWith('Benchmark ')) continue;
    const [name = '', ...words] = line.split(/\s+/);
    if (name === 'Benchmark' && words.includes('Mode') && words.at(-1) === 'Units') {
      columns = words.slice(0, Math.min(32, words.indexOf('Mode'))).map((word) => word.slice(1, -1));
      run++;
      continue;
    }
    const mode = words.findLastIndex((word) => MODES.includes(word));
    if (!columns || mode < 0) continue;
    const score = scoreIn(words.slice(mode + 1, -1));
    const secondary = name.split(':', 2)[1];
    if (secondary === undefined) {
      const names = namesFor(paths.get(name) ?? name, parametersIn(columns, words.slice(0, mode)));
      results.push({ ...names, run, mode: words[mode] ?? '', figure: figureOf(score, words.at(-1)), extras: [] });
    } else if (ALLOCATED.includes(secondary)) {
      // JMH prints next to nothing as `≈ 10⁻⁶`.
      results.at(-1)?.extras?.push(['B/op', score ?? 0]);
    }
  }
  return results;
}

function parametersIn(columns: string[], values: string[]): string {
  // A value with a space in it cannot be told from two values.
  if (values.length !== columns.length) return values.filter((value) => value !== 'N/A').join(' ');
  return columns.flatMap((column, index) => (values[index] === 'N/A' ? [] : `${column}=${values[index]}`)).join(', ');
}

/** The words are `[count] score [± error]`. JMH never groups digits, so a comma is the locale's decimal point. */
function scoreIn(words: string[]): number | undefined {
  const sign = words.findIndex((word) => !/\d|NaN/.test(word));
  // Without UTF-8, both signs are printed as question marks. Only `±` has a score with decimals before it.
  const score = sign < 0 ? words.at(-1) : words[sign - 1];
  return score && /[.,]/.test(score) ? parseNumber(score.replace(',', '.')) : undefined;
}
