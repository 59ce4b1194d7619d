import type { CallEvent } from '../../agents/calls/types.js';
import { AgentUnavailable } from '../../agents/calls/unavailable.js';
import { describePause, describeSpending } from '../../report/format.js';
import { type AgentSession, agentsKey, openAgentSession } from '../../skill/agent-session.js';
import { withResumableRun } from '../../skill/improve/resume.js';
import { runFolder } from '../../skill/state-root.js';
import { PawlError } from '../../system/errors.js';
import { interruptible } from '../terminal/interrupt.js';
import { note } from '../terminal/output.js';
import type { AgentFlags } from './agent-flags.js';

/**
 * Runs `work` with the agent, which `approveSpending` has checked. After an interruption, a limit or a failed log-in, a
 * command with the same `inputs` resumes the run, and so reuses the replies that were paid for.
 */
export async function withAgentRun<T>(
  flags: AgentFlags,
  { stateRoot, inputs }: { stateRoot: string; inputs: [command: string, ...unknown[]] },
  work: (session: AgentSession, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { agent, roleAgent: roleAgents, maxCost: maxCostUsd, maxCalls, prices } = flags;
  const [command, ...rest] = inputs;
  const result = await interruptible((signal) => {
    const shared = { onEvent: noteCallEvent, signal };
    return withResumableRun(
      stateRoot,
      [command, agentsKey({ agent, roleAgents }), ...rest],
      shared,
      async (runId, resumed) => {
        const folder = runFolder(stateRoot, runId);
        const session = await openAgentSession({ agent, roleAgents, folder, maxCostUsd, maxCalls, prices, ...shared });
        if (resumed) note('Carrying on with the interrupted run.');
        try {
          return await work(session, signal);
        } catch (error) {
          // Any other failure ends the run, or the next command would get the same replies again.
          if (error instanceof PawlError && !(error instanceof AgentUnavailable) && !signal.aborted) return error;
          throw error;
        } finally {
          note(describeSpending(session.client.spending()));
        }
      },
    );
  });
  if (result instanceof PawlError) throw result;
  return result;
}

/** Prints the call events that the user needs to see: pauses and warnings. */
export function noteCallEvent(event: CallEvent): void {
  if (event.type === 'rate_limited') note(describePause(event));
  if (event.type === 'warning') note(`warning: ${event.message}`);
}
