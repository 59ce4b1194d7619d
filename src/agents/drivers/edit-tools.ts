import { join } from 'node:path';
import { type ToolSet, tool } from 'ai';
import * as z from 'zod';
import { type SandboxSettings, sandboxed, usesSandbox } from '../../measure/sandbox/sandbox.js';
import { maskSecrets, untrustedEnv } from '../../system/environment.js';
import { writeAtomic } from '../../system/files.js';
import { runProcess, shell } from '../../system/process.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { type DriverOptions, isolated } from './isolation.js';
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

/** `temp` is its TMPDIR, since the user's own may be read-only in the sandbox. */
async function runShell(
  { root, temp }: { root: string; temp: string },
  command: string,
  options: DriverOptions,
  signal?: AbortSignal,
): Promise<string> {
  const { sandbox: settings = DEFAULT_SANDBOX } = options;
  const isolation = options.isolate?.(root);
  // The benchmark's sandbox is the stricter one, so the shell gets that where it is on.
  const paths = isolation ?? { writable: [root], readOnly: [join(root, '.git')] };
  const argv = (await usesSandbox(settings))
    ? await sandboxed(shell(command), {
        ...paths,
        writable: [...paths.writable, temp],
        settings: { ...settings, writable_paths: [...(isolation?.granted ?? settings.writable_paths)] },
        cwd: root,
      })
    : isolated(shell(command), isolation, root);
  const { ending, code, stdout, stderr } = await runProcess({
    argv,
    cwd: root,
    env: untrustedEnv({ ...process.env, ...isolation?.env, TMPDIR: temp }),
    timeoutMs: SHELL_TIMEOUT_S * 1000,
    keepBytes: MAX_TOOL_OUTPUT / 2,
    pidDir: options.pidDir,
    signal,
  });
  return maskSecrets(`${stdout}${stderr}\n[${ending === 'exited' ? `exit code ${code}` : ending}]`);
}

/** The extra tools of a role with a shell. `root` is a real path. */
export function editTools(root: string, options: DriverOptions): ToolSet {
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
        withTempFolder('pawl-shell-', (temp) => runShell({ root, temp }, command, options, abortSignal)),
    }),
  };
}
