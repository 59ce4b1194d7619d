import { join } from 'node:path';
import { type ToolSet, tool } from 'ai';
import * as z from 'zod';
import { type SandboxSettings, sandboxed, usesSandbox } from '../../measure/sandbox/sandbox.js';
import { cachesThatRunsWrite, sandboxedToolEnv } from '../../measure/sandbox/tool-caches.js';
import { copyBuildCache } from '../../measure/sandbox/warm-cache.js';
import { maskSecrets, untrustedEnv } from '../../system/environment.js';
import { writeAtomic } from '../../system/files.js';
import { type Env, runProcess, shell } from '../../system/process.js';
import { removeTree } from '../../system/remove.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { type DriverOptions, type Isolation, isolated } from './isolation.js';
import { MAX_TOOL_OUTPUT, pathField, readTextFile } from './read-tools.js';
import { confine } from './tool-paths.js';

const SHELL_TIMEOUT_S = 300;
const DEFAULT_SANDBOX: SandboxSettings = { sandbox: 'auto', sandbox_network: false, writable_paths: [] };

function replaceOnce(text: string, old: string, replacement: string): string {
  const parts = text.split(old);
  if (parts.length === 2) return parts.join(replacement);
  // Models write line feeds, whatever the file has.
  const crlf = (part: string): string => part.replace(/\r?\n/g, '\r\n');
  if (parts.length === 1 && crlf(old) !== old) return replaceOnce(text, crlf(old), crlf(replacement));
  throw new Error(`old_text occurs ${parts.length - 1} times in the file, and must occur exactly once.`);
}

interface ShellPlace {
  root: string;
  /** Its TMPDIR, since the user's own may be read-only in the sandbox. */
  temp: string;
  /** Readies the folder for tools' caches, and returns it. Undefined if there is none that outlasts the command. */
  scratch: () => Promise<string | undefined>;
}

/** The benchmark's sandbox is the stricter one, so the shell gets that where it is on. */
async function confined(
  command: string,
  { root, temp, scratch }: ShellPlace,
  { sandbox: settings = DEFAULT_SANDBOX, isolate }: DriverOptions,
): Promise<{ argv: string[]; env: Env }> {
  const isolation = isolate?.(root);
  if (!(await usesSandbox(settings)))
    return { argv: isolated(shell(command), isolation, root), env: { ...isolation?.env } };
  const paths = isolation ?? { writable: [root], readOnly: [join(root, '.git')] };
  const granted = isolation?.granted ?? settings.writable_paths;
  const caches = (await scratch()) ?? temp;
  const argv = await sandboxed(shell(command), {
    ...paths,
    writable: [...paths.writable, temp, caches],
    overlaid: cachesThatRunsWrite(),
    settings: { ...settings, writable_paths: [...granted] },
    cwd: root,
  });
  return {
    argv,
    env: { ...isolation?.env, ...sandboxedToolEnv(caches, { granted, network: settings.sandbox_network }) },
  };
}

/** A call's caches start afresh, so nothing that an earlier agent left in them reaches it. */
async function freshScratch(caches: Isolation['caches']): Promise<string | undefined> {
  if (!caches) return undefined;
  removeTree(caches.scratch);
  await copyBuildCache(caches.warm, caches.scratch);
  return caches.scratch;
}

async function runShell(
  place: ShellPlace,
  command: string,
  options: DriverOptions,
  signal?: AbortSignal,
): Promise<string> {
  const { argv, env } = await confined(command, place, options);
  const { ending, code, stdout, stderr } = await runProcess({
    argv,
    cwd: place.root,
    env: untrustedEnv({ ...process.env, ...env, TMPDIR: place.temp }),
    timeoutMs: SHELL_TIMEOUT_S * 1000,
    keepBytes: MAX_TOOL_OUTPUT / 2,
    pidDir: options.pidDir,
    signal,
  });
  return maskSecrets(`${stdout}${stderr}\n[${ending === 'exited' ? `exit code ${code}` : ending}]`);
}

/** The extra tools of a role with a shell. `root` is a real path. */
export function editTools(root: string, options: DriverOptions): ToolSet {
  let started: Promise<string | undefined> | undefined;
  const scratch: ShellPlace['scratch'] = () => (started ??= freshScratch(options.isolate?.(root).caches));
  return {
    edit: tool({
      description: 'Replaces a piece of a file. old_text must occur exactly once in it.',
      inputSchema: z.object({ path: pathField, old_text: z.string().min(1), new_text: z.string() }),
      execute: ({ path, old_text, new_text }) => {
        const file = confine(root, path);
        writeAtomic(file, replaceOnce(readTextFile(file), old_text, new_text));
        return 'Edited.';
      },
    }),
    write: tool({
      description: 'Creates a file and its folder, or replaces a whole file.',
      inputSchema: z.object({ path: pathField, content: z.string() }),
      execute: ({ path, content }) => {
        writeAtomic(confine(root, path), content);
        return 'Written.';
      },
    }),
    shell: tool({
      description: `Runs a shell command in the working folder, for at most ${SHELL_TIMEOUT_S} seconds. Gives the end of its output.`,
      inputSchema: z.object({ command: z.string() }),
      execute: ({ command }, { abortSignal }) =>
        withTempFolder('pawl-shell-', (temp) => runShell({ root, temp, scratch }, command, options, abortSignal)),
    }),
  };
}
