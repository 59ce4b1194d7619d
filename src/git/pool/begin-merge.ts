import { join } from 'node:path';
import { GitError, splitNul } from '../git.js';
import { gitIn } from './checkout.js';

/**
 * Merges a commit into the files of a worktree that was just reset, and commits nothing. Returns the paths that
 * conflict. If there are any, the worktree's own repository is left in the middle of the merge.
 */
export async function beginMerge(path: string, commit: string): Promise<string[]> {
  const own = { path, gitDir: join(path, '.git'), index: join(path, '.git', 'index') };
  const args = ['merge', '--no-commit', '--no-ff', '--no-verify-signatures', '--no-rerere-autoupdate', commit];
  try {
    await gitIn(own, args, { timeoutMs: 600_000 });
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    const conflicts = splitNul((await gitIn(own, ['diff', '--name-only', '-z', '--diff-filter=U'])).toString());
    if (conflicts.length === 0) throw error;
    return conflicts;
  }
  await gitIn(own, ['merge', '--quit']);
  return [];
}
