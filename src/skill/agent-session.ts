import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Agent } from '../agents/agent.js';
import { installedSkillPaths } from '../agents/backends/registry.js';
import { openAgentClient } from '../agents/calls/client.js';
import type { AgentClient, CallEvent, CallRequest, CallResult } from '../agents/calls/types.js';
import { createAgent } from '../agents/drivers/create.js';
import type { Isolation } from '../agents/drivers/isolation.js';
import type { Prices } from '../agents/prices.js';
import { sandboxFault } from '../measure/sandbox/sandbox.js';
import { readText, writeAtomic } from '../system/files.js';
import { killOrphans } from '../system/orphans.js';
import type { SkillRole } from './roles.js';
import { newId } from './state-root.js';

const CALL_TIMEOUT_MS = 600_000;
const LONGEST_PAUSE_MS = 600_000;

/** As `--agent` takes it, or an agent of your own. */
type GivenAgent = string | Agent;

export interface GivenAgents {
  agent: GivenAgent;
  /** Other agents for single roles. */
  roleAgents?: Partial<Record<SkillRole, GivenAgent>> | undefined;
}

/** What a call may reach besides its working folder. */
type Surroundings = Pick<Isolation, 'readable' | 'env'>;

export interface SkillCall<T> extends Omit<CallRequest<T>, 'agent'> {
  role: SkillRole;
  surroundings?: Surroundings | undefined;
}

/** The agents of one command, with the client that records and limits their calls. */
export interface AgentSession {
  /** The agent of a role, as it was given. */
  agentOf(role: SkillRole): GivenAgent;
  ask<T>(call: SkillCall<T>): Promise<CallResult<T>>;
  client: AgentClient;
  /** The run's folder. A restarted run uses the same one. */
  folder: string;
  /** Names the command. A run that resumes after a pause is a new one, since its model may have changed meanwhile. */
  command: string;
}

interface AgentSessionOptions extends GivenAgents {
  /** Calls are stored here, under `calls/`. All of them count against the caps, and a finished one is not repeated. */
  folder: string;
  maxCostUsd: number;
  maxCalls: number;
  prices?: Prices | undefined;
  onEvent: (event: CallEvent) => void;
  signal?: AbortSignal | undefined;
}

export function nameOf(agent: GivenAgent): string {
  return typeof agent === 'string' ? agent : agent.name;
}

/** What tells one choice of agents from another. */
export function agentsKey({ agent, roleAgents = {} }: GivenAgents): string {
  const others = Object.entries(roleAgents).map(([role, other]) => `${role}=${nameOf(other)}`);
  return [nameOf(agent), ...others.sort()].join('\n');
}

function commandIn(folder: string): string {
  const file = join(folder, 'command');
  const lastCall = statSync(join(folder, 'calls', 'ledger.jsonl'), { throwIfNoEntry: false })?.mtimeMs;
  if (lastCall !== undefined && Date.now() - lastCall > LONGEST_PAUSE_MS) writeAtomic(file, newId());
  return readText(file) ?? basename(folder);
}

/** Also kills the orphans of an earlier command that used the same folder. */
export async function openAgentSession(options: AgentSessionOptions): Promise<AgentSession> {
  const { agent, roleAgents = {}, folder, maxCostUsd, maxCalls, prices, onEvent, signal } = options;
  const pidDir = join(folder, 'processes');
  await killOrphans(pidDir);
  const command = commandIn(folder);
  const limits = { maxCostUsd, maxCalls, prices, timeoutMs: CALL_TIMEOUT_MS };
  const client = openAgentClient({ folder: join(folder, 'calls'), limits: () => limits, onEvent, signal });
  const agentOf = (role: SkillRole): GivenAgent => roleAgents[role] ?? agent;
  // A `command:` agent may itself be installed among the skills.
  const hidden = installedSkillPaths().filter((path) => existsSync(path) && !agentsKey(options).includes(path));
  const sandboxed = hidden.length > 0 && (await sandboxFault()) === undefined;
  const byFolder = new Map<string, Surroundings | undefined>();
  const isolate = (cwd: string): Isolation => {
    const { readable = [], env = {} } = byFolder.get(cwd) ?? {};
    return {
      sandboxed,
      hidden,
      writable: [cwd, ...readable],
      readOnly: [],
      granted: [],
      project: [],
      readable,
      env,
    };
  };
  const created = new Map<string, Promise<Agent>>();
  const create = (spec: string): Promise<Agent> => {
    const made = created.get(spec) ?? createAgent(spec, { pidDir, isolate });
    created.set(spec, made);
    return made;
  };
  return {
    folder,
    command,
    client,
    agentOf,
    async ask({ surroundings, ...call }) {
      const given = agentOf(call.role);
      byFolder.set(call.cwd, surroundings);
      try {
        return await client.ask({ ...call, agent: typeof given === 'string' ? await create(given) : given });
      } finally {
        byFolder.delete(call.cwd);
      }
    },
  };
}
