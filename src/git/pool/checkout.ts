import { createHash } from 'node:crypto';
import { copyFileSync, lstatSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { ifPresent } from '../../system/files.js';
import type { Env } from '../../system/process.js';
import { removeTree } from '../../system/remove.js';
import { type GitOptions, gitBytes } from '../git.js';
import { type CommitListing, onDisk, type RawPath, rawFields, rawInput } from './listing.js';
import { findUntracked } from './untracked.js';

/**
 * A folder of files, and pawl's private index of it. Nothing that is done with git inside the folder (flags, commits, a
 * merge left half done, a deleted `.git`) affects what pawl sees through this index.
 */
export interface Checkout {
  gitDir: string;
  path: string;
  index: string;
  /** More variables for each git call. */
  env?: Env;
}

/** Overrides the user's settings, so that every file is checked out and every change is noticed. */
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

const MAX_COMPARED_BYTES = 128 * 2 ** 20;

export function gitIn(checkout: Checkout, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const { gitDir, path, index, env } = checkout;
  return gitBytes(path, args, {
    ...options,
    config: [...CONFIG, ...(options.config ?? [])],
    env: { ...env, GIT_DIR: gitDir, GIT_WORK_TREE: path, GIT_INDEX_FILE: index },
  });
}

export async function updateIndex(checkout: Checkout, flags: string[], paths: readonly RawPath[]): Promise<void> {
  if (paths.length > 0) await gitIn(checkout, ['update-index', ...flags, '-z', '--stdin'], { stdin: rawInput(paths) });
}

/** Git rechecks files that are as new as the index file, so a copy must not be newer than its original. */
export function copyIndex(from: string, to: string): void {
  const { atime, mtimeMs } = statSync(from);
  copyFileSync(from, to);
  utimesSync(to, atime, Math.floor(mtimeMs / 1000));
}

/** Tracked files that were changed or deleted since they were checked out. */
export async function changedFiles(
  checkout: Checkout,
  { modes = true } = {},
): Promise<{ path: RawPath; deleted: boolean }[]> {
  const args = ['diff-files', '-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=all'];
  const fields = rawFields(await gitIn(checkout, args));
  return fields.flatMap((path, at) => {
    if (at % 2 === 0) return [];
    const [oldMode, newMode, blob = '', , status] = (fields[at - 1] ?? '').slice(1).split(' ');
    const same = status === 'M' && (oldMode === newMode || !modes) && holdsBlob(onDisk(checkout.path, path), blob);
    return same ? [] : [{ path, deleted: status === 'D' }];
  });
}

/**
 * Whether a readable, writable file has exactly a blob's bytes. Git reports such a file as modified if it was committed
 * in conflict with its attributes, as with CRLF under `text`, or a plain file under an LFS pattern.
 */
function holdsBlob(file: Buffer, blob: string): boolean {
  const stats = ifPresent(() => lstatSync(file));
  if (!stats?.isFile() || (stats.mode & 0o600) !== 0o600 || stats.size > MAX_COMPARED_BYTES) return false;
  const hash = createHash(blob.length === 64 ? 'sha256' : 'sha1').update(`blob ${stats.size}\0`);
  return hash.update(readFileSync(file)).digest('hex') === blob;
}

/** Makes the folder hold `commit` and the `kept` paths, and nothing else. Only files that differ are written. */
export async function forceCheckout(
  checkout: Checkout,
  commit: string,
  listing: CommitListing,
  kept: readonly RawPath[],
): Promise<void> {
  for (const untracked of findUntracked(checkout.path, listing, kept)) removeTree(onDisk(checkout.path, untracked));
  removeTree(`${checkout.index}.lock`);
  await gitIn(checkout, ['read-tree', '-u', '--reset', '--no-recurse-submodules', commit]);
}
