import type { Direction } from '../score.js';
import { readDict } from './dict.js';
import { readJson } from './json.js';
import { readList } from './list.js';
import { readLastLine, readMetricLines } from './plain.js';
import { type CleanOutput, outputOf, type Reader, type ReaderResult, type ScoreSettings } from './reader.js';
import { readRegex } from './regex.js';
import { suiteReader } from './suite/suite.js';
import { benchmarkjsReport } from './tools/benchmarkjs.js';
import { catch2Report } from './tools/catch2.js';
import { criterionReport } from './tools/criterion.js';
import { dotnetReport } from './tools/dotnet.js';
import { goReport } from './tools/go.js';
import { googleReport } from './tools/google.js';
import { hyperfineReport } from './tools/hyperfine.js';
import { jmhReport } from './tools/jmh.js';
import { pyperfReport } from './tools/pyperf.js';
import { pytestReport } from './tools/pytest.js';
import { tinybenchReport } from './tools/tinybench.js';
import { vitestReport } from './tools/vitest.js';
import { followsSpeed, naturalDirection } from './units.js';
import { readValues } from './values.js';

/** A run that ended by itself. `stdout` is the result file's text, if the command wrote one. */
interface FinishedRun {
  stdout: string;
  /** What else it printed. */
  log?: string;
  exitCode: number;
  /** The score of the formats `time` and `cpu`. */
  seconds: number;
}

/** `format` is never `auto`. A `message` never quotes the output; `evidence` is where the output reports a failure. */
type Score =
  | {
      ok: true;
      score: number;
      sub_scores: Record<string, number>;
      format: Format;
      unit?: string;
      direction?: Direction;
      cases?: string[];
    }
  | { ok: false; failure: 'logic_error' | 'benchmark_parse_error'; message: string; evidence?: string };

const TOOLS = [
  'hyperfine',
  'go',
  'pytest',
  'criterion',
  'jmh',
  'google',
  'vitest',
  'tinybench',
  'benchmarkjs',
  'catch2',
  'dotnet',
  'pyperf',
] as const;

/** The values of `benchmark_format`. */
export const FORMATS = [
  'auto',
  'json',
  'number',
  'pass_fail',
  'metric',
  'regex',
  'time',
  'cpu',
  ...TOOLS,
  'list',
  'dict',
  'values',
] as const;
export type Format = (typeof FORMATS)[number];

const READERS = {
  json: readJson,
  number: readLastLine,
  metric: readMetricLines,
  regex: readRegex,
  hyperfine: suiteReader('hyperfine', 'hyperfine ./program', hyperfineReport),
  go: suiteReader('Go', 'go test -bench .', goReport),
  pytest: suiteReader('pytest-benchmark', 'pytest --benchmark-only', pytestReport),
  criterion: suiteReader('Criterion', 'cargo bench', criterionReport),
  jmh: suiteReader('JMH', 'java -jar benchmarks.jar', jmhReport),
  google: suiteReader('Google Benchmark', './benchmarks', googleReport),
  vitest: suiteReader('Vitest', 'vitest bench --run', vitestReport),
  tinybench: suiteReader('tinybench', 'console.table(bench.table())', tinybenchReport),
  benchmarkjs: suiteReader('benchmark.js', 'console.log(String(event.target))', benchmarkjsReport),
  catch2: suiteReader('Catch2', './tests [!benchmark]', catch2Report),
  dotnet: suiteReader('BenchmarkDotNet', 'dotnet run -c Release', dotnetReport),
  pyperf: suiteReader('pyperf', 'python bench.py', pyperfReport),
  list: readList,
  dict: readDict,
  values: readValues,
} satisfies Partial<Record<Format, Reader>>;

/**
 * `auto` stops at the first row in which a format fits. A score that a script prints for pawl therefore wins over the
 * report of a tool in the second row, and the loose formats, which much output fits by chance, come last.
 */
const DETECTED: readonly (keyof typeof READERS)[][] = [
  ['json', 'number', 'metric', 'hyperfine', 'go', 'pytest', 'criterion'],
  ['jmh', 'google', 'vitest', 'tinybench', 'benchmarkjs', 'catch2', 'dotnet', 'pyperf'],
  ['list'],
  ['dict'],
  ['values'],
];

/** Every sample is stored, so the number of sub-scores and the length of their names are limited. */
const MAX_SUB_SCORES = 1000;
const MAX_NAME_LENGTH = 500;
/** A large suite has room for each case's time, rate and allocations. */
const SUB_SCORES_PER_CASE = 4;

/** A metric's name that ends in a unit of time, or says that it is a time or a rate. */
const TIME_OR_RATE =
  /(^|[\W_])([nuµm]?s|secs?|(milli|micro|nano)?seconds|time|latency|duration|elapsed|throughput|[a-z]?fps|qps|rps)$/i;

export function isTool(format: Format): boolean {
  return TOOLS.some((tool) => tool === format);
}

/** Whether the score follows the machine's speed. Its unit decides; without one, the format or the metric's name. */
export function isTimeOrRate(format: Format, metric: string, unit?: string): boolean {
  if (unit) return followsSpeed(unit);
  if (!isTool(format)) return format === 'time' || format === 'cpu' || TIME_OR_RATE.test(metric);
  const named = / (\S+\/(?:op|iter))$/.exec(metric)?.[1];
  return named === undefined || followsSpeed(named);
}

