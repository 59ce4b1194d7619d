import type { Entry } from '../journal.js';
import { type Trace, traceOf } from '../steering/trace.js';
import type { StopReason } from './types.js';

const ERRORS_IN_A_ROW = 3;

export interface Rules {
  maxIterations: number;
  maxRetries: number;
  plateauWindow: number;
}

/** Where a run stands on one skill. It is derived from the journal, so a resumed run needs no other state. */
export interface Progress {
  /** The model's edits that this run has ruled on, as first ruled. */
  attempts: Entry[];
  /** Of the next attempt, from 1 and from 0. */
  iteration: number;
  retry: number;
  /** Finished iterations in a row that kept nothing. */
  barren: number;
  traces: Trace[];
}

export function progressOf(entries: readonly Entry[], runId: string, { maxRetries }: Rules): Progress {
  const progress: Progress = { attempts: [], iteration: 1, retry: 0, barren: 0, traces: [] };
  for (const entry of entries) {
    const again = progress.attempts.some(({ id }) => id === entry.id);
    if (entry.run_id !== runId || entry.iteration === undefined || again) continue;
    progress.attempts.push(entry);
    const failed = entry.decision === 'reject' || (entry.failed && entry.decision !== 'keep');
    if (failed) progress.traces.push(traceOf(entry));
    if (failed && progress.retry < maxRetries) progress.retry++;
    else {
      progress.iteration++;
      progress.retry = 0;
      progress.barren = entry.decision === 'keep' ? 0 : progress.barren + 1;
    }
  }
  return progress;
}

export function stopReason({ iteration, barren }: Progress, errors: number, rules: Rules): StopReason | undefined {
  if (errors >= ERRORS_IN_A_ROW) return 'errors';
  if (iteration > rules.maxIterations) return 'max_iterations';
  return barren >= rules.plateauWindow ? 'plateau' : undefined;
}

/** The most edits that can be evaluated before one is kept or the run stops. They share one 5% chance of a false gain. */
export function mostTried({ maxIterations, maxRetries, plateauWindow }: Rules): number {
  return Math.min(maxIterations, plateauWindow) * (1 + maxRetries);
}
