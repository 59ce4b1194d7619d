import { constants } from 'node:os';
import { maskSecrets } from '../system/environment.js';
import { tail } from '../system/text.js';
import type { Execution } from './execute.js';
import { readScore } from './formats/read-score.js';
import type { Bench, Outcome, Run, RunFailure } from './runner.js';

export type Failed = Outcome & { ok: false };

/** As V8, Python, C++, Rust, Java, Go and CUDA put it. */
const OUT_OF_MEMORY = /out of memory|\bMemoryError\b|std::bad_alloc|memory allocation of \d+ bytes|OutOfMemoryError/i;

export function failed(failure: RunFailure, message: string, execution?: Execution): Failed {
  const ends = [execution?.report ?? '', execution?.stderr.subarray(-8000).toString() ?? ''];
  const output = ends.map((text) => tail(maskSecrets(text.slice(-8000)), 20, 2000));
  return { ok: false, failure, message, output: output.filter(Boolean).join('\n') };
}

/** An ending that says nothing about the code, and so is no score in any format. `name` starts a sentence. */
function cutShort(name: string, execution: Execution): Failed | undefined {
  const { ending, signal, code, limitSeconds } = execution;
  if (execution.sandboxFailed || ending === 'missing') {
    return failed('infrastructure', `${name} did not start, because the sandbox or the shell failed.`, execution);
  }
  if (ending === 'timeout') {
    return failed('timeout', `${name} did not finish within ${limitSeconds} s (benchmark_timeout_s).`, execution);
  }
  if (signal === 'SIGKILL' || code === 128 + constants.signals.SIGKILL) {
    return failed('oom', `${name} was ended by SIGKILL, most likely for lack of memory.`, execution);
  }
  return undefined;
}

function exitOf({ code, signal }: Execution): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

function crashed(name: string, execution: Execution): Failed {
  return OUT_OF_MEMORY.test(execution.stderr.subarray(-8000).toString())
    ? failed('oom', `${name} ran out of memory and ${exitOf(execution)}.`, execution)
    : failed('logic_error', `${name} ${exitOf(execution)}.`, execution);
}

export function setupFailure(execution: Execution): Failed | undefined {
  if (execution.code === 0) return undefined;
  return cutShort('setup_command', execution) ?? crashed('setup_command', execution);
}

export function outcomeOf(bench: Bench, command: Run['command'], execution: Execution): Outcome {
  const name = `The ${command}`;
  const interrupted = cutShort(name, execution);
  if (interrupted) return interrupted;
  if (command === 'guard') {
    if (execution.code === 0) return { ok: true, score: 1, sub_scores: {} };
    return failed('guard_failed', `${name} ${exitOf(execution)}.`, execution);
  }
  if (execution.code !== 0 && bench.benchmark_format !== 'pass_fail') return crashed(name, execution);
  const reading = readScore(
    { format: bench.benchmark_format, metric: bench.primary_metric, pattern: bench.benchmark_pattern },
    { stdout: execution.report, exitCode: execution.code ?? 1, seconds: execution.seconds },
  );
  return reading.ok ? reading : failed(reading.failure, reading.message, execution);
}
