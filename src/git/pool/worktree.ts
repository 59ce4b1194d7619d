import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, rmdirSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import * as z from 'zod';
import { PawlError } from '../../system/errors.js';
import { ifPresent, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { removeTree } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import { isObjectId, resolveCommit } from '../commits.js';
import type { Repo } from '../git.js';
import { type Checkout, forceCheckout, updateIndex } from './checkout.js';
import { unlinkWorktrees } from './linked-worktrees.js';
import { filesMatching, isUnder, listCommit, onDisk, type RawPath, toRaw } from './listing.js';
import { type Inherited, writeOwnRepository } from './own-repository.js';
import { refreshCopy } from './shared-copy.js';
import { type SnapshotLimits, snapshotTree } from './snapshot.js';
import { fillSubmodules } from './submodules.js';

export interface ResetOptions {
  /** A branch of the worktree's own repository, at the commit. Without it HEAD is detached. */
  branch?: string | undefined;
  /** Tracked files to leave out. This and the paths below start at the repository's top. */
  hidden?: ((path: string) => boolean) | undefined;
  /** Brought in from the user's checkout. */
  sharedPaths?: readonly string[] | undefined;
  /** A shared path of up to this size is copied, and a larger one is linked. Default: every one is linked. */
  maxCopyBytes?: number | undefined;
  /** Shared paths that are copied whatever their size. */
  copiedPaths?: readonly string[] | undefined;
  /** A virtual environment outside the user's checkout. It is copied to `venvCopyOf`, unless it is over `maxCopyBytes`. */
  outsideVenv?: string | undefined;
  /** Whether the user's shared paths are known to be as they were at this worktree's last reset. */
  sourceIsSame?: boolean | undefined;
  /** Not reset: they keep what the previous use of this worktree put there. */
  cachePaths?: readonly string[] | undefined;
  /** Where shared paths and submodules come from. Default: the repository's top. */
  sharedFrom?: string | undefined;
}

const stateSchema = z.object({
  /** New at each reset, so that a process can tell that another one has used the worktree. */
  reset_id: z.string(),
  commit: z.string(),
  branch: z.string().optional(),
  hidden: z.array(z.string()),
  unrecorded: z.array(z.string()),
});

type State = z.infer<typeof stateSchema>;

/**
 * A checkout with a repository of its own, which is reset between uses. Its first reset creates it, and a damaged one
 * is recreated.
 */
export interface Worktree {
  readonly path: string;
  /** The files as pawl's private index sees them. */
  readonly checkout: Checkout;
  /** Whether the last reset finished, and the worktree has not been deleted since. */
  exists(): boolean;
  /** What the last reset recorded, if the worktree `exists`. */
  state(): State | undefined;
  reset(commit: string, options?: ResetOptions): Promise<void>;
  /** The tree of the current files. A later process may call this too. Hidden and shared paths are as in the base. */
  snapshot(limits?: SnapshotLimits): Promise<string>;
  /** Undoes any change to the shared paths here, given the options of the last reset. */
  refreshShared(options: ResetOptions): Promise<void>;
}

/** `privateFolder` holds the index and the state, outside the worktree. */
export function openWorktree(
  repo: Repo,
  path: string,
  privateFolder: string,
  prepare: () => Promise<Inherited>,
): Worktree {
  const checkout = { gitDir: repo.commonDir, path, index: join(privateFolder, 'index') };
  const state = (): State | undefined => readState(checkout);
  return {
    path,
    checkout,
    state,
    exists: () => state() !== undefined,
    reset: async (commit, options = {}) => reset(repo, checkout, commit, { ...options, ...(await prepare()) }),
    async snapshot(limits) {
      const found = state();
      if (found) return snapshotTree(checkout, found, limits);
      throw new PawlError(`The worktree ${path} was deleted while in use. Run the command again to make it anew.`);
    },
    async refreshShared(options) {
      const found = state();
      if (!found) return;
      const shared = pathsInside(options.sharedPaths).filter((path) => found.unrecorded.includes(toRaw(path)));
      await bringSharedPaths(checkout, shared, options.sharedFrom ?? repo.top, options);
    },
  };
}

function stateFile({ index }: Checkout): string {
  return join(dirname(index), 'state.json');
}

function isFolder(path: string): boolean {
  return ifPresent(() => lstatSync(path))?.isDirectory() ?? false;
}

function readState(checkout: Checkout): State | undefined {
  if (!isFolder(checkout.path) || !existsSync(checkout.index)) return undefined;
  try {
    return readStored(stateFile(checkout), stateSchema, 1);
  } catch (error) {
    // A worktree is only a cache, so it is recreated if its state cannot be read.
    if (error instanceof PawlError) return undefined;
    throw error;
  }
}

async function reset(
  repo: Repo,
  checkout: Checkout,
  revision: string,
  options: ResetOptions & Inherited,
): Promise<void> {
  const commit = isObjectId(revision) ? revision : await resolveCommit(repo, revision);
  if (commit === undefined) throw new PawlError(`${revision} is not a commit of ${repo.top}.`);
  const listing = await listCommit(repo.commonDir, commit);
  const hidden = options.hidden ? filesMatching(listing, options.hidden) : [];
  const source = options.sharedFrom ?? repo.top;
  const shared = pathsInside(options.sharedPaths).filter((path) => !listing.kinds.has(toRaw(path)));
  const unrecorded = [...shared, ...pathsInside(options.cachePaths)].map(toRaw);

  const fill = async (hiddenBefore: readonly RawPath[]): Promise<void> => {
    const stillHidden = new Set(hidden);
    const revealed = hiddenBefore.filter((file) => !stillHidden.has(file));
    await updateIndex(checkout, ['--force-remove'], revealed);
    await forceCheckout(checkout, commit, listing, unrecorded);
    await hide(checkout, hidden);
    await fillSubmodules(checkout, listing, source, unrecorded);
    await bringSharedPaths(checkout, shared, source, options);
    await bringVenv(checkout, source, options);
    writeOwnRepository(checkout, { ...options, commit, ignored: shared });
  };

  unlinkWorktrees(repo, dirname(checkout.path));
  const before = readState(checkout);
  // A worktree without a state file counts as incomplete, which is true until the reset ends.
  removeTree(stateFile(checkout));
  // If reuse fails, as with a damaged index, start from a new worktree. Any other cause will throw again there.
  const reused =
    before &&
    (await fill(before.hidden).then(
      () => true,
      () => false,
    ));
  if (!reused) {
    for (const folder of [dirname(checkout.index), checkout.path]) {
      removeTree(folder);
      mkdirSync(folder, { recursive: true });
    }
    await fill([]);
  }
  const state: State = { reset_id: randomUUID(), commit, branch: options.branch, hidden, unrecorded };
  writeJson(stateFile(checkout), { format_version: 1, ...state }, { durable: false });
}

function pathsInside(paths: readonly string[] = []): string[] {
  return paths.map((path) => {
    const normal = posix.normalize(path).replace(/\/$/, '');
    if (!/^(\/|$|\.$|(\.\.|\.git)(\/|$))/.test(normal)) return normal;
    throw new PawlError(
      `shared_paths and cache_paths take ignored paths inside the repository, and "${path}" is not one.`,
    );
  });
}

/** Takes files out of the checkout. The flag keeps `git status` from calling them deleted. */
async function hide(checkout: Checkout, files: readonly RawPath[]): Promise<void> {
  await updateIndex(checkout, ['--skip-worktree'], files);
  for (const file of files) {
    removeTree(onDisk(checkout.path, file));
    try {
      for (let folder = dirname(file); folder !== '.'; folder = dirname(folder))
        rmdirSync(onDisk(checkout.path, folder));
    } catch {
      // Stop at the first folder that is not empty.
    }
  }
}

/** Copies or links each path from `sourceTop`. It leaves out one that is absent there, or that lies below a file or a link here. */
async function bringSharedPaths(
  { path: top, index }: Checkout,
  paths: readonly string[],
  sourceTop: string,
  { maxCopyBytes, copiedPaths, sourceIsSame }: ResetOptions,
): Promise<void> {
  const alwaysCopied = pathsInside(copiedPaths);
  for (const path of paths.filter((one) => !isUnder(paths, dirname(one)) && hasOnlyFoldersAbove(top, one))) {
    const [source, target] = [join(sourceTop, path), join(top, path)];
    const exists = existsSync(source);
    if (exists) mkdirSync(dirname(target), { recursive: true });
    const copy = {
      sourceTop,
      top,
      source,
      target,
      marker: join(dirname(index), `copied-${sha256(path).slice(0, 16)}`),
    };
    const limit = alwaysCopied.includes(path) ? Number.POSITIVE_INFINITY : maxCopyBytes;
    if (exists && limit !== undefined && (await refreshCopy(copy, limit, sourceIsSame))) continue;
    removeTree(target);
    if (exists) symlinkSync(source, target);
  }
}

/** Where the worktree with this private folder has its copy of `outsideVenv`. */
export function venvCopyOf(privateFolder: string): string {
  return join(privateFolder, 'venv');
}

async function bringVenv(
  { path: top, index }: Checkout,
  sourceTop: string,
  { outsideVenv: source, maxCopyBytes = 0 }: ResetOptions,
): Promise<void> {
  const target = venvCopyOf(dirname(index));
  const marker = `${target}-copied`;
  if (!source || !(await refreshCopy({ sourceTop, top, source, target, marker }, maxCopyBytes))) removeTree(target);
}

function hasOnlyFoldersAbove(top: string, path: string): boolean {
  const parent = dirname(path);
  if (parent === '.') return true;
  return hasOnlyFoldersAbove(top, parent) && ifPresent(() => lstatSync(join(top, parent)))?.isDirectory() !== false;
}
