import { constants } from 'node:os';
import { toRaw } from '../../git/pool/listing.js';
import { maskSecrets } from '../../system/environment.js';
import { excerpt } from '../../system/excerpt.js';
import { clip, duration } from '../../system/text.js';
import { readScore } from '../formats/read-score.js';
import type { Bench, Outcome, Run, RunFailure } from '../runner.js';
import { type CommandResult, KEPT_BYTES } from './run-command.js';

export type FailedOutcome = Outcome & { ok: false };

/** The messages of V8, Python, C++, Rust, Java, Go and CUDA. */
const OUT_OF_MEMORY = /out of memory|\bMemoryError\b|std::bad_alloc|memory allocation of \d+ bytes|OutOfMemoryError/i;

/** How much of the end of each stream is searched for the lines that name an error. */
const SEARCHED = 2 ** 16;

function outputOf({ report, stdout, stderr }: CommandResult): string {
  const ends = [stdout.subarray(-SEARCHED).toString(), stderr.subarray(-SEARCHED).toString()];
  const written = report.slice(-SEARCHED);
  // The report is either stdout or the result file.
  if (written.slice(-100) !== ends[0]?.slice(-100)) ends.splice(1, 0, written);
  return ends
    .map((text) => excerpt(maskSecrets(text), 20, 2000))
    .filter(Boolean)
    .join('\n');
}

export function failedOutcome(failure: RunFailure, message: string, result?: CommandResult): FailedOutcome {
  return { ok: false, failure, message, output: result ? outputOf(result) : '' };
}

/** A failure to start, a timeout or a kill. These give no score in any format. `name` starts the message. */
function abortedOutcome(
  name: string,
  result: CommandResult,
  setting = ' (benchmark_timeout_s)',
): FailedOutcome | undefined {
  const { ending, signal, code, limitSeconds } = result;
  if (result.sandboxFailed || ending === 'missing') {
    return failedOutcome('infrastructure', `${name} did not start, because the sandbox or the shell failed.`, result);
  }
  if (ending === 'timeout') {
    return failedOutcome('timeout', `${name} did not finish within ${limitSeconds} s${setting}.`, result);
  }
  if (ending === 'stopped')
    return failedOutcome('pruned', `prune_command ended the run after ${duration(result.seconds)}.`, result);
  if (signal === 'SIGKILL' || code === 128 + constants.signals.SIGKILL) {
    return failedOutcome('oom', `${name} was ended by SIGKILL, most likely for lack of memory.`, result);
  }
  return undefined;
}

function describeExit({ code, signal }: CommandResult): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

function crashOutcome(name: string, result: CommandResult): FailedOutcome {
  return OUT_OF_MEMORY.test(result.stderr.subarray(-8000).toString())
    ? failedOutcome('oom', `${name} ran out of memory and ${describeExit(result)}.`, result)
    : failedOutcome('logic_error', `${name} ${describeExit(result)}.`, result);
}

/** Any exit code is part of what is compared. */
function printedOutcome(name: string, result: CommandResult): Outcome {
  const { code, signal, truncated, folders } = result;
  if (truncated) {
    const message = `${name} printed more than ${KEPT_BYTES / 2 ** 20} MiB, which is too much to compare. Print hashes of long results.`;
    return { ok: false, failure: 'logic_error', message, output: '' };
  }
  const stdout = result.stdout
    .toString('latin1')
    .replaceAll(toRaw(folders.top), '<checkout>')
    .replaceAll(toRaw(folders.temp), '<tmp>');
  const stderr = excerpt(maskSecrets(result.stderr.subarray(-SEARCHED).toString()));
  const printed = { code: code ?? 128 + constants.signals[signal ?? 'SIGKILL'], stdout, stderr };
  return { ok: true, score: 1, sub_scores: {}, printed };
}

export function setupFailure(result: CommandResult): FailedOutcome | undefined {
  if (result.code === 0) return undefined;
  return abortedOutcome('setup_command', result) ?? crashOutcome('setup_command', result);
}

export function runOutcome(bench: Bench, command: Run['command'], result: CommandResult): Outcome {
  const name = command === 'same_output' ? 'The command' : `The ${command}`;
  const aborted = abortedOutcome(name, result, bench.probe_timeout_s ? '' : undefined);
  if (aborted) return aborted;
  if (command === 'same_output') return printedOutcome(name, result);
  if (command === 'guard') {
    if (result.code === 0) return { ok: true, score: 1, sub_scores: {} };
    return failedOutcome('guard_failed', `${name} ${describeExit(result)}.`, result);
  }
  if (result.code !== 0 && bench.benchmark_format !== 'pass_fail') return crashOutcome(name, result);
  const { cpu_seconds, together } = result.resources;
  // On a shared core, the wall time is that of both runs.
  const seconds = bench.benchmark_format === 'cpu' || together ? cpu_seconds : result.seconds;
  if (seconds === undefined)
    return failedOutcome('infrastructure', 'CPU time cannot be read here. It needs `perl` on PATH, on Linux or macOS.');
  const score = readScore(
    {
      format: bench.benchmark_format,
      metric: bench.primary_metric,
      pattern: bench.benchmark_pattern,
      cases: bench.cases,
    },
    { stdout: result.report, log: `${result.stdout}\n${result.stderr}`, exitCode: result.code ?? 1, seconds },
  );
  if (score.ok) return command === 'benchmark' ? { ...score, output: outputOf(result) } : score;
  const failed = failedOutcome(score.failure, score.message, result);
  if (score.evidence === undefined) return failed;
  // The report of a failure may be far from the end of the output, so it is shown in place of that.
  return { ...failed, output: clip(maskSecrets(score.evidence.slice(0, 8000)), 1000) };
}
