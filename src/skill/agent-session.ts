import { join } from 'node:path';
import type { Agent } from '../agents/agent.js';
import { openAgentClient } from '../agents/calls/client.js';
import type { AgentClient, CallEvent, CallRequest, CallResult } from '../agents/calls/types.js';
import { createAgent } from '../agents/drivers/create.js';
import { killOrphans } from '../system/orphans.js';
import { withTempFolder } from '../system/temp-folder.js';

const CALL_TIMEOUT_MS = 600_000;

/** An agent, and the only way to call it. */
export interface AgentSession {
  agent: Agent;
  client: AgentClient;
  /** The run's own, which a restart of the run finds again. */
  folder: string;
}

export interface AgentSessionOptions {
  /** As `--agent` takes it, or an agent of your own. */
  agent: string | Agent;
  /** Holds the calls, under `calls/`. The limits count all that it has seen, and a finished call is not made again. */
  folder: string;
  maxCostUsd: number;
  maxCalls: number;
  onEvent: (event: CallEvent) => void;
  signal?: AbortSignal | undefined;
}

/** Also ends the agents that a killed command with the same folder left running. */
export async function openAgentSession({
  agent,
  folder,
  maxCostUsd,
  maxCalls,
  onEvent,
  signal,
}: AgentSessionOptions): Promise<AgentSession> {
  const pidDir = join(folder, 'processes');
  await killOrphans(pidDir);
  const limits = { maxCostUsd, maxCalls, timeoutMs: CALL_TIMEOUT_MS };
  return {
    folder,
    agent: typeof agent === 'string' ? await createAgent(agent, { pidDir }) : agent,
    client: openAgentClient({ folder: join(folder, 'calls'), limits: () => limits, onEvent, signal }),
  };
}

/** Asks a role that only reads. It starts in an empty folder, away from the suite and the state root. */
export async function askReadOnly<T>(
  { agent, client }: AgentSession,
  call: Omit<CallRequest<T>, 'agent' | 'cwd' | 'canEdit'>,
): Promise<CallResult<T>> {
  return withTempFolder('pawl-ask-', (cwd) => client.ask({ ...call, agent, cwd, canEdit: false }));
}
