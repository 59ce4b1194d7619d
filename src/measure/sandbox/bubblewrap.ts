import {
  type Dirent,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { isInside } from '../../system/files.js';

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

/** Each mount adds to every start, so a folder with more entries than this is mirrored by links. */
const MOST_MOUNTED = 100;
/** Each link takes three of the 9,000 arguments that bubblewrap accepts. */
const MOST_LINKED = 1000;

/** What programs, drivers and disks need from /run. The rest of it is mostly the sockets of daemons. */
const NEEDED_IN_RUN = /^(current-system|booted-system|opengl-driver.*|wrappers|media|mount|host|nvidia.*|udev)$/;

export function bubblewrapArguments(confinement: Confinement, temporary = ['/tmp', '/dev/shm']): string[] {
  const { cwd, writable, readOnly, hidden, network, sockets } = confinement;
  const closed = sockets ? [] : socketsOutside(writable);
  const places = [tmpdir(), homedir(), ...(process.env.PATH ?? '').split(':').filter((path) => path.startsWith('/'))];
  const reach = { inUse: [cwd, ...writable, ...readOnly, ...places], covered: [...closed, ...hidden], sockets };
  const mounts: Mount[] = [
    ...temporary.filter((folder) => !writable.includes(folder)).flatMap((folder) => privateTemp(folder, reach)),
    ...(sockets ? [] : privateRun()),
    ...closed.map((path) => cover(path)),
    ...writable.map((path): Mount => [path, ['--bind', path, path]]),
    ...readOnly.map((path): Mount => [path, ['--ro-bind', path, path]]),
    ...hidden.map((path) => cover(path)),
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

function cover(path: string, at = path): Mount {
  return [at, unlessUnreadable(() => statSync(path))?.isDirectory() ? ['--tmpfs', at] : ['--ro-bind', '/dev/null', at]];
}

/** Other users' folders are closed to us, and other programs' files come and go. */
function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function entriesOf(folder: string): Dirent[] | undefined {
  return unlessUnreadable(() =>
    lstatSync(folder).isDirectory() ? readdirSync(folder, { withFileTypes: true }) : undefined,
  );
}

/** A private, writable folder in place of `folder`, in which these entries of the real one can be read. */
function mirror(folder: string, entries: readonly Dirent[]): Mount[] {
  const inside = entries.flatMap((entry): Mount[] => {
    const path = join(folder, entry.name);
    if (!entry.isSymbolicLink()) return [[path, ['--ro-bind-try', path, path]]];
    const target = unlessUnreadable(() => readlinkSync(path));
    return target ? [[path, ['--symlink', target, path]]] : [];
  });
  return [[folder, ['--tmpfs', folder]], ...inside];
}

/**
 * Mirrors a temporary folder. In a crowded one only the entries that lead to a path `inUse` are mounted. The others are
 * links into one view of the real folder, in which what is `covered` is covered again.
 */
function privateTemp(
  folder: string,
  { inUse, covered, sockets }: { inUse: readonly string[]; covered: readonly string[]; sockets: boolean },
): Mount[] {
  const entries = entriesOf(folder)?.filter(
    (entry) => entry.isDirectory() || entry.isFile() || entry.isSymbolicLink() || (sockets && entry.isSocket()),
  );
  if (entries === undefined) return [];
  if (entries.length <= MOST_MOUNTED) return mirror(folder, entries);
  const view = join(folder, `.pawl-real-${process.pid}`);
  const within = (paths: readonly string[]): string[] =>
    paths.filter((path) => isInside(folder, path)).map((path) => relative(folder, path));
  const needed = new Set(within([...inUse, ...covered]).map((way) => way.split('/')[0]));
  const links = entries
    .filter(({ name }) => !needed.has(name))
    .slice(0, MOST_LINKED)
    .map(({ name }): Mount => [join(folder, name), ['--symlink', join(view, name), join(folder, name)]]);
  return [
    ...mirror(
      folder,
      entries.filter(({ name }) => needed.has(name)),
    ),
    [view, ['--ro-bind', folder, view]],
    ...links,
    ...within(covered).map((way) => cover(join(folder, way), join(view, way))),
  ];
}

/** A read-only mount does not stop a connection to a socket, and a daemon behind one acts outside the sandbox. */
function socketsOutside(writable: readonly string[]): string[] {
  const table = unlessUnreadable(() => readFileSync('/proc/net/unix', 'utf8')) ?? '';
  const bound = new Set(table.match(/(?<= )\/.*$/gm));
  const elsewhere = [...bound]
    .flatMap((path) => unlessUnreadable(() => (statSync(path).isSocket() ? realpathSync(path) : undefined)) ?? [])
    .filter((path) => !['/run', '/dev', ...writable].some((folder) => isInside(folder, path)));
  return [...new Set(elsewhere)];
}

function privateRun(): Mount[] {
  const entries = entriesOf('/run')?.filter((entry) => NEEDED_IN_RUN.test(entry.name) && !entry.isSocket());
  const resolver = existsSync('/etc/resolv.conf') ? realpathSync('/etc/resolv.conf') : '/';
  const names: Mount[] = isInside('/run', resolver) ? [[resolver, ['--ro-bind', resolver, resolver]]] : [];
  return [...(entries ? mirror('/run', entries) : []), ...names];
}
