// Makes a commit of the user's checkout as it is now. Its index and its new objects are in a temporary folder.
import { existsSync, lstatSync, mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, makeIgnoredFolder } from '../../system/files.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { oneLine } from '../../system/text.js';
import { commitTree, resolveCommit, treeOf } from '../commits.js';
import { findRepo } from '../repo.js';
import { withTemporaryObjects, writingObjectsTo } from '../temporary-objects.js';
import { type Checkout, copyIndex, gitIn, updateIndex } from './checkout.js';
import { fromRaw, onDisk, type RawPath, rawFields, rawInput } from './listing.js';
import { recordChanges, type SnapshotLimits, untrackedFiles } from './snapshot.js';

export interface WorkingCopyOptions {
  limits: Omit<SnapshotLimits, 'leftOut'>;
  /** Whether an untracked file stays out although git does not ignore it. Paths start at the repository's top. */
  isLeftOut(path: string): boolean;
  warn(message: string): void;
}

interface IndexEntry {
  path: RawPath;
  mode: string;
  object: string;
  skipWorktree: boolean;
  assumeUnchanged: boolean;
}

/**
 * Runs `work` with a commit of the files under `top`, or with HEAD if nothing is uncommitted. Only pawl and its
 * worktrees can read that commit, and only until `work` ends. Throws `TooLargeError`.
 */
export function withWorkingCopy<T>(
  top: string,
  options: WorkingCopyOptions,
  work: (commit: string) => Promise<T>,
): Promise<T> {
  return withTempFolder('pawl-working-copy-', (scratch) => {
    // TMPDIR may be inside the checkout.
    makeIgnoredFolder(scratch);
    const objects = join(scratch, 'objects');
    mkdirSync(objects);
    return withTemporaryObjects(objects, async () => work(await commitCheckout(top, scratch, options)));
  });
}

async function commitCheckout(top: string, scratch: string, options: WorkingCopyOptions): Promise<string> {
  const { repo, gitDir } = await findRepo(top);
  const env = writingObjectsTo(join(scratch, 'objects'), repo);
  const checkout = { gitDir, path: top, index: join(mkdtempSync(join(scratch, 'index-')), 'index'), env };
  // The user's index knows the files that were added with --force, and those that a sparse checkout leaves out.
  if (existsSync(join(gitDir, 'index'))) copyIndex(join(gitDir, 'index'), checkout.index);
  const entries = await readIndex(checkout);
  await noticeAllEdits(checkout, entries);
  await recordSubmodules(checkout, entries, scratch, options);
  const added = await newFiles(checkout, options);
  const tree = await recordChanges(checkout, { added, hidden: [] }, { ...options.limits, leftOut: () => false });
  const head = await resolveCommit(repo, 'HEAD');
  if (head && tree === (await treeOf(repo, head))) return head;
  return commitTree(repo, { tree, parents: head ? [head] : [], message: 'Working copy', env });
}

async function readIndex(checkout: Checkout): Promise<IndexEntry[]> {
  return rawFields(await gitIn(checkout, ['ls-files', '-z', '--stage', '-v'])).map((line) => {
    const tab = line.indexOf('\t');
    const [tag = '', mode = '', object = ''] = line.slice(0, tab).split(' ');
    const flags = { skipWorktree: /s/i.test(tag), assumeUnchanged: /[a-z]/.test(tag) && !/m/.test(tag) };
    return { path: line.slice(tab + 1), mode, object, ...flags };
  });
}

function isOnDisk({ path: top }: Checkout, { path }: IndexEntry): boolean {
  return ifPresent(() => lstatSync(onDisk(top, path))) !== undefined;
}

/** Clears the flags that hide an edit. An absent file keeps skip-worktree, so that it does not count as deleted. */
async function noticeAllEdits(checkout: Checkout, entries: readonly IndexEntry[]): Promise<void> {
  const assumed = entries.filter((entry) => entry.assumeUnchanged).map(({ path }) => path);
  const skipped = entries.filter((entry) => entry.skipWorktree && isOnDisk(checkout, entry)).map(({ path }) => path);
  await updateIndex(checkout, ['--no-assume-unchanged'], assumed);
  await updateIndex(checkout, ['--no-skip-worktree'], skipped);
  await gitIn(checkout, ['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh']);
}

/** Points each submodule at a commit of its own working copy. One that is not checked out stays as the index has it. */
async function recordSubmodules(
  checkout: Checkout,
  entries: readonly IndexEntry[],
  scratch: string,
  options: WorkingCopyOptions,
): Promise<void> {
  const lines: string[] = [];
  for (const entry of entries.filter(({ mode, skipWorktree }) => mode === '160000' && !skipWorktree)) {
    const name = fromRaw(entry.path);
    const top = join(checkout.path, name);
    const inside = { ...options, isLeftOut: (path: string) => options.isLeftOut(`${name}/${path}`) };
    const isGone = !ifPresent(() => lstatSync(onDisk(checkout.path, entry.path)))?.isDirectory();
    const commit = !isGone && existsSync(join(top, '.git')) ? await commitCheckout(top, scratch, inside) : entry.object;
    lines.push(`${isGone ? '0' : entry.mode} ${commit}\t${entry.path}`);
  }
  if (lines.length > 0) await gitIn(checkout, ['update-index', '-z', '--index-info'], { stdin: rawInput(lines) });
}

async function newFiles(checkout: Checkout, { isLeftOut, warn }: WorkingCopyOptions): Promise<RawPath[]> {
  const paths = (await untrackedFiles(checkout)).filter((path) => !isLeftOut(fromRaw(path)));
  for (const nested of paths.filter((path) => path.endsWith('/'))) {
    const folder = oneLine(join(checkout.path, fromRaw(nested)));
    warn(`${folder} is a git repository of its own and no submodule, so it is left out of the working copy.`);
  }
  return paths.filter((path) => !path.endsWith('/'));
}
