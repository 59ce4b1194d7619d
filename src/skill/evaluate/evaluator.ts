import type { Model } from '../model.js';
import type { Judge } from './judge.js';
import type { Suite } from './suite.js';

export const DEFAULT_REPEATS = 3;
export const DEFAULT_PARALLEL = 4;

/**
 * Whose trials these are. `baseline` trials are only ever compared against. Trials that were shown to a proposer, or that
 * made an edit win, were picked for their outcome: they are `execution` trials, and never become a baseline.
 */
export type Side = 'baseline' | 'execution' | 'control';

export type EvaluateEvent =
  /** Trials are about to be run; `cached` more were needed and are known already. */
  | { type: 'trials_started'; tasks: number; trials: number; cached: number }
  /** `done` and `of` count within the batch. For an error, `passed` is null and `reason` says what it was. */
  | {
      type: 'trial_finished';
      task_id: string;
      side: Side;
      passed: boolean | null;
      reason: string;
      done: number;
      of: number;
    };

/** All that it takes to run a suite on a skill. */
export interface Evaluator {
  /** The skill's folder. */
  skill: string;
  suite: Suite;
  /** Holds the cache of trials. */
  stateRoot: string;
  model: Model;
  /** Whether the user agreed to run the suite's `command` and `pytest` judges. */
  allowCommands: boolean;
  /** Trials of each task on each side, before any are added. Default: 3. */
  repeats?: number | undefined;
  /** The most trials under way at once. Default: 4. */
  parallel?: number | undefined;
  passK?: number | undefined;
  /** Scores every task, in place of the suite's own judges. */
  judge?: Judge | undefined;
  onEvent?: ((event: EvaluateEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** Ends an evaluation without a verdict. It never leaves this folder: callers get a status. */
export class NoVerdict extends Error {
  constructor(
    readonly status: 'error' | 'budget_exhausted',
    message: string,
  ) {
    super(message);
  }
}
