import { UsageError } from '../../system/errors.js';
import type { Agent } from '../agent.js';
import { agentSpecFault, parseSpec } from '../backends/registry.js';
import { type DriverOptions, showingReadable } from './isolation.js';
import { programAgent } from './program-agent.js';

/** The agent that a name such as `claude:sonnet` or `command:./agent` stands for. */
export async function createAgent(spec: string, options: DriverOptions = {}): Promise<Agent> {
  const fault = agentSpecFault(spec);
  if (fault) throw new UsageError(fault);
  const { backend, detail = '' } = parseSpec(spec);
  if (!backend) {
    throw new UsageError(`The agent ${spec} cannot answer a prompt. Choose one that runs a model or a command.`);
  }

  if ('program' in backend) return programAgent(spec, backend, showingReadable(options));
  const { apiAgent } = await import('./api-agent.js');
  return apiAgent(spec, () => backend.loadModel(detail), showingReadable(options));
}
