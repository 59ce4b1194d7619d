import { join } from 'node:path';
import type { Agent } from '../agents/agent.js';
import { openCaller } from '../agents/caller.js';
import type { CallEvent, Caller } from '../agents/calls.js';
import { createAgent } from '../agents/create.js';
import { endSurvivors } from '../system/survivors.js';

const CALL_TIMEOUT_MS = 600_000;

/** An agent, and the only way to call it. */
export interface Model {
  agent: Agent;
  caller: Caller;
  /** The run's own, which a restart of the run finds again. */
  folder: string;
}

export interface ModelOptions {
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
export async function openModel({
  agent,
  folder,
  maxCostUsd,
  maxCalls,
  onEvent,
  signal,
}: ModelOptions): Promise<Model> {
  const ledger = join(folder, 'processes');
  await endSurvivors(ledger);
  const limits = { maxCostUsd, maxCalls, timeoutMs: CALL_TIMEOUT_MS };
  return {
    folder,
    agent: typeof agent === 'string' ? await createAgent(agent, { ledger }) : agent,
    caller: openCaller({ folder: join(folder, 'calls'), limits: () => limits, onEvent, signal }),
  };
}