/** The unit of a sub-score, if it is known. A tool's cases have the score's unit, and their other figures name their own. */
export function unitOfSubScore(
  name: string,
  format: Format,
  method?: { unit?: string | undefined; cases?: string[] | undefined },
): string | undefined {
  const isCase = method?.cases?.includes(name) ?? (isTool(format) && method?.unit === 's' && !/ \S+\/\S+$/.test(name));
  return isCase ? method?.unit : undefined;
}

/** The direction that is known before any run. */
export function impliedDirection(format: Format): Direction | undefined {
  if (format === 'pass_fail') return 'higher_is_better';
  return format === 'time' || format === 'cpu' ? 'lower_is_better' : undefined;
}

/** Whether the format's scores come with a unit, from which a first run can take the direction. */
export function hasUnits(format: Format): boolean {
  return isTool(format) || format === 'list' || format === 'values';
}

/** The score of a run. Every time is in seconds. Throws only for a `benchmark_pattern` that cannot work. */
export function readScore(settings: ScoreSettings & { format: Format }, run: FinishedRun): Score {
  const score = readAny(settings, run);
  // hyperfine reports a failure on stderr, and JMH leaves it out of its result file.
  if (score.ok && (score.format === 'hyperfine' || score.format === 'jmh')) {
    const inLog = READERS[score.format](cleaned(run.log ?? ''), settings);
    if ('evidence' in inLog) return toScore(score.format, inLog);
  }
  if (!score.ok || !settings.cases?.length || hasUnits(score.format)) return score;
  return parseFailure(
    `The setting cases limits a suite, and the format ${score.format} has no cases. Remove the setting.`,
  );
}

function readAny(settings: ScoreSettings & { format: Format }, { stdout, exitCode, seconds }: FinishedRun): Score {
  const { format } = settings;
  if (format === 'pass_fail') return { ok: true, score: exitCode === 0 ? 1 : 0, sub_scores: {}, format };
  if (exitCode !== 0)
    return { ok: false, failure: 'logic_error', message: `The command exited with code ${exitCode}.` };
  if (format === 'time' || format === 'cpu')
    return toScore(format, { score: seconds, unit: 's', subScores: new Map() });
  const output = cleaned(stdout);
  if (format !== 'auto') return toScore(format, READERS[format](output, settings));
  return settings.pattern ? toScore('regex', readRegex(output, settings)) : detect(output, settings);
}

function cleaned(text: string): CleanOutput {
  return outputOf(text.replace(TERMINAL_CODES, '').replace(/\r\n?/g, '\n'));
}

function detect(output: CleanOutput, settings: ScoreSettings): Score {
  const faults = new Map<Format, string>();
  let failed: Score | undefined;
  for (const row of DETECTED) {
    // A tool that failed before its first result may have printed a line such as `time: 2s`, which is no score.
    if (failed && row.includes('values')) break;
    const results = row.map((format) => ({ format, result: READERS[format](output, settings) }));
    const recognised = results.filter(({ result }) => 'score' in result || result.recognised);
    // A Go benchmark without a time is often run for a script that prints the score.
    const yieldsGo = recognised.length > 1 && !output.text.includes('ns/op');
    const fitting = recognised.filter(({ format }) => !(yieldsGo && format === 'go'));
    const [first] = fitting;
    if (first && fitting.length === 1) return toScore(first.format, first.result);
    if (first) {
      const names = fitting.map(({ format }) => format).join(', ');
      return parseFailure(`The output fits several formats: ${names}. Choose one with benchmark_format (--format).`);
    }
    for (const { format, result } of results) {
      if ('fault' in result) faults.set(format, result.fault);
      if ('evidence' in result) failed ??= toScore(format, result);
    }
  }
  return failed ?? parseFailure(noFormat(output, settings.metric, faults));
}

function noFormat(output: CleanOutput, metric: string, faults: Map<Format, string>): string {
  const nearest =
    (output.json().spans.length > 0 && 'json') ||
    (/\{\s*'/.test(output.text) && 'dict') ||
    (/\w: +-?\d/.test(output.text) && 'values');
  return [
    (nearest && faults.get(nearest)) || 'The standard output holds no score in a known format.',
    `Print {"${metric}": 12.5} (json), a number on the last line (number), \`METRIC ${metric}=12.5\` (metric),`,
    `or the results of a tool (${TOOLS.join(', ')}). Or set benchmark_format (--format) to time (how long`,
    'the command takes), cpu (its CPU time), pass_fail (its exit code) or regex (with benchmark_pattern).',
  ].join(' ');
}

function toScore(format: Format, result: ReaderResult): Score {
  if ('fault' in result) {
    const { fault, evidence } = result;
    return evidence === undefined
      ? parseFailure(fault)
      : { ok: false, failure: 'logic_error', message: fault, evidence };
  }
  const { score, subScores, unit, cases } = result;
  const count = cases?.length ?? 0;
  const kept = [...subScores]
    .filter(([name], index) => index < count || name.length <= MAX_NAME_LENGTH)
    .slice(0, Math.max(MAX_SUB_SCORES, SUB_SCORES_PER_CASE * count));
  const direction = unit ? naturalDirection(unit) : undefined;
  const described = { ...(unit && { unit }), ...(direction && { direction }), ...(cases && { cases }) };
  // Adding zero turns -0 into 0, as storing it in JSON would.
  return { ok: true, score: score + 0, sub_scores: Object.fromEntries(kept), format, ...described };
}

function parseFailure(message: string): Score {
  return { ok: false, failure: 'benchmark_parse_error', message };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour, cursor and title codes.
const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-B])|\ufeff/g;
