import type { CallRequest } from '../../agents/calls/types.js';
import type { AgentSession } from '../agent-session.js';
import type { Suite } from '../suite/suite.js';
import type { Judge } from './judge.js';

/** Asks for a trial that the cache does not have. An answer that a killed process got is used; a failure from before is not. */
export async function askForTrial<T>(
  { agent, client }: AgentSession,
  call: Omit<CallRequest<T>, 'agent'>,
): Promise<{ value: T } | { error: string }> {
  let launched = false;
  const prepare = async (): Promise<void> => {
    launched = true;
    await call.prepare?.();
  };
  let answer = await client.ask({ ...call, agent, prepare });
  if (!answer.ok && !launched) answer = await client.ask({ ...call, agent, again: true });
  if (answer.ok) return { value: answer.value };
  if (answer.kind === 'budget') throw new NoVerdict('budget_exhausted', answer.message);
  return { error: `${call.role}: ${answer.message}` };
}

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
  session: AgentSession;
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
