import { type Dirent, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { isInside } from '../../system/files.js';

/** Of two rules for one file, the one for the longer path counts. */
export interface PathRules {
  writable: readonly string[];
  readOnly: readonly string[];
  /** Their contents cannot be read. */
  hidden: readonly string[];
  /** Folders that it can write, but whose changes only it sees. They are lost when it ends. */
  overlaid?: readonly string[];
}

/** What a command may reach. All paths are real and exist. */
export interface Confinement extends PathRules {
  cwd: string;
  network: boolean;
  /** Whether the machine's Unix sockets stay reachable. */
  sockets: boolean;
}

/** A path, and the arguments that mount something there. */
type Mount = [path: string, args: string[]];

/** Each mount slows every start, so a folder with more entries than this is mirrored with links. */
const MAX_MOUNTS = 100;
/** Each link takes three of the 9,000 arguments that bubblewrap accepts. */
const MAX_LINKS = 1000;

/** What programs, drivers and disks need from /run. The rest of it is mostly the sockets of daemons. */
const NEEDED_IN_RUN = /^(current-system|booted-system|opengl-driver.*|wrappers|media|mount|host|nvidia.*|udev)$/;

/** JMH leaves this in /tmp, whatever TMPDIR says, and will not start unless it can write it. Each run makes its own. */
const JMH_LOCK = 'jmh.lock';

export function bubblewrapArguments(confinement: Confinement, temporary = ['/tmp', '/dev/shm']): string[] {
  const { cwd, writable, readOnly, hidden, network, sockets } = confinement;
  const hiddenSockets = sockets ? [] : socketsOutside(writable);
  const programFolders = (process.env.PATH ?? '').split(':').filter((path) => path.startsWith('/'));
  const inUse = [cwd, ...writable, ...readOnly, tmpdir(), homedir(), ...programFolders];
  const access = { inUse, hidden: [...hiddenSockets, ...hidden], sockets };
  const mounts: Mount[] = [
    ...temporary.filter((folder) => !writable.includes(folder)).flatMap((folder) => privateTemp(folder, access)),
    ...(sockets ? [] : privateRun()),
    ...hiddenSockets.map((path) => hide(path)),
    ...pathMounts(confinement),
  ];

  return [
    ...['--ro-bind', '/', '/', '--dev-bind', '/dev', '/dev', '--proc', '/proc'],
    ...inOrder(mounts),
    ...(network ? [] : ['--unshare-net']),
    ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--chdir', cwd],
  ];
}

/** Leaves the machine as it is, its network and processes included, apart from these paths. */
export function protectingArguments(paths: PathRules, cwd: string): string[] {
  return ['--dev-bind', '/', '/', ...inOrder(pathMounts(paths)), '--chdir', cwd];
}

function pathMounts({ writable, readOnly, hidden, overlaid = [] }: PathRules): Mount[] {
  return [
    ...overlaid.map((path): Mount => [path, ['--overlay-src', path, '--tmp-overlay', path]]),
    ...writable.map((path): Mount => [path, ['--bind', path, path]]),
    ...readOnly.map((path): Mount => [path, ['--ro-bind', path, path]]),
    ...hidden.map((path) => hide(path)),
  ];
}

/** A mount hides earlier ones below it, so the outer ones go first. The sort is stable: at one path the last wins. */
function inOrder(mounts: readonly Mount[]): string[] {
  return mounts.toSorted(([a], [b]) => a.split('/').length - b.split('/').length).flatMap(([, args]) => args);
}

function hide(path: string, at = path): Mount {
  return [at, unlessUnreadable(() => statSync(path))?.isDirectory() ? ['--tmpfs', at] : ['--ro-bind', '/dev/null', at]];
}

/** Reading can fail: other users' folders are not readable, and other programs delete their files at any time. */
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
 * Mirrors a temporary folder. If it has many entries, only those that lead to a path `inUse` are mounted. The others
 * become links into one read-only view of the real folder. The `hidden` paths are hidden in that view too.
 */
function privateTemp(
  folder: string,
  { inUse, hidden, sockets }: { inUse: readonly string[]; hidden: readonly string[]; sockets: boolean },
): Mount[] {
  const entries = entriesOf(folder)
    ?.filter(({ name }) => name !== JMH_LOCK)
    .filter(
      (entry) => entry.isDirectory() || entry.isFile() || entry.isSymbolicLink() || (sockets && entry.isSocket()),
    );
  if (entries === undefined) return [];
  if (entries.length <= MAX_MOUNTS) return mirror(folder, entries);
  const view = join(folder, `.pawl-real-${process.pid}`);
  const within = (paths: readonly string[]): string[] =>
    paths.filter((path) => isInside(folder, path)).map((path) => relative(folder, path));
  const needed = new Set(within([...inUse, ...hidden]).map((subpath) => subpath.split('/')[0]));
  const links = entries
    .filter(({ name }) => !needed.has(name))
    .slice(0, MAX_LINKS)
    .map(({ name }): Mount => [join(folder, name), ['--symlink', join(view, name), join(folder, name)]]);
  const mounted = entries.filter(({ name }) => needed.has(name));
  return [
    ...mirror(folder, mounted),
    [view, ['--ro-bind', folder, view]],
    ...links,
    ...within(hidden).map((subpath) => hide(join(folder, subpath), join(view, subpath))),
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
  const resolver = unlessUnreadable(() => realpathSync('/etc/resolv.conf')) ?? '/';
  const resolverMounts: Mount[] = isInside('/run', resolver) ? [[resolver, ['--ro-bind', resolver, resolver]]] : [];
  return [...(entries ? mirror('/run', entries) : []), ...resolverMounts];
}
