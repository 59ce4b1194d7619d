import { basename, join, resolve } from 'node:path';
import { isInside, listFolder, makeIgnoredFolder } from '../system/files.js';
import { cacheFolder, expandHome } from '../system/folders.js';
import { withLock } from '../system/lock.js';
import { removeCounting } from '../system/remove.js';
import { sha256 } from '../system/text.js';
import type { Repo } from './git.js';
import { recordsIn, withRecords } from './registration.js';
import { openWorktree, type Worktree } from './worktree.js';

/** Named worktrees that last between runs. */
export interface Pool {
  slot(name: string): Worktree;
  /** Deletes the pool's folder and its worktrees' records, once no measurement is under way there. */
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

/** The lock that is held while a pool's worktrees are measured in, or removed. */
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
    remove: () =>
      withLock(poolLock(folder), async () => {
        const records = recordsIn(repo, folder);
        const worktrees = new Set([...listFolder(privateFolder), ...records.map(({ name }) => name)]).size;
        const sizes = await withRecords(repo, () => records.map(({ record }) => removeCounting(record)));
        return { worktrees, bytes: sizes.reduce((sum, size) => sum + size, removeCounting(folder)) };
      }),
  };
}
