import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { ifPresent } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { formatNumber, oneLine } from '../../system/text.js';
import type { Repo } from '../git.js';
import { type Checkout, changedFiles, copyIndex, gitIn, updateIndex } from './checkout.js';
import { fromRaw, isUnder, onDisk, type RawPath, rawFields, toRaw } from './listing.js';

interface ExcludedPaths {
  /** Tracked files that pawl took out of the checkout. They do not count as deleted. */
  hidden: readonly RawPath[];
  /** Shared paths and caches. Nothing new at or below them is recorded. */
  unrecorded: readonly RawPath[];
}

export interface SnapshotLimits {
  /** The most that the new and changed files may hold together. */
  maxBytes: number;
  /** The most files that may be new, changed or deleted. */
  maxFiles: number;
  /** Paths that stay as in the base, and so count toward neither limit. */
  leftOut(path: string): boolean;
}

/** The checkout holds more than its limits allow. Nothing of it was written to the repository. */
export class TooLargeError extends PawlError {
  constructor(
    readonly limit: 'maxBytes' | 'maxFiles',
    message: string,
  ) {
    super(message);
  }
}

/**
 * The tree of what the checkout holds now, without ignored files. It works on a copy of the index. It deletes the `.git`
 * of each nested repository, so it is never for the user's own checkout.
 */
export async function snapshotTree(
  base: Checkout,
  { hidden, unrecorded }: ExcludedPaths,
  limits?: SnapshotLimits,
): Promise<string> {
  const checkout = { ...base, index: `${base.index}.snapshot` };
  removeTree(`${checkout.index}.lock`);
  copyIndex(base.index, checkout.index);
  const tree = await recordChanges(checkout, { added: await newFiles(checkout, unrecorded), hidden }, limits);
  removeTree(checkout.index);
  return tree;
}

/** Puts the changes to tracked files, and the `added` files, in the checkout's index. Returns its tree. */
export async function recordChanges(
  checkout: Checkout,
  { added, hidden }: { added: readonly RawPath[]; hidden: readonly RawPath[] },
  limits?: SnapshotLimits,
): Promise<string> {
  const touched = await changedFiles(checkout);
  const recreated = hidden.filter((path) => isFileInside(checkout.path, path));
  const deleted = touched.filter((file) => file.deleted || !isFileInside(checkout.path, file.path));
  const gone = new Set(deleted.map(({ path }) => path));
  const changed = touched.map(({ path }) => path).filter((path) => !gone.has(path));
  const counts = (path: RawPath): boolean => !limits?.leftOut(fromRaw(path));
  const [removed, written] = [[...gone].filter(counts), [...changed, ...added, ...recreated].filter(counts)];
  if (limits) requireWithin(limits, checkout.path, written, removed);
  await updateIndex(checkout, ['--force-remove'], [...removed, ...recreated.filter(counts)]);
  await updateIndex(checkout, ['--add', '--replace'], written);
  return (await gitIn(checkout, ['write-tree'])).toString().trim();
}

/** The same for a checkout that pawl has no index of: the files of `repo`, as a change to `commit`. */
export function snapshotOnto(
  repo: Repo,
  commit: string,
  unrecorded: readonly string[],
  limits: SnapshotLimits,
): Promise<string> {
  return withTempFolder('pawl-index-', async (folder) => {
    const checkout = { gitDir: repo.commonDir, path: repo.top, index: join(folder, 'index') };
    await gitIn(checkout, ['read-tree', commit]);
    await gitIn(checkout, ['update-index', '-q', '--refresh']);
    return snapshotTree(checkout, { hidden: [], unrecorded: unrecorded.map(toRaw) }, limits);
  });
}

function requireWithin(
  { maxBytes, maxFiles }: SnapshotLimits,
  top: string,
  written: RawPath[],
  removed: RawPath[],
): void {
  const all = [...written, ...removed];
  if (all.length > maxFiles) {
    const byFolder = new Map<string, number>();
    for (const folder of all.map((path) => path.replace(/\/.*/s, '/')))
      byFolder.set(folder, (byFolder.get(folder) ?? 0) + 1);
    const [folder, amount] = [...byFolder].reduce((most, one) => (one[1] > most[1] ? one : most));
    const where = amount > 1 ? `, ${amount} of them in ${oneLine(fromRaw(folder))}` : '';
    throw new TooLargeError('maxFiles', `It changes ${all.length} files${where}.`);
  }
  const sizes = written.map((path) => ({ path, size: ifPresent(() => lstatSync(onDisk(top, path)))?.size ?? 0 }));
  const total = sizes.reduce((sum, { size }) => sum + size, 0);
  if (total <= maxBytes) return;
  const { path, size } = sizes.reduce((most, one) => (one.size > most.size ? one : most));
  const megabytes = (bytes: number): string => `${formatNumber(bytes / 2 ** 20, 3)} MB`;
  throw new TooLargeError(
    'maxBytes',
    `Its files hold ${megabytes(total)}. The largest is ${oneLine(fromRaw(path))}, with ${megabytes(size)}.`,
  );
}

/** The untracked files that git does not ignore. A nested repository is listed as its folder, with a final slash. */
export async function untrackedFiles(checkout: Checkout): Promise<RawPath[]> {
  return rawFields(await gitIn(checkout, ['ls-files', '-z', '--others', '--exclude-standard']));
}

async function newFiles(checkout: Checkout, unrecorded: readonly RawPath[]): Promise<RawPath[]> {
  const paths = (await untrackedFiles(checkout)).filter((path) => !isUnder(unrecorded, path));
  // Git does not look into a nested repository, such as `cargo new` makes. Without its `.git` it is a plain folder.
  const nested = paths.filter((path) => path.endsWith('/'));
  for (const folder of nested) removeTree(onDisk(checkout.path, `${folder}.git`));
  return nested.length > 0 ? newFiles(checkout, unrecorded) : paths;
}

/** Whether a file or link is at `path`, reached through real folders only. */
function isFileInside(top: string, path: RawPath): boolean {
  const parts = path.split('/');
  return parts.every((_, at) => {
    const stats = ifPresent(() => lstatSync(onDisk(top, parts.slice(0, at + 1).join('/'))));
    return at < parts.length - 1 ? stats?.isDirectory() : stats?.isFile() || stats?.isSymbolicLink();
  });
}
