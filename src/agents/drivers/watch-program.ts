// Follows a running program, and ends it when it reaches the cap, or only waits for its provider.
import { setTimeout as sleep } from 'node:timers/promises';
import { type AgentFailure, type AgentRequest, STOPPED_AT_CAP } from '../agent.js';
import type { Program, Progress } from '../backends/program.js';
import { readStreams } from './captured-output.js';

const LOOK_MS = 1000;
/** How many looks in a row may find it waiting. Ending it loses its conversation, so one that has worked gets longer. */
const PATIENCE = { idle: 10, working: 90 };

export interface ProgramWatch {
  /** For `runProcess`. */
  monitor(printed: unknown, ended: AbortSignal): Promise<boolean>;
  /** What it had shown when it ended without an answer, and why it was ended if this watch did that. */
  last(): Progress & { endedFor?: AgentFailure | undefined };
}

export function watchProgram({ progress }: Program, spool: string, { reportUsage }: AgentRequest): ProgramWatch {
  const look = (): Progress => progress?.(readStreams(spool)) ?? {};
  let endedFor: AgentFailure | undefined;
  return {
    async monitor(_printed, ended) {
      for (let waits = 0; progress && !endedFor; ) {
        if (!(await sleep(LOOK_MS, true, { signal: ended }).catch(() => false))) return false;
        const { usage = {}, waitingOut } = look();
        waits = waitingOut ? waits + 1 : 0;
        const hasWorked = usage.incomplete || usage.input_tokens !== undefined;
        if (waits > (hasWorked && waitingOut?.kind !== 'no_credit' ? PATIENCE.working : PATIENCE.idle))
          endedFor = waitingOut;
        else if (usage.input_tokens !== undefined && reportUsage && reportUsage(usage) <= 0) endedFor = STOPPED_AT_CAP;
      }
      return endedFor !== undefined;
    },
    last: () => ({ ...look(), endedFor }),
  };
}
