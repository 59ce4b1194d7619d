import type { SandboxSettings } from '../measure/sandbox.js';
import { UsageError } from '../system/errors.js';
import type { Agent } from './agent.js';
import { PROGRAMS } from './programs/programs.js';
import { programAgent } from './programs/run.js';
import { agentSpecFault, parseSpec } from './spec.js';

export interface AgentOptions {
  /** A folder that lists the agent's processes while they run, for `endSurvivors`. */
  ledger?: string | undefined;
  /** Confines the shell of an API agent. Default: in a sandbox where there is one, with no network. */
  sandbox?: SandboxSettings | undefined;
}

/** The agent that a name such as `claude:sonnet` or `command:./agent` stands for. */
export async function createAgent(spec: string, options: AgentOptions = {}): Promise<Agent> {
  const fault = agentSpecFault(spec);
  if (fault) throw new UsageError(fault);
  if (spec === 'tuner' || spec === 'none') {
    throw new UsageError(`The agent ${spec} cannot answer a prompt. Choose one that runs a model or a command.`);
  }
  const { ledger, sandbox = { sandbox: 'auto', sandbox_network: false, writable_paths: [] } } = options;
  const program = PROGRAMS.get(parseSpec(spec).kind);
  if (program) return programAgent(spec, program, ledger);
  const { apiAgent } = await import('./api/api-agent.js');
  return apiAgent(spec, { ledger, sandbox });
}
