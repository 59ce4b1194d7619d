import type { Bench } from '../measure/runner.js';
import { UsageError } from '../system/errors.js';
import type { Agent } from './agent.js';
import { PROGRAMS } from './programs/programs.js';
import { programAgent } from './programs/run.js';
import { agentSpecFault, parseSpec } from './spec.js';

export interface AgentOptions {
  /** A folder that lists the agent's processes while they run, for `endSurvivors`. */
  ledger?: string | undefined;
  /** Confines the shell of an API agent. */
  sandbox?: Pick<Bench, 'sandbox' | 'sandbox_network' | 'writable_paths'> | undefined;
}

/** The agent that a name such as `claude:sonnet` or `command:./agent` stands for. */
export async function createAgent(spec: string, options: AgentOptions = {}): Promise<Agent> {
  const fault = agentSpecFault(spec);
  if (fault) throw new UsageError(fault);
  const program = PROGRAMS.get(parseSpec(spec).kind);
  if (program) return programAgent(spec, program, options.ledger);
  throw new UsageError(`The agent ${spec} cannot answer a prompt. Choose one that runs a model or a command.`);
}
