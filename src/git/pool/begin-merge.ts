import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tryMerge } from '../commits.js';
import type { Repo } from '../git.js';
import { gitIn } from './checkout.js';
import { fromRaw, rawInput } from './listing.js';

/**
 * Merges `theirs` into the files of a worktree that was just reset to `ours`, and commits nothing. Returns the paths that
 * conflict. If there are any, the worktree's own repository is left in the middle of the merge, as `git merge` would leave it.
 */
export async function beginMerge(repo: Repo, path: string, ours: string, theirs: string): Promise<string[]> {
  const own = { path, gitDir: join(path, '.git'), index: join(path, '.git', 'index') };
  const { tree, stages } = await tryMerge(repo, ours, theirs);
  await gitIn(own, ['read-tree', '-u', '--reset', '--no-recurse-submodules', tree]);
  const conflicts = [...new Set(stages.map((stage) => stage.slice(stage.indexOf('\t') + 1)))];
  if (conflicts.length === 0) return [];
  const removals = conflicts.map((file) => `0 ${'0'.repeat(tree.length)}\t${file}`);
  await gitIn(own, ['update-index', '-z', '--index-info'], { stdin: rawInput([...removals, ...stages]) });
  writeFileSync(join(own.gitDir, 'MERGE_HEAD'), `${theirs}\n`);
  writeFileSync(join(own.gitDir, 'MERGE_MSG'), 'Combine with an earlier attempt\n');
  return conflicts.map(fromRaw);
}
