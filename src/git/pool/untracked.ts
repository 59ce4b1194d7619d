import { chmodSync, lstatSync, readdirSync } from 'node:fs';
import { type CommitListing, onDisk, type RawPath } from './listing.js';

/** A folder that was seen to hold nothing but tracked files and these folders. */
interface CleanFolder {
  stamp: string;
  folders: RawPath[];
}

/**
 * By checkout, then by folder. Adding, removing or renaming an entry moves its folder's change time, which no program
 * can set, so a folder with the same stamp need not be read again. That is most of the cost on a large repository.
 */
const cleanFoldersIn = new Map<string, Map<RawPath, CleanFolder>>();

/** The coarsest file systems round times to this, so a younger stamp could hide a second change. */
const TICK_MS = 2000;
const MOST_CHECKOUTS = 64;

/**
 * The topmost paths that are not in the listing, apart from `kept` ones, and from files of an earlier listing, which git
 * removes itself. `git clean` would overlook sockets, pipes and nested `.git` folders. Links are never followed, and a
 * tracked folder that was locked is opened again.
 */
export function findUntracked(top: string, listing: CommitListing, kept: readonly RawPath[]): RawPath[] {
  if (cleanFoldersIn.size > MOST_CHECKOUTS) cleanFoldersIn.clear();
  const cleanFolders = cleanFoldersIn.get(top) ?? new Map<RawPath, CleanFolder>();
  cleanFoldersIn.set(top, cleanFolders);
  const found: RawPath[] = [];
  const visit = (prefix: RawPath): void => {
    const { folders, untracked } = readFolder(top, prefix, listing, cleanFolders);
    for (const path of untracked)
      if (path !== '.git' && (listing.kinds.has(path) || !kept.includes(path))) found.push(path);
    for (const path of folders) {
      const kind = listing.kinds.get(path);
      if (path === '.git' || kind === 'submodule' || kept.includes(path)) continue;
      if (kind === 'folder' || kept.some((keep) => keep.startsWith(`${path}/`))) visit(`${path}/`);
      else found.push(path);
    }
  };
  visit('');
  return found;
}

/** A folder's folders, and those of its other entries that are not tracked files. */
function readFolder(
  top: string,
  prefix: RawPath,
  { kinds }: CommitListing,
  cleanFolders: Map<RawPath, CleanFolder>,
): { folders: RawPath[]; untracked: RawPath[] } {
  const folder = onDisk(top, prefix);
  const { mode, ino, ctimeMs } = lstatSync(folder);
  const isOld = ctimeMs < Date.now() - TICK_MS;
  const stamp = `${ino} ${ctimeMs}`;
  const known = cleanFolders.get(prefix);
  if (known?.stamp === stamp) return { folders: known.folders, untracked: [] };
  if ((mode & 0o700) !== 0o700) chmodSync(folder, mode | 0o700);
  const folders: RawPath[] = [];
  const untracked: RawPath[] = [];
  for (const entry of readdirSync(folder, { encoding: 'latin1', withFileTypes: true })) {
    const path = prefix + entry.name;
    if (entry.isDirectory()) folders.push(path);
    else if (kinds.get(path) !== 'file' || !(entry.isFile() || entry.isSymbolicLink())) untracked.push(path);
  }
  if (isOld && untracked.length === 0) cleanFolders.set(prefix, { stamp, folders });
  return { folders, untracked };
}
