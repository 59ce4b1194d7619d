import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, rmdirSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import * as z from 'zod';
import { PawlError } from '../../system/errors.js';
import { ifPresent, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { mapParallel } from '../../system/parallel.js';
import { removeTree } from '../../system/remove.js';
import { isObjectId, resolveCommit } from '../commits.js';
import type { Repo } from '../git.js';
import { type Checkout, copyIndex, forceCheckout, updateIndex } from './checkout.js';
import { type CommitListing, filesMatching, listCommit, onDisk, type RawPath, toRaw } from './listing.js';
import { clearRecord, pointHead, recordOf, register, restoreGitFile } from './registration.js';
import { snapshotTree } from './snapshot.js';
import { fillSubmodules } from './submodules.js';

interface ResetOptions {
  /** Created, or moved, at the commit. Without it HEAD is detached. */
  branch?: string | undefined;
  /** Tracked files to leave out. This and the paths below start at the repository's top. */
  hidden?: ((path: string) => boolean) | undefined;
  /** Linked in from the user's checkout. */
  sharedPaths?: readonly string[] | undefined;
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

/** A linked worktree that is reset between uses. Its first reset creates it, and a damaged one is recreated. */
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
  snapshot(): Promise<string>;
  /** Detaches HEAD from the branch. The files stay. */
  detach(): Promise<void>;
}

/** `privateFolder` holds the index and the state, outside the worktree. */
export function openWorktree(repo: Repo, path: string, privateFolder: string): Worktree {
  const checkout = { gitDir: repo.commonDir, path, index: join(privateFolder, 'index') };
  const state = (): State | undefined => readState(checkout);
  return {
    path,
    checkout,
    state,
    exists: () => state() !== undefined,
    reset: (commit, options = {}) => reset(repo, checkout, commit, options),
    async snapshot() {
      const found = state();
      if (found) return snapshotTree(checkout, found);
      throw new PawlError(`The worktree ${path} was deleted while in use. Run the command again to make it anew.`);
    },
    async detach() {
      const record = recordOf(repo, path);
      const commit = state()?.commit;
      if (record === undefined) return;
      if (commit === undefined) return removeTree(record);
      clearRecord(record, ['index']);
      // If git cannot read the record, deleting the record also frees the branch.
      await pointHead(repo, record, commit).catch(() => removeTree(record));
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

async function reset(repo: Repo, checkout: Checkout, revision: string, options: ResetOptions): Promise<void> {
  const commit = isObjectId(revision) ? revision : await resolveCommit(repo, revision);
  if (commit === undefined) throw new PawlError(`${revision} is not a commit of ${repo.top}.`);
  const listing = await listCommit(repo.commonDir, commit);
  const hidden = options.hidden ? filesMatching(listing, options.hidden) : [];
  const shared = pathsInside(options.sharedPaths);
  const caches = pathsInside(options.cachePaths);
  const source = options.sharedFrom ?? repo.top;

  const fill = async (record: string, hiddenBefore: readonly RawPath[]): Promise<void> => {
    clearRecord(record);
    const files = async (): Promise<void> => {
      const stillHidden = new Set(hidden);
      const revealed = hiddenBefore.filter((file) => !stillHidden.has(file));
      await updateIndex(checkout, ['--force-remove'], revealed);
      await forceCheckout(checkout, commit, listing, caches.map(toRaw));
      await hide(checkout, hidden);
    };
    const head = (): Promise<void> => pointHead(repo, record, commit, options.branch);
    await mapParallel([head, files], 2, (step) => step());
    restoreGitFile(record, checkout.path);
    await fillSubmodules(checkout, listing, source, caches.map(toRaw));
    for (const path of shared) linkSharedPath(checkout.path, path, source, listing);
    copyIndex(checkout.index, join(record, 'index'));
  };

  const before = readState(checkout);
  const found = recordOf(repo, checkout.path);
  const record = found && existsSync(join(found, 'commondir')) ? found : undefined;
  // A worktree without a state file counts as incomplete, which is true until the reset ends.
  removeTree(stateFile(checkout));
  // If reuse fails, as with a damaged index, start from a new worktree. Any other cause will throw again there.
  const reused =
    before &&
    record &&
    (await fill(record, before.hidden).then(
      () => true,
      () => false,
    ));
  if (!reused) {
    removeTree(dirname(checkout.index));
    mkdirSync(dirname(checkout.index), { recursive: true });
    await fill(await register(repo, checkout.path, commit), []);
  }
  const unrecorded = [...shared, ...caches].map(toRaw);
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

/** Links a path in from the user's checkout, unless it is absent there or conflicts with a path of the commit. */
function linkSharedPath(top: string, path: string, source: string, { kinds }: CommitListing): void {
  if (!existsSync(join(source, path)) || kinds.has(toRaw(path))) return;
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    if (ifPresent(() => lstatSync(join(top, folder)))?.isDirectory() === false) return;
  }
  mkdirSync(dirname(join(top, path)), { recursive: true });
  removeTree(join(top, path));
  symlinkSync(join(source, path), join(top, path));
}
