import type { PathRules } from '../../measure/sandbox/bubblewrap.js';
import { protecting, type SandboxSettings } from '../../measure/sandbox/sandbox.js';
import { isInside, realPath } from '../../system/files.js';
import type { Env } from '../../system/process.js';
import type { ProjectFolder } from '../backends/program.js';

/** What keeps an agent away from the user's files during one call. */
export interface Isolation extends PathRules {
  /** Whether a sandbox enforces the paths. */
  sandboxed: boolean;
  /** Folders that the user lets it write to, whatever the other rules say. */
  granted: readonly string[];
  /** Folders outside its own that it may read: those that its checkout links to, or a trial's copy of a skill. */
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

/** The same options, with the `readable` folders in sight in a sandbox, even below a hidden or a temporary folder. */
export function showingReadable({ isolate, ...options }: DriverOptions): DriverOptions {
  if (!isolate) return options;
  return {
    ...options,
    isolate(cwd) {
      const isolation = isolate(cwd);
      const { readable, writable, readOnly } = isolation;
      const closed = readable.filter((path) => !writable.some((open) => isInside(open, path)));
      return { ...isolation, readOnly: [...readOnly, ...closed] };
    },
  };
}

/** The folders that pawl's own read tools may enter. They run in no sandbox, so one that holds a hidden file is left out. */
export function openToReadTools(isolation: Isolation | undefined): string[] {
  const hidden = isolation?.hidden.map(realPath) ?? [];
  return isolation?.readable.filter((folder) => !hidden.some((path) => isInside(realPath(folder), path))) ?? [];
}

/** The command line that runs `argv` under the isolation's sandbox, if it has one. */
export function isolated(argv: string[], isolation: Isolation | undefined, cwd: string): string[] {
  return isolation?.sandboxed ? protecting(argv, isolation, isolation.granted, cwd) : argv;
}
