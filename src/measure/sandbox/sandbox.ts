import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { messageOf, PawlError } from '../../system/errors.js';
import { expandHome } from '../../system/folders.js';
import { findProgram, type ProcessResult, runProcess, shell } from '../../system/process.js';
import { oneLine } from '../../system/text.js';
import type { Bench } from '../runner.js';
import { bubblewrapArguments, type Confinement } from './bubblewrap.js';

export type SandboxSettings = Pick<Bench, 'sandbox' | 'sandbox_network' | 'writable_paths'>;

interface SandboxOptions {
  /** Relative `writable_paths` are ignored here. The calling code must resolve them and add them to `writable`. */
  settings: SandboxSettings;
  writable: readonly string[];
  /** Kept visible and unchanged, even inside a writable folder. */
  readOnly?: readonly string[] | undefined;
  /** Their contents cannot be read. */
  hidden?: readonly string[] | undefined;
  cwd: string;
  /** Allows the network whatever the settings say. */
  network?: boolean | undefined;
}

/** The command line that runs `argv` in the sandbox; `argv` itself if that is off, or is `auto` and not available. */
export async function sandboxed(argv: readonly string[], options: SandboxOptions): Promise<string[]> {
  const { settings } = options;
  if (!(await usesSandbox(settings))) return [...argv];
  const granted = settings.writable_paths.map(expandHome).filter((path) => isAbsolute(path));
  for (const path of granted) if (!existsSync(path)) mkdirSync(path, { recursive: true });
  return confine(argv, {
    cwd: realpathSync(options.cwd),
    writable: realPaths([...options.writable, ...granted]),
    readOnly: realPaths(options.readOnly).filter((path) => !realPaths(granted).includes(path)),
    hidden: realPaths(options.hidden),
    network: settings.sandbox_network || options.network === true,
    sockets: settings.sandbox_network,
  });
}

/** Whether commands will be confined. Throws if they must be and cannot. */
export async function usesSandbox({ sandbox }: SandboxSettings): Promise<boolean> {
  if (sandbox === 'off') return false;
  const fault = await sandboxFault();
  if (fault === undefined || sandbox === 'auto') return fault === undefined;
  throw new PawlError(`The setting sandbox is "required", but ${fault} Or set sandbox to "auto" to run without one.`);
}

function realPaths(paths: readonly string[] = []): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
}

function sandboxProgram(): string | undefined {
  return findProgram(process.platform === 'darwin' ? 'sandbox-exec' : 'bwrap');
}

function confine(argv: readonly string[], confinement: Confinement): string[] {
  const program = sandboxProgram();
  if (program === undefined) throw new PawlError('The sandbox program is no longer on PATH. Install it again.');
  if (process.platform === 'darwin') return [program, '-p', seatbeltProfile(confinement), ...argv];
  return [program, ...bubblewrapArguments(confinement), '--', ...argv];
}

/** For macOS. Of the rules that match, the last one counts. */
function seatbeltProfile({ writable, readOnly, hidden, network }: Confinement): string {
  const below = (path: string): string => `(subpath ${JSON.stringify(path)})`;
  const writes = [
    ...['/dev', ...writable].map((path) => ({ path, rule: 'allow' })),
    ...readOnly.map((path) => ({ path, rule: 'deny' })),
  ].sort((a, b) => a.path.length - b.path.length);
  const loopbackOnly = [
    '(deny network*)',
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    ...writable.map((path) => `(allow network* ${below(path)})`),
  ];
  return [
    '(version 1) (allow default) (deny file-write*)',
    ...writes.map(({ path, rule }) => `(${rule} file-write* ${below(path)})`),
    ...hidden.map((path) => `(deny file-read* file-write* ${below(path)})`),
    ...(network ? [] : loopbackOnly),
  ].join('\n');
}

/** Whether it was the sandbox that failed, before the command could start. */
export function sandboxFailed({ code, stdout, stderr }: ProcessResult): boolean {
  return code !== 0 && stdout.length === 0 && /^(bwrap|sandbox-exec): /.test(stderr.toString('utf8', 0, 20));
}

const probes = new Map<string, Promise<string | undefined>>();

/** Why no sandbox works here, with the remedy, or undefined if one does. It is tried once. */
export async function sandboxFault(): Promise<string | undefined> {
  const program = sandboxProgram();
  if (program === undefined) {
    return process.platform === 'darwin'
      ? 'sandbox-exec is not on PATH. Add /usr/bin to PATH.'
      : 'bubblewrap (bwrap) is not on PATH. Install it, for example with `apt-get install bubblewrap`.';
  }
  const probe = probes.get(program) ?? probeSandbox(program);
  probes.set(program, probe);
  return probe;
}

async function probeSandbox(program: string): Promise<string | undefined> {
  const noAccess = { cwd: '/', writable: [], readOnly: [], hidden: [], network: false, sockets: false };
  let reason = '';
  // A start fails if a file in /tmp is deleted while the mounts are made. That alone must not disable the sandbox.
  for (let tries = 0; tries < 3; tries++) {
    try {
      const result = await runProcess({ argv: confine(shell(':'), noAccess), cwd: '/', timeoutMs: 20_000 });
      if (result.code === 0) return undefined;
      reason = result.stderr.toString() || result.ending;
    } catch (error) {
      reason = messageOf(error);
    }
  }
  return `${program} cannot start here (${oneLine(reason)}). It needs user namespaces, which a container or AppArmor may have to allow.`;
}
