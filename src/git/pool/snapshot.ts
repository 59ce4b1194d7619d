import { lstatSync } from 'node:fs';
import { ifPresent } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';
import { type Checkout, changedFiles, copyIndex, gitIn, updateIndex } from './checkout.js';
import { isUnder, onDisk, type RawPath, rawFields } from './listing.js';

interface ExcludedPaths {
  /** Tracked files that pawl took out of the checkout. They do not count as deleted. */
  hidden: readonly RawPath[];
  /** Shared links and caches. Nothing new at or below them is recorded. */
  unrecorded: readonly RawPath[];
}

/** The tree of what the checkout holds now, without ignored files. It works on a copy of the index. */
export async function snapshotTree(base: Checkout, { hidden, unrecorded }: ExcludedPaths): Promise<string> {
  const checkout = { ...base, index: `${base.index}.snapshot` };
  removeTree(`${checkout.index}.lock`);
  copyIndex(base.index, checkout.index);
  const [touched, added] = await Promise.all([changedFiles(checkout), newFiles(checkout, unrecorded)]);
  const recreated = hidden.filter((path) => isFileInside(checkout.path, path));
  const deleted = touched.filter((file) => file.deleted || !isFileInside(checkout.path, file.path));
  const gone = new Set(deleted.map(({ path }) => path));
  const changed = touched.map(({ path }) => path).filter((path) => !gone.has(path));
  await updateIndex(checkout, ['--force-remove'], [...gone, ...recreated]);
  await updateIndex(checkout, ['--add', '--replace'], [...changed, ...added, ...recreated]);
  const tree = await gitIn(checkout, ['write-tree']);
  removeTree(checkout.index);
  return tree.toString().trim();
}

async function newFiles(checkout: Checkout, unrecorded: readonly RawPath[]): Promise<RawPath[]> {
  const listed = rawFields(await gitIn(checkout, ['ls-files', '-z', '--others', '--exclude-standard']));
  const paths = listed.filter((path) => !isUnder(unrecorded, path));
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
