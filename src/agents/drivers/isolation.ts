import type { PathRules } from '../../measure/sandbox/bubblewrap.js';
import { protecting, type SandboxSettings } from '../../measure/sandbox/sandbox.js';
import type { Env } from '../../system/process.js';
import type { ProjectFolder } from '../backends/program.js';

/** What keeps an agent away from the user's files during one call. */
export interface Isolation extends PathRules {
  /** Whether a sandbox enforces the paths. */
  sandboxed: boolean;
  /** Folders that the user lets it write to, whatever the other rules say. */
  granted: readonly string[];
  /** The user's folders that its checkout may hold links to. */
  readable: readonly string[];
  /** Where the user's settings for the project are. */
  project: readonly ProjectFolder[];
  /** Changes to its environment. They apply with or without a sandbox. */
  env: Env;
  /** For a shell that cannot write the home folder: where its tools keep their caches, and the warm cache to start from. */
  caches?: { scratch: string; warm: string };
}

export interface DriverOptions {
  /** The pid folder, which lists the agent's processes while they run, for `killOrphans`. */
  pidDir?: string | undefined;
  /** Confines the shell of an API agent. Default: in a sandbox where there is one, with no network. */
  sandbox?: SandboxSettings | undefined;
  /** The isolation of a call that works in `cwd`. Default: none. */
  isolate?: ((cwd: string) => Isolation) | undefined;
}

/** The command line that runs `argv` under the isolation's sandbox, if it has one. */
export function isolated(argv: string[], isolation: Isolation | undefined, cwd: string): string[] {
  return isolation?.sandboxed ? protecting(argv, isolation, isolation.granted, cwd) : argv;
}
