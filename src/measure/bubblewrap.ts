import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../system/files.js';

/** What a command may reach. All paths are real and exist. */
export interface Confinement {
  cwd: string;
  writable: readonly string[];
  readOnly: readonly string[];
  hidden: readonly string[];
  network: boolean;
  /** Whether the machine's Unix sockets stay reachable. */
  sockets: boolean;
}

/** A path, and the arguments that mount something there. */
type Mount = [path: string, args: string[]];

/** Each mount adds to every start, so a folder with more entries than this is not mirrored. */
const MOST_MIRRORED = 100;

/** What programs, drivers and disks need from /run. The rest of it is mostly the sockets of daemons. */
const NEEDED_IN_RUN = /^(current-system|booted-system|opengl-driver.*|wrappers|media|mount|host|nvidia.*|udev)$/;

export function bubblewrapArguments(confinement: Confinement): string[] {
  const { cwd, writable, readOnly, hidden, network, sockets } = confinement;
  const mounts: Mount[] = [
    ...['/tmp', '/dev/shm'].filter((folder) => !writable.includes(folder)).flatMap((folder) => mirror(folder)),
    ...(sockets ? [] : coverSockets(writable)),
    ...writable.map((path): Mount => [path, ['--bind', path, path]]),
    ...readOnly.map((path): Mount => [path, ['--ro-bind', path, path]]),
    ...hidden.map(cover),
  ];
  // A mount hides earlier ones below it, so the outer ones go first. The sort is stable: at one path the last wins.
  mounts.sort(([a], [b]) => a.split('/').length - b.split('/').length);
  return [
    ...['--ro-bind', '/', '/', '--dev-bind', '/dev', '/dev', '--proc', '/proc'],
    ...mounts.flatMap(([, args]) => args),
    ...(network ? [] : ['--unshare-net']),
    ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--chdir', cwd],
  ];
}

function cover(path: string): Mount {
  return [path, attempt(() => statSync(path))?.isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path]];
}

/** Other users' folders are closed to us, and other programs' files come and go. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** A private, writable folder in place of `folder`, in which the files and folders of the real one can be read. */
function mirror(folder: string, wanted = /^/): Mount[] {
  if (!attempt(() => lstatSync(folder))?.isDirectory()) return [];
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true }))?.filter(({ name }) => wanted.test(name));
  if (entries === undefined || entries.length > MOST_MIRRORED) return [];
  const inside = entries.flatMap((entry): Mount[] => {
    const path = join(folder, entry.name);
    if (entry.isDirectory() || entry.isFile()) return [[path, ['--ro-bind-try', path, path]]];
    const target = entry.isSymbolicLink() ? attempt(() => readlinkSync(path)) : undefined;
    return target ? [[path, ['--symlink', target, path]]] : [];
  });
  return [[folder, ['--tmpfs', folder]], ...inside];
}

/** A read-only mount does not stop a connection to a socket, and a daemon behind one acts outside the sandbox. */
function coverSockets(writable: readonly string[]): Mount[] {
  const table = attempt(() => readFileSync('/proc/net/unix', 'utf8')) ?? '';
  const bound = new Set(table.match(/(?<= )\/.*$/gm));
  const elsewhere = [...bound]
    .flatMap((path) => attempt(() => (statSync(path).isSocket() ? realpathSync(path) : undefined)) ?? [])
    .filter((path) => !['/run', '/dev', ...writable].some((folder) => isInside(folder, path)));
  const resolver = existsSync('/etc/resolv.conf') ? realpathSync('/etc/resolv.conf') : '/';
  const names: Mount[] = isInside('/run', resolver) ? [[resolver, ['--ro-bind', resolver, resolver]]] : [];
  return [...mirror('/run', NEEDED_IN_RUN), ...names, ...[...new Set(elsewhere)].map(cover)];
}
