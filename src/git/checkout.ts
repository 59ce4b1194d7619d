import { copyFileSync, statSync, utimesSync } from 'node:fs';
import { removeTree } from '../system/remove.js';
import { type GitOptions, gitBytes } from './git.js';
import { type Listing, onDisk, type RawPath, rawFields, rawInput } from './listing.js';
import { findStrays } from './strays.js';

/**
 * A folder of files, and pawl's private index of it. Nothing that is done with git inside the folder (flags, commits, a
 * merge left half done, a deleted `.git`) bears on what pawl sees through this index.
 */
export interface Checkout {
  gitDir: string;
  path: string;
  index: string;
}

/** Whatever the user has configured, every file is there and every change is noticed. */
const CONFIG = [
  'core.trustctime=true',
  'core.checkStat=default',
  'core.ignoreStat=false',
  'core.untrackedCache=false',
  'core.splitIndex=false',
  'core.sparseCheckout=false',
  'index.sparse=false',
  // An LFS object that was never fetched stays a pointer.
  'lfs.url=file:///dev/null',
  'lfs.skipDownloadErrors=true',
];

export function gitIn(checkout: Checkout, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const { gitDir, path, index } = checkout;
  return gitBytes(path, args, {
    ...options,
    config: [...CONFIG, ...(options.config ?? [])],
    env: { GIT_DIR: gitDir, GIT_WORK_TREE: path, GIT_INDEX_FILE: index, GIT_ALLOW_PROTOCOL: 'file' },
  });
}

export async function updateIndex(checkout: Checkout, flags: string[], paths: readonly RawPath[]): Promise<void> {
  if (paths.length > 0) await gitIn(checkout, ['update-index', ...flags, '-z', '--stdin'], { stdin: rawInput(paths) });
}

/** Git distrusts entries as young as the index file, so a copy must not be younger than its original. */
export function copyIndex(from: string, to: string): void {
  const { atime, mtimeMs } = statSync(from);
  copyFileSync(from, to);
  utimesSync(to, atime, Math.floor(mtimeMs / 1000));
}

/** Tracked files that were touched or deleted since they were checked out. */
export async function touchedFiles(checkout: Checkout): Promise<{ path: RawPath; deleted: boolean }[]> {
  const args = ['diff-files', '-z', '--name-status', '--no-renames', '--ignore-submodules=all'];
  const fields = rawFields(await gitIn(checkout, args));
  return fields.flatMap((path, at) => (at % 2 === 1 ? [{ path, deleted: fields[at - 1] === 'D' }] : []));
}

/** Makes the folder hold `commit` and the `kept` paths, and nothing else. Only files that differ are written. */
export async function forceCheckout(
  checkout: Checkout,
  commit: string,
  listing: Listing,
  kept: readonly RawPath[],
): Promise<void> {
  for (const stray of findStrays(checkout.path, listing, kept)) removeTree(onDisk(checkout.path, stray));
  removeTree(`${checkout.index}.lock`);
  await gitIn(checkout, ['read-tree', '-u', '--reset', '--no-recurse-submodules', commit]);
}
