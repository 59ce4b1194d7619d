import type { Direction } from '../score.js';
import { criterionTimings } from './criterion.js';
import { goTimings } from './go.js';
import { hyperfineTimings } from './hyperfine.js';
import { readJson } from './json.js';
import { type JsonScan, scanJson } from './json-scan.js';
import { readLastLine, readMetricLines } from './plain.js';
import { pytestTimings } from './pytest.js';
import type { CleanOutput, Reader, ReaderResult, ScoreSettings } from './reader.js';
import { readRegex } from './regex.js';
import { timingReader } from './timings.js';

/** A run that ended by itself. `stdout` is the result file's text, if the command wrote one. */
interface FinishedRun {
  stdout: string;
  exitCode: number;
  /** The score of the formats `time` and `cpu`. */
  seconds: number;
}

/** `format` is never `auto`. A `message` never quotes the output. */
type Score =
  | { ok: true; score: number; sub_scores: Record<string, number>; format: Format }
  | { ok: false; failure: 'logic_error' | 'benchmark_parse_error'; message: string };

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
  'hyperfine',
  'go',
  'pytest',
  'criterion',
] as const;
export type Format = (typeof FORMATS)[number];

const READERS = {
  json: readJson,
  number: readLastLine,
  metric: readMetricLines,
  regex: readRegex,
  hyperfine: timingReader('hyperfine', 'hyperfine ./program', hyperfineTimings),
  go: timingReader('Go', 'go test -bench .', goTimings),
  pytest: timingReader('pytest-benchmark', 'pytest --benchmark-only', pytestTimings),
  criterion: timingReader('Criterion', 'cargo bench', criterionTimings),
} satisfies Partial<Record<Format, Reader>>;

const DETECTED = ['json', 'number', 'metric', 'hyperfine', 'go', 'pytest', 'criterion'] as const;
const TIMED: readonly Format[] = ['time', 'cpu', 'hyperfine', 'go', 'pytest', 'criterion'];

/** Every sample is stored, so the number of sub-scores and the length of their names are limited. */
const MAX_SUB_SCORES = 1000;
const MAX_NAME_LENGTH = 500;

/** A metric's name that ends in a unit of time, or says that it is a time or a rate. */
const TIME_OR_RATE =
  /(^|[\W_])([nuµm]?s|secs?|(milli|micro|nano)?seconds|time|latency|duration|elapsed|throughput|[a-z]?fps|qps|rps)$/i;

/** Whether the format or the metric's name says that the score follows the machine's speed. */
export function isTimeOrRate(format: Format, metric: string): boolean {
  return TIMED.includes(format) || TIME_OR_RATE.test(metric);
}

export function impliedDirection(format: Format): Direction | undefined {
  if (format === 'pass_fail') return 'higher_is_better';
  return TIMED.includes(format) ? 'lower_is_better' : undefined;
}

/** The score of a run. All timing formats give seconds. Throws only for a `benchmark_pattern` that cannot work. */
export function readScore(settings: ScoreSettings & { format: Format }, run: FinishedRun): Score {
  const { stdout, exitCode, seconds } = run;
  const { format } = settings;
  if (format === 'pass_fail') return { ok: true, score: exitCode === 0 ? 1 : 0, sub_scores: {}, format };
  if (exitCode !== 0)
    return { ok: false, failure: 'logic_error', message: `The command exited with code ${exitCode}.` };
  if (format === 'time' || format === 'cpu') return { ok: true, score: seconds, sub_scores: {}, format };
  const output = clean(stdout);
  if (format !== 'auto') return toScore(format, READERS[format](output, settings));
  return settings.pattern ? toScore('regex', readRegex(output, settings)) : detect(output, settings);
}

function detect(output: CleanOutput, settings: ScoreSettings): Score {
  const results = DETECTED.map((format) => ({ format, result: READERS[format](output, settings) }));
  const fitting = results.filter(({ result }) => 'score' in result || result.recognised);
  const [first] = fitting;
  if (first && fitting.length === 1) return toScore(first.format, first.result);
  if (first) {
    const names = fitting.map(({ format }) => format).join(', ');
    return parseFailure(`The output fits several formats: ${names}. Choose one with benchmark_format (--format).`);
  }
  const hint = output.json().spans.length > 0 ? toScore('json', readJson(output, settings)) : undefined;
  return parseFailure(
    [
      hint?.ok === false ? hint.message : 'The standard output holds no score in a known format.',
      `Print {"${settings.metric}": 12.5} (json), a number on the last line (number), \`METRIC ${settings.metric}=12.5\` (metric),`,
      'or the results of hyperfine, go, pytest or criterion. Or set benchmark_format (--format) to time (how long',
      'the command takes), cpu (its CPU time), pass_fail (its exit code) or regex (with benchmark_pattern).',
    ].join(' '),
  );
}

function toScore(format: Format, result: ReaderResult): Score {
  if ('fault' in result) return parseFailure(result.fault);
  const kept = [...result.subScores].filter(([name]) => name.length <= MAX_NAME_LENGTH).slice(0, MAX_SUB_SCORES);
  // Adding zero turns -0 into 0, as storing it in JSON would.
  return { ok: true, score: result.score + 0, sub_scores: Object.fromEntries(kept), format };
}

function parseFailure(message: string): Score {
  return { ok: false, failure: 'benchmark_parse_error', message };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour, cursor and title codes.
const TERMINAL_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-B])|\ufeff/g;

function clean(stdout: string): CleanOutput {
  const text = stdout.replace(TERMINAL_CODES, '').replace(/\r\n?/g, '\n');
  let lines: string[] | undefined;
  let json: JsonScan | undefined;
  return {
    text,
    lines: () => (lines ??= text.split(/\n+/).map((line) => line.trim())),
    json: () => (json ??= scanJson(text)),
  };
}
