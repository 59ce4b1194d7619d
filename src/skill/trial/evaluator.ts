import type { AgentSession, SkillCall } from '../agent-session.js';
import type { Suite } from '../suite/suite.js';
import type { Judge } from './judge.js';

export const DEFAULT_REPEATS = 3;
export const DEFAULT_PARALLEL = 4;

/**
 * What a trial is for. `baseline` trials are used only for comparison. Trials that were shown to a proposer, or that
 * made an edit win, were picked for their outcome: they are `execution` trials, and never become a baseline.
 */
export type Side = 'baseline' | 'execution' | 'control';

export type EvaluateEvent =
  /** Trials are about to run. `cached` counts the further trials that were found in the cache. */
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

/** Everything needed to run a suite on a skill. */
export interface Evaluator {
  /** The skill's folder, or an instruction file. */
  skill: string;
  suite: Suite;
  /** Holds the cache of trials. */
  stateRoot: string;
  session: AgentSession;
  /** Whether the user agreed to run the suite's `command` and `pytest` judges. */
  allowCommands: boolean;
  /** Trials of each task on each side, before any are added. Default: 3, and fewer for an edit that shows no effect. */
  repeats?: number | undefined;
  /** The most trials that run at once. Default: 4. */
  parallel?: number | undefined;
  passK?: number | undefined;
  /** Scores every task, in place of the suite's own judges. */
  judge?: Judge | undefined;
  onEvent?: ((event: EvaluateEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export function repeatsOf({ repeats = DEFAULT_REPEATS, passK = 1 }: Pick<Evaluator, 'repeats' | 'passK'>): number {
  return Math.max(repeats, passK);
}

/** Ends an evaluation without a verdict. Code outside this folder never sees it, and gets a status instead. */
export class NoVerdict extends Error {
  constructor(
    readonly status: 'error' | 'budget_exhausted',
    message: string,
  ) {
    super(message);
  }
}

/**
 * Calls the agent for something other than the task itself. An answer that a killed process had received is reused. A failure
 * recorded earlier is not: the call is made again.
 */
export async function askForTrial<T>(
  session: AgentSession,
  call: SkillCall<T>,
): Promise<{ value: T } | { error: string }> {
  let launched = false;
  const prepare = async (): Promise<void> => {
    launched = true;
    await call.prepare?.();
  };
  let answer = await session.ask({ ...call, prepare });
  if (!answer.ok && !launched) answer = await session.ask({ ...call, again: true });
  if (answer.ok) return { value: answer.value };
  if (answer.kind === 'budget') throw new NoVerdict('budget_exhausted', answer.message);
  return { error: `${call.role}: ${answer.message}` };
}
