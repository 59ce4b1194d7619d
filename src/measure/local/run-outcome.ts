import { constants } from 'node:os';
import { maskSecrets } from '../../system/environment.js';
import { tail } from '../../system/text.js';
import { readScore } from '../formats/read-score.js';
import type { Bench, Outcome, Run, RunFailure } from '../runner.js';
import type { CommandResult } from './run-command.js';

export type FailedOutcome = Outcome & { ok: false };

/** As V8, Python, C++, Rust, Java, Go and CUDA put it. */
const OUT_OF_MEMORY = /out of memory|\bMemoryError\b|std::bad_alloc|memory allocation of \d+ bytes|OutOfMemoryError/i;

export function failedOutcome(failure: RunFailure, message: string, result?: CommandResult): FailedOutcome {
  const ends = [result?.report ?? '', result?.stderr.subarray(-8000).toString() ?? ''];
  const output = ends.map((text) => tail(maskSecrets(text.slice(-8000)), 20, 2000));
  return { ok: false, failure, message, output: output.filter(Boolean).join('\n') };
}

/** An ending that says nothing about the code, and so is no score in any format. `name` starts a sentence. */
function cutShort(name: string, result: CommandResult): FailedOutcome | undefined {
  const { ending, signal, code, limitSeconds } = result;
  if (result.sandboxFailed || ending === 'missing') {
    return failedOutcome('infrastructure', `${name} did not start, because the sandbox or the shell failed.`, result);
  }
  if (ending === 'timeout') {
    return failedOutcome('timeout', `${name} did not finish within ${limitSeconds} s (benchmark_timeout_s).`, result);
  }
  if (signal === 'SIGKILL' || code === 128 + constants.signals.SIGKILL) {
    return failedOutcome('oom', `${name} was ended by SIGKILL, most likely for lack of memory.`, result);
  }
  return undefined;
}

function exitOf({ code, signal }: CommandResult): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

function crashed(name: string, result: CommandResult): FailedOutcome {
  return OUT_OF_MEMORY.test(result.stderr.subarray(-8000).toString())
    ? failedOutcome('oom', `${name} ran out of memory and ${exitOf(result)}.`, result)
    : failedOutcome('logic_error', `${name} ${exitOf(result)}.`, result);
}

export function setupFailure(result: CommandResult): FailedOutcome | undefined {
  if (result.code === 0) return undefined;
  return cutShort('setup_command', result) ?? crashed('setup_command', result);
}

export function runOutcome(bench: Bench, command: Run['command'], result: CommandResult): Outcome {
  const name = `The ${command}`;
  const interrupted = cutShort(name, result);
  if (interrupted) return interrupted;
  if (command === 'guard') {
    if (result.code === 0) return { ok: true, score: 1, sub_scores: {} };
    return failedOutcome('guard_failed', `${name} ${exitOf(result)}.`, result);
  }
  if (result.code !== 0 && bench.benchmark_format !== 'pass_fail') return crashed(name, result);
  const reading = readScore(
    { format: bench.benchmark_format, metric: bench.primary_metric, pattern: bench.benchmark_pattern },
    { stdout: result.report, exitCode: result.code ?? 1, seconds: result.seconds },
  );
  return reading.ok ? reading : failedOutcome(reading.failure, reading.message, result);
}
