import { DEFAULTS } from '../defaults.js';
import { type Trace, traceOf } from '../steering/trace.js';
import type { DecisionRecord } from '../store/decision-log.js';
import type { ImproveOptions, StopReason } from './options.js';

const ERRORS_IN_A_ROW = 3;

export interface ImproveLimits {
  maxIterations: number;
  maxRetries: number;
  plateauWindow: number;
}

/** A run's progress on one skill. It is derived from the decision log, so a resumed run needs no other state. */
export interface ImproveProgress {
  /** The first record of each edit that the model made in this run. */
  attempts: DecisionRecord[];
  /** For the next attempt. Iterations count from 1, and retries from 0. */
  iteration: number;
  retry: number;
  /** Finished iterations in a row that kept nothing. */
  iterationsWithoutKeep: number;
  traces: Trace[];
}

export function progressOf(records: readonly DecisionRecord[], runId: string, limits: ImproveLimits): ImproveProgress {
  const progress: ImproveProgress = { attempts: [], iteration: 1, retry: 0, iterationsWithoutKeep: 0, traces: [] };
  for (const record of records) {
    const seen = progress.attempts.some(({ id }) => id === record.id);
    if (record.run_id !== runId || record.iteration === undefined || seen) continue;
    progress.attempts.push(record);
    const failed = record.decision === 'reject' || (record.failed && record.decision !== 'keep');
    if (failed) progress.traces.push(traceOf(record));
    if (failed && progress.retry < limits.maxRetries) progress.retry++;
    else {
      progress.iteration++;
      progress.retry = 0;
      progress.iterationsWithoutKeep = record.decision === 'keep' ? 0 : progress.iterationsWithoutKeep + 1;
    }
  }
  return progress;
}

export function stopReason(progress: ImproveProgress, errors: number, limits: ImproveLimits): StopReason | undefined {
  if (errors >= ERRORS_IN_A_ROW) return 'errors';
  if (progress.iteration > limits.maxIterations) return 'max_iterations';
  return progress.iterationsWithoutKeep >= limits.plateauWindow ? 'plateau' : undefined;
}

/** The most edits that may be evaluated until one is kept or the run stops. They share a 5% chance of a false gain. */
export function mostTried({ maxIterations, maxRetries, plateauWindow }: ImproveLimits): number {
  return Math.min(maxIterations, plateauWindow) * (1 + maxRetries);
}

export function limitsOf(options: ImproveOptions): ImproveLimits {
  const {
    maxIterations = DEFAULTS.maxIterations,
    maxRetries = DEFAULTS.maxRetries,
    plateauWindow = DEFAULTS.plateauWindow,
  } = options;
  return { maxIterations, maxRetries, plateauWindow };
}
