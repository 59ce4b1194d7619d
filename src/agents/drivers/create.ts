import type { SandboxSettings } from '../../measure/sandbox/sandbox.js';
import { UsageError } from '../../system/errors.js';
import type { Agent } from '../agent.js';
import { agentSpecFault, parseSpec } from '../backends/registry.js';
import { programAgent } from './program-agent.js';

interface AgentOptions {
  /** The pid folder, which lists the agent's processes while they run, for `killOrphans`. */
  pidDir?: string | undefined;
  /** Confines the shell of an API agent. Default: in a sandbox where there is one, with no network. */
  sandbox?: SandboxSettings | undefined;
}

/** The agent that a name such as `claude:sonnet` or `command:./agent` stands for. */
export async function createAgent(spec: string, options: AgentOptions = {}): Promise<Agent> {
  const fault = agentSpecFault(spec);
  if (fault) throw new UsageError(fault);
  const { backend, detail = '' } = parseSpec(spec);
  if (!backend) {
    throw new UsageError(`The agent ${spec} cannot answer a prompt. Choose one that runs a model or a command.`);
  }
  const { pidDir, sandbox = { sandbox: 'auto', sandbox_network: false, writable_paths: [] } } = options;
  if ('program' in backend) return programAgent(spec, backend, pidDir);
  const { apiAgent } = await import('./api-agent.js');
  return apiAgent(spec, () => backend.loadModel(detail), { pidDir, sandbox });
}
