import { join } from 'node:path';
import type { Agent } from '../../agents/agent.js';
import { agentMissing } from '../../agents/backends/registry.js';
import { createAgent } from '../../agents/drivers/create.js';
import type { DriverOptions } from '../../agents/drivers/isolation.js';
import { PawlError } from '../../system/errors.js';
import { modelAgents, type Role, type Settings } from '../config/settings.js';
import { pidDirOf, type Topic } from '../state/topic.js';
import { agentIsolation } from './agent-isolation.js';

/** Who plays a role for the entrant at a position. Undefined when the tuner runs alone. */
export type AgentForRole = ((role: Role, position: number) => Agent) | undefined;

/** A role with no agent of its own in `role_agents` uses that of the role most like it. */
const STAND_INS: Partial<Record<Role, Role>> = { entrant: 'executor', output_builder: 'benchmark_builder' };

/** What keeps the configured agents from being called, with the remedies. */
export function missingAgents(topic: Topic, settings: Settings): string[] {
  return modelAgents(settings).flatMap((spec) => agentMissing(spec, join(topic.repo.top, settings.subfolder)) ?? []);
}

export async function driverOptions(topic: Topic, settings: Settings): Promise<DriverOptions> {
  return { pidDir: pidDirOf(topic), sandbox: settings, isolate: await agentIsolation(topic, settings) };
}

/** `supplied` is the calling program's own agent. If given, it plays every role. */
export async function roleAgents(topic: Topic, settings: Settings, supplied: Agent | undefined): Promise<AgentForRole> {
  if (supplied) return () => supplied;
  if (settings.agent === 'tuner') return undefined;
  if (settings.agent === 'library') {
    throw new PawlError(
      `A program set this topic up with an agent of its own. Run it from that program, or set "agent" in ${topic.paths.settings_path}.`,
    );
  }
  const missing = missingAgents(topic, settings);
  if (missing.length > 0) throw new PawlError(missing.join('\n'));
  const options = await driverOptions(topic, settings);
  const main = await createAgent(settings.agent, options);
  const others = new Map<string, Agent>();
  for (const spec of Object.values(settings.role_agents).flat()) others.set(spec, await createAgent(spec, options));
  return (role, position) => {
    const specs = [settings.role_agents[role] ?? settings.role_agents[STAND_INS[role] ?? role] ?? []].flat();
    return others.get(specs[(position - 1) % specs.length] ?? '') ?? main;
  };
}
