import { gitBytes, splitNul } from '../git.js';

/** A path from a checkout's top with one character per byte, so that names that are not UTF-8 survive. */
export type RawPath = string;

const ASCII = /^[ -~]*$/;

export function toRaw(path: string): RawPath {
  return ASCII.test(path) ? path : Buffer.from(path).toString('latin1');
}

export function fromRaw(path: RawPath): string {
  return ASCII.test(path) ? path : Buffer.from(path, 'latin1').toString();
}

/** The path as the file system takes it. */
export function onDisk(top: string, path: RawPath): Buffer {
  return Buffer.from(`${toRaw(top)}/${path}`, 'latin1');
}

export function rawFields(output: Buffer): RawPath[] {
  return splitNul(output.toString('latin1'));
}

/** Input for a git command that reads paths with `-z --stdin`. */
export function rawInput(paths: readonly RawPath[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
}

/** Whether `path` is one of `folders` or lies below one. */
export function isUnder(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => path === folder || path.startsWith(`${folder}/`));
}

/** What a checkout of a commit holds. A symlink counts as a file. */
export interface CommitListing {
  kinds: ReadonlyMap<RawPath, 'file' | 'folder' | 'submodule'>;
  submodules: readonly { path: RawPath; commit: string }[];
}

/** Every slot of a round starts from one commit, so the last few listings are worth keeping. */
const recent = new Map<string, CommitListing>();
const LISTINGS_KEPT = 4;

/** `commit` is a full object name. */
export async function listCommit(gitDir: string, commit: string): Promise<CommitListing> {
  const key = `${gitDir}\0${commit}`;
  // Without a work tree of its own, git would enter that of a submodule, which may have been deleted.
  const args = [`--git-dir=${gitDir}`, `--work-tree=${gitDir}`, 'ls-tree', '-r', '-t', '-z', '--full-tree', commit];
  const listing = recent.get(key) ?? parseListing(await gitBytes(gitDir, args));
  recent.delete(key);
  recent.set(key, listing);
  for (const old of [...recent.keys()].slice(0, -LISTINGS_KEPT)) recent.delete(old);
  return listing;
}

function parseListing(output: Buffer): CommitListing {
  const kinds = new Map<RawPath, 'file' | 'folder' | 'submodule'>();
  const submodules: { path: RawPath; commit: string }[] = [];
  for (const line of rawFields(output)) {
    const tab = line.indexOf('\t');
    const path = line.slice(tab + 1);
    const kind = line.startsWith('040000') ? 'folder' : line.startsWith('160000') ? 'submodule' : 'file';
    kinds.set(path, kind);
    if (kind === 'submodule') submodules.push({ path, commit: line.slice('160000 commit '.length, tab) });
  }
  return { kinds, submodules };
}

/** The files that `matches` accepts. It is given ordinary strings. */
export function filesMatching({ kinds }: CommitListing, matches: (path: string) => boolean): RawPath[] {
  const found: RawPath[] = [];
  for (const [path, kind] of kinds) if (kind === 'file' && matches(fromRaw(path))) found.push(path);
  return found;
}
