import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { messageOf, PawlError } from '../../system/errors.js';
import { isInside, readText } from '../../system/files.js';
import { expandHome } from '../../system/folders.js';
import { findProgram, type ProcessResult, runProcess, shell } from '../../system/process.js';
import { oneLine, shellQuote } from '../../system/text.js';
import type { Bench } from '../runner.js';
import { bubblewrapArguments, type Confinement, type PathRules, protectingArguments } from './bubblewrap.js';

export type SandboxSettings = Pick<Bench, 'sandbox' | 'sandbox_network' | 'writable_paths'>;

interface SandboxOptions {
  /** Relative `writable_paths` are ignored here. The calling code must resolve them and add them to `writable`. */
  settings: SandboxSettings;
  writable: readonly string[];
  /** Kept visible and unchanged, even inside a writable folder. */
  readOnly?: readonly string[];
  /** Their contents cannot be read. */
  hidden?: readonly string[];
  /** Unless they are writable anyway, writes to these last only while the command runs. With no overlay they are read-only. */
  overlaid?: readonly string[];
  cwd: string;
  /** Allows the network whatever the settings say. */
  network?: boolean | undefined;
}

/** The command line that runs `argv` in the sandbox; `argv` itself if that is off, or is `auto` and not available. */
export async function sandboxed(argv: readonly string[], options: SandboxOptions): Promise<string[]> {
  const { settings } = options;
  if (!(await usesSandbox(settings))) return [...argv];
  const rules = realRules(options, settings.writable_paths);
  return confine(argv, {
    ...rules,
    overlaid: await overlayable(options.overlaid, rules.writable),
    cwd: realpathSync(options.cwd),
    network: settings.sandbox_network || options.network === true,
    sockets: settings.sandbox_network,
  });
}

/** Those of `paths` that exist and are not `writable` anyway, or none if the sandbox cannot overlay them here. */
export async function overlayable(paths: readonly string[] = [], writable: readonly string[]): Promise<string[]> {
  const overlaid = realPaths(paths).filter((path) => !realPaths(writable).some((open) => isInside(open, path)));
  if (overlaid.length === 0 || process.platform === 'darwin') return [];
  return (await probeOnce(requireProgram(), overlaid)) === undefined ? overlaid : [];
}

/**
 * The command line that runs `argv` with only these paths protected. All else stays as it is for it, the network too.
 * Call it only where `usesSandbox`.
 */
export function protecting(
  argv: readonly string[],
  paths: PathRules,
  writablePaths: readonly string[],
  cwd: string,
): string[] {
  const rules = { ...realRules(paths, writablePaths), overlaid: realPaths(paths.overlaid) };
  // The shell gives a program that is missing its usual exit code, which the sandbox's own start would not.
  const started = ['/bin/sh', '-c', 'exec "$@"', 'sh', ...argv];
  if (process.platform !== 'darwin')
    return [requireProgram(), ...protectingArguments(rules, realpathSync(cwd)), '--', ...started];
  return [requireProgram(), '-p', ['(version 1) (allow default)', ...seatbeltRules(rules)].join('\n'), ...started];
}

/** Whether commands will be confined. Throws if they must be and cannot. */
export async function usesSandbox(
  { sandbox }: Pick<SandboxSettings, 'sandbox'>,
  setting = 'sandbox',
): Promise<boolean> {
  if (sandbox === 'off') return false;
  const fault = await sandboxFault();
  if (fault === undefined || sandbox === 'auto') return fault === undefined;
  throw new PawlError(
    `The setting ${setting} is "required", but ${fault} Or set ${setting} to "auto" to run without one.`,
  );
}

/** Makes the folders that the user granted. One of those is writable even if it is also listed as read-only. */
function realRules(rules: Partial<PathRules>, writablePaths: readonly string[]): PathRules {
  const granted = writablePaths.map(expandHome).filter((path) => isAbsolute(path));
  for (const path of granted) if (!existsSync(path)) mkdirSync(path, { recursive: true });
  return {
    writable: realPaths([...(rules.writable ?? []), ...granted]),
    readOnly: realPaths(rules.readOnly).filter((path) => !realPaths(granted).includes(path)),
    hidden: realPaths(rules.hidden),
  };
}

function realPaths(paths: readonly string[] = []): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
}

function sandboxProgram(): string | undefined {
  return findProgram(process.platform === 'darwin' ? 'sandbox-exec' : 'bwrap');
}

function requireProgram(): string {
  const program = sandboxProgram();
  if (program === undefined) throw new PawlError('The sandbox program is no longer on PATH. Install it again.');
  return program;
}

function confine(argv: readonly string[], confinement: Confinement): string[] {
  const program = requireProgram();
  if (process.platform === 'darwin') return [program, '-p', seatbeltProfile(confinement), ...argv];
  return [program, ...bubblewrapArguments(confinement), '--', ...argv];
}

/** For macOS. Of the rules that match, the last one counts. */
function seatbeltProfile(confinement: Confinement): string {
  const { writable, network } = confinement;
  const loopbackOnly = [
    '(deny network*)',
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    ...writable.map((path) => `(allow network* ${subpath(path)})`),
  ];
  const rules = seatbeltRules({ ...confinement, writable: ['/dev', ...writable] });
  return ['(version 1) (allow default) (deny file-write*)', ...rules, ...(network ? [] : loopbackOnly)].join('\n');
}

function seatbeltRules({ writable, readOnly, hidden }: PathRules): string[] {
  return [
    ...writable.map((path) => ({ path, rule: 'allow file-read-data file-write*' })),
    ...readOnly.map((path) => ({ path, rule: 'deny file-write*' })),
    ...hidden.map((path) => ({ path, rule: 'deny file-read-data file-write*' })),
  ]
    .sort((a, b) => a.path.length - b.path.length)
    .map(({ path, rule }) => `(${rule} ${subpath(path)})`);
}

function subpath(path: string): string {
  return `(subpath ${JSON.stringify(path)})`;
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
  return probeOnce(program, []);
}

export function noSandboxWarning(fault: string | undefined): string {
  return `Commands run without a sandbox, and so with all your rights: ${fault}`;
}

function probeOnce(program: string, overlaid: readonly string[]): Promise<string | undefined> {
  const key = [program, ...overlaid].join('\0');
  const probe = probes.get(key) ?? probeSandbox(program, overlaid);
  probes.set(key, probe);
  return probe;
}

async function probeSandbox(program: string, overlaid: readonly string[]): Promise<string | undefined> {
  const noAccess = { cwd: '/', writable: [], readOnly: [], hidden: [], overlaid, network: false, sockets: false };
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
  return `${program} cannot start here (${oneLine(reason)}). ${startRemedy(program, reason)}`;
}

/** Ubuntu 24.04 lets a program make a user namespace, and then denies it the first thing that it does there. */
function startRemedy(program: string, reason: string): string {
  const byAppArmor =
    /setting up uid map|Failed RTM_NEWADDR/.test(reason) &&
    readText('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')?.trim() === '1';
  if (!byAppArmor) return 'It needs user namespaces, which a container or AppArmor may have to allow.';
  const profile = `abi <abi/4.0>, profile bwrap "${realpathSync(program)}" flags=(unconfined) { userns, }`;
  const file = '/etc/apparmor.d/bwrap';
  return `AppArmor restricts user namespaces on this machine. Allow them for bubblewrap with \`echo ${shellQuote(profile)} | sudo tee ${file} && sudo apparmor_parser -r ${file}\`.`;
}
