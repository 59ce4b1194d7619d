import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { ifPresent, listFolder, realPath } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';
import type { Repo } from '../git.js';

// A pool from pawl 0.1.0 holds linked worktrees, each with a record in the repository's `.git/worktrees`.

/** Each linked worktree of the repository, by its record, with the path where git expects it. */
export function linkedWorktrees(repo: Repo): { record: string; path: string }[] {
  return listFolder(join(repo.commonDir, 'worktrees')).flatMap((id) => {
    const record = join(repo.commonDir, 'worktrees', id);
    const link = ifPresent(() => readFileSync(join(record, 'gitdir'), 'utf8'))?.replace(/\n$/, '');
    return link ? [{ record, path: dirname(resolve(record, link)) }] : [];
  });
}

/**
 * Removes the records of the worktrees in a pool's folder. Their files stay, and pawl's own index still describes them.
 * `git worktree prune` would also drop the user's own stale records.
 */
export function unlinkWorktrees(repo: Repo, folder: string): void {
  for (const { record, path } of linkedWorktrees(repo)) if (dirname(path) === realPath(folder)) removeTree(record);
}
