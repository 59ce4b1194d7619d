import { chmodSync, lstatSync, readdirSync } from 'node:fs';
import { type CommitListing, onDisk, type RawPath } from './listing.js';

/** A folder that held only tracked files and these sub-folders when it was last read. */
interface CleanFolder {
  stamp: string;
  folders: RawPath[];
}

/**
 * By checkout, then by folder. Adding, removing or renaming an entry updates its folder's ctime, which no program can
 * set. So a folder with the same stamp need not be read again, which saves most of the time in a large repository.
 */
const cleanFoldersIn = new Map<string, Map<RawPath, CleanFolder>>();

/** Some file systems round times to this step, so a more recent stamp could hide a second change. */
export const TIME_STEP_MS = 2000;
const MAX_CHECKOUTS = 64;

/**
 * The topmost paths that are not in the listing. Leaves out `kept` paths, and files of an earlier listing, which git
 * removes itself. `git clean` would miss sockets, pipes and nested `.git` folders. Links are never followed. A tracked
 * folder that lost its owner's permissions gets them back.
 */
export function findUntracked(top: string, listing: CommitListing, kept: readonly RawPath[]): RawPath[] {
  if (cleanFoldersIn.size > MAX_CHECKOUTS) cleanFoldersIn.clear();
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

/** A folder's sub-folders, and those of its other entries that are not tracked files. */
function readFolder(
  top: string,
  prefix: RawPath,
  { kinds }: CommitListing,
  cleanFolders: Map<RawPath, CleanFolder>,
): { folders: RawPath[]; untracked: RawPath[] } {
  const folder = onDisk(top, prefix);
  const { mode, ino, ctimeMs } = lstatSync(folder);
  const isOld = ctimeMs < Date.now() - TIME_STEP_MS;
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
