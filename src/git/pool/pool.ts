import { basename, join, resolve } from 'node:path';
import { isInside, listFolder, makeIgnoredFolder } from '../../system/files.js';
import { cacheFolder, expandHome } from '../../system/folders.js';
import { withLock } from '../../system/lock.js';
import { removeAndCountBytes } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import type { Repo } from '../git.js';
import { recordsIn, withRecords } from './registration.js';
import { openWorktree, type Worktree } from './worktree.js';

/** Named worktrees that last between runs. */
export interface Pool {
  slot(name: string): Worktree;
  /** Deletes the files of all worktrees but the `kept` ones, and returns their size. Works on a full disk too. */
  shrink(kept: readonly string[]): Promise<number>;
  /** Deletes the pool's folder and its worktrees' records, once no measurement is running there. */
  remove(): Promise<{ worktrees: number; bytes: number }>;
}

function label(name: string, identity: string): string {
  return `${name.replace(/[^\w-]+/g, '_').slice(0, 24)}-${sha256(identity).slice(0, 8)}`;
}

/** Where the pool `name` of this repository lives. A relative `worktreeRoot` starts at the repository's top. */
export function poolFolder(repo: Repo, name: string, worktreeRoot?: string | null): string {
  const root = worktreeRoot ? resolve(repo.top, expandHome(worktreeRoot)) : join(cacheFolder(), 'worktrees');
  return join(root, label(basename(repo.top), repo.top), label(name, name));
}

/** The lock that is held while pawl measures in a pool's worktrees, or removes them. */
export function poolLock(folder: string): string {
  return join(cacheFolder(), 'locks', `pool-${sha256(folder).slice(0, 16)}`);
}

export function openPool(repo: Repo, folder: string): Pool {
  const privateFolder = join(folder, '.private');
  return {
    slot(name) {
      if (!/^\w[\w.-]*$/.test(name)) throw new Error(`"${name}" cannot name a worktree.`);
      if (isInside(repo.top, folder)) makeIgnoredFolder(folder);
      return openWorktree(repo, join(folder, name), join(privateFolder, name));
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
      withLock(poolLock(folder), async () => {
        const records = recordsIn(repo, folder);
        const worktrees = new Set([...listFolder(privateFolder), ...records.map(({ name }) => name)]).size;
        const sizes = await withRecords(repo, () => records.map(({ record }) => removeAndCountBytes(record)));
        // As in `shrink`, delete the states first.
        sizes.push(removeAndCountBytes(privateFolder));
        return { worktrees, bytes: sizes.reduce((sum, size) => sum + size, removeAndCountBytes(folder)) };
      }),
  };
}
