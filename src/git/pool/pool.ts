import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { errorCode, messageOf, PawlError } from '../../system/errors.js';
import { isInside, listFolder, makeIgnoredFolder } from '../../system/files.js';
import { cacheFolder, expandHome } from '../../system/folders.js';
import { withLock } from '../../system/lock.js';
import { removeAndCountBytes } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import type { Repo } from '../git.js';
import { unlinkWorktrees } from './linked-worktrees.js';
import { type Inherited, readInherited } from './own-repository.js';
import { openWorktree, type Worktree } from './worktree.js';

/** Named worktrees that last between runs. */
export interface Pool {
  slot(name: string): Worktree;
  /** Deletes the files of all worktrees but the `kept` ones, and returns their size. Works on a full disk too. */
  shrink(kept: readonly string[]): Promise<number>;
  /** Deletes the pool's folder, once no measurement is running there. */
  remove(): Promise<{ worktrees: number; bytes: number }>;
}

function label(name: string, identity: string): string {
  return `${name.replace(/[^\w-]+/g, '_').slice(0, 24)}-${sha256(identity).slice(0, 8)}`;
}

/**
 * Where the pool `name` of this repository lives. A relative `worktreeRoot` starts at the repository's top. `formerTop`
 * gives the place that the pool had before the repository was moved.
 */
export function poolFolder(repo: Repo, name: string, worktreeRoot?: string | null, formerTop = repo.top): string {
  const root = worktreeRoot ? resolve(repo.top, expandHome(worktreeRoot)) : join(cacheFolder(), 'worktrees');
  return join(root, label(basename(formerTop), formerTop), label(name, name));
}

/** Node's recursive `mkdir` never returns under /proc, so the folders are made one by one. */
export function makePoolFolder(folder: string): void {
  if (existsSync(folder)) return;
  makePoolFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return;
    if (errorCode(error) === 'ENOSPC') throw error;
    throw new PawlError(
      `Cannot make a folder for worktrees: ${messageOf(error)}\nSet worktree_root to a folder that you can write to.`,
    );
  }
}

/** The lock that is held while pawl measures in a pool's worktrees, or removes them. */
export function poolLock(folder: string): string {
  return join(cacheFolder(), 'locks', `pool-${sha256(folder).slice(0, 16)}`);
}

export function openPool(repo: Repo, folder: string): Pool {
  const privateFolder = join(folder, '.private');
  let known: Inherited | undefined;
  /** Runs before each reset. */
  const prepare = async (): Promise<Inherited> => {
    makePoolFolder(folder);
    if (isInside(repo.top, folder)) makeIgnoredFolder(folder);
    known ??= await readInherited(repo);
    return known;
  };
  return {
    slot(name) {
      if (!/^\w[\w.-]*$/.test(name)) throw new Error(`"${name}" cannot name a worktree.`);
      return openWorktree(repo, join(folder, name), join(privateFolder, name), prepare);
    },
    shrink: (kept) =>
      withLock(poolLock(folder), () => {
        const names = listFolder(privateFolder).filter((name) => !kept.includes(name));
        // Delete the state first, so that a half-deleted worktree does not look complete.
        const stateFiles = (name: string): string[] =>
          listFolder(join(privateFolder, name)).map((file) => join(privateFolder, name, file));
        const paths = names.flatMap((name) => [...stateFiles(name), join(folder, name)]);
        return paths.reduce((sum, path) => sum + removeAndCountBytes(path), 0);
      }),
    remove: () =>
      withLock(poolLock(folder), () => {
        const worktrees = listFolder(privateFolder).length;
        unlinkWorktrees(repo, folder);
        // As in `shrink`, delete the states first.
        return { worktrees, bytes: removeAndCountBytes(privateFolder) + removeAndCountBytes(folder) };
      }),
  };
}
