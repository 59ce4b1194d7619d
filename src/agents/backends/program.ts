import type { z } from 'zod';
import { tryParseJson } from '../../system/json.js';
import type { Env } from '../../system/process.js';
import { tail } from '../../system/text.js';
import type { AgentFailure, AgentReply, AgentRequest } from '../agent.js';

/** What a program left behind when it exited. */
export interface ProgramOutput {
  stdout: string;
  stderr: string;
  code: number;
}

interface Invocation {
  argv: string[];
  stdin: string;
  /** Added to pawl's environment. */
  env?: Env;
}

/** A back end that is a program: its arguments and its parser. Spawning is shared. */
export interface Program {
  /**
   * `detail` is what follows the colon in the agent's name. `scratch` is a private folder for this call's files.
   * `writable` lists the folders besides `cwd` that a role with a shell may write to.
   */
  invoke(request: AgentRequest, detail: string | undefined, scratch: string, writable: readonly string[]): Invocation;
  /** Whether it runs its commands in a sandbox of its own. */
  hasOwnSandbox?: boolean;
  /** Must use only its arguments, since a later pawl process may be the one that reads the output. */
  read(output: ProgramOutput, schema: AgentRequest['schema']): AgentReply;
}

/** The failure of a program that exited without an answer. */
export function crash({ code, stdout, stderr }: ProgramOutput): AgentFailure {
  const said = tail(stderr) || tail(stdout);
  const message = `It exited with code ${code} and no answer${said ? `:\n${said}` : '.'}`;
  // The shell's codes for a program that cannot be executed, and for one that is not there.
  return { kind: code === 126 || code === 127 ? 'missing' : 'other', message };
}

/** The lines of a JSON Lines stream that fit `schema`. Programs add new kinds of line with every release. */
export function linesOf<T>(text: string, schema: z.ZodType<T>): T[] {
  return text.split('\n').flatMap((line) => {
    const result = line.startsWith('{') ? schema.safeParse(tryParseJson(line)) : undefined;
    return result?.success ? [result.data] : [];
  });
}

export function modelFlag(model: string | undefined): string[] {
  return model === undefined ? [] : ['--model', model];
}
