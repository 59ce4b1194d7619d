import { join } from 'node:path';
import type { Agent } from '../agents/agent.js';
import { openAgentClient } from '../agents/calls/client.js';
import type { AgentClient, CallEvent, CallRequest, CallResult } from '../agents/calls/types.js';
import { createAgent } from '../agents/drivers/create.js';
import type { Prices } from '../agents/prices.js';
import { killOrphans } from '../system/orphans.js';
import { withTempFolder } from '../system/temp-folder.js';

const CALL_TIMEOUT_MS = 600_000;

/** An agent, with the client that records and limits its calls. */
export interface AgentSession {
  agent: Agent;
  client: AgentClient;
  /** The run's folder. A restarted run uses the same one. */
  folder: string;
}

interface AgentSessionOptions {
  /** As `--agent` takes it, or an agent of your own. */
  agent: string | Agent;
  /** Calls are stored here, under `calls/`. All of them count against the caps, and a finished one is not repeated. */
  folder: string;
  maxCostUsd: number;
  maxCalls: number;
  prices?: Prices | undefined;
  onEvent: (event: CallEvent) => void;
  signal?: AbortSignal | undefined;
}

/** Also kills the orphans of an earlier command that used the same folder. */
export async function openAgentSession(options: AgentSessionOptions): Promise<AgentSession> {
  const { agent, folder, maxCostUsd, maxCalls, prices, onEvent, signal } = options;
  const pidDir = join(folder, 'processes');
  await killOrphans(pidDir);
  const limits = { maxCostUsd, maxCalls, prices, timeoutMs: CALL_TIMEOUT_MS };
  return {
    folder,
    agent: typeof agent === 'string' ? await createAgent(agent, { pidDir }) : agent,
    client: openAgentClient({ folder: join(folder, 'calls'), limits: () => limits, onEvent, signal }),
  };
}

/** Calls the agent in a read-only role. It starts in an empty folder, away from the suite and the state root. */
export async function askReadOnly<T>(
  { agent, client }: AgentSession,
  call: Omit<CallRequest<T>, 'agent' | 'cwd' | 'canEdit'>,
): Promise<CallResult<T>> {
  return withTempFolder('pawl-ask-', (cwd) => client.ask({ ...call, agent, cwd, canEdit: false }));
}
