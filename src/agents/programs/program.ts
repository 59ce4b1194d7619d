import type { Env } from '../../system/process.js';
import { tail } from '../../system/text.js';
import type { AgentFailure, AgentReply, AgentRequest } from '../agent.js';

/** What a program left behind when it exited. */
export interface Output {
  stdout: string;
  stderr: string;
  code: number;
}

export interface Invocation {
  argv: string[];
  stdin: string;
  /** Added to pawl's environment. */
  env?: Env;
}

/** A back end that is a program: its arguments and its parser. Spawning is shared. */
export interface Program {
  /** `detail` is what follows the colon in the agent's name. `scratch` is a private folder for this call's files. */
  invoke(request: AgentRequest, detail: string | undefined, scratch: string): Invocation;
  /** Depends on nothing else, since a later process may be the one that reads the output. */
  read(output: Output, schema: AgentRequest['schema']): AgentReply;
}

/** The failure of a program that exited without an answer. */
export function crash({ code, stdout, stderr }: Output): AgentFailure {
  const said = tail(stderr) || tail(stdout);
  const message = `It exited with code ${code} and no answer${said ? `:\n${said}` : '.'}`;
  // The shell's codes for a program that cannot be executed, and for one that is not there.
  return { kind: code === 126 || code === 127 ? 'missing' : 'other', message };
}
