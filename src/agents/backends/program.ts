import type { z } from 'zod';
import { tryParseJson } from '../../system/json.js';
import type { Env } from '../../system/process.js';
import { oneLine, tail } from '../../system/text.js';
import type { AgentFailure, AgentReply, AgentRequest, ToolStep, Usage } from '../agent.js';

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
  /** A folder in `scratch` that the program writes to. */
  home?: string | undefined;
}

/** A folder of the project: in the user's checkout, and in the agent's own. */
export interface ProjectFolder {
  user: string;
  own: string;
}

/** What a program is started with, besides the request. */
export interface Workplace {
  /** What follows the colon in the agent's name. */
  detail: string | undefined;
  /** A private folder for this call's files. */
  scratch: string;
  /** The folders besides `cwd` that a role with a shell may write to. */
  writable: readonly string[];
  /** The folders outside `cwd` that it may read. */
  readable: readonly string[];
  /** The repository's top, then `cwd` if that is below it. Empty outside the repo loop. */
  project: readonly ProjectFolder[];
  /** The variables that pawl sets for its commands. */
  env: Env;
}

/** What a program that is still running has shown so far. */
export interface Progress {
  usage?: Usage | undefined;
  /** The provider's fault that it is waiting out by itself, if that is the last thing that happened. */
  waitingOut?: AgentFailure | undefined;
}

/** A back end that is a program: its arguments and its parser. Spawning is shared. */
export interface Program {
  invoke(request: AgentRequest, workplace: Workplace): Invocation;
  /** For one that runs commands in a sandbox of its own: a command that tries that sandbox, and calls no model. */
  sandboxProbe?: readonly string[];
  /** Must need nothing from `invoke`, since a later pawl process may be the one that reads the output. */
  read(output: ProgramOutput, schema: AgentRequest['schema']): AgentReply;
  /** The tool calls in its output, which may end anywhere. Undefined if that cannot tell whether there were any. */
  steps?(stdout: string): ToolStep[] | undefined;
  /** For one that does not stop by itself at the spending cap, or when its provider fails. */
  progress?(output: Omit<ProgramOutput, 'code'>): Progress;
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

/** The failure of a program whose own sandbox cannot start, if that is what a command of its printed. */
export function ownSandboxFailure(printed: string): AgentFailure | undefined {
  const said = /^bwrap: .*/m.exec(printed)?.[0];
  const message = `Its own sandbox cannot start, so it can run no command: ${oneLine(said ?? '')}\nAllow user namespaces on this machine.`;
  return said ? { kind: 'missing', message } : undefined;
}

/** The first lines of a command's output that look like a sandbox's refusal. */
export function refusalsIn(printed: string): string[] {
  const refusal = /\b(EPERM|EROFS|EACCES)\b|Operation not permitted|Read-only file system|Permission denied|^bwrap: /i;
  return printed
    .split('\n')
    .filter((line) => refusal.test(line))
    .slice(0, 3)
    .map((line) => oneLine(line));
}
