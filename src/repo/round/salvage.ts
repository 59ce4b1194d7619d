import { commitTree, treeOf } from '../../git/commits.js';
import type { Pool } from '../../git/pool.js';
import { readRefs, updateRefs } from '../../git/refs.js';
import type { Topic } from '../state/topic.js';
import { peekCheckpoint } from './checkpoint.js';
import { plannerName } from './entry.js';

/** Saves to refs the edits of an interrupted round that exist only in agents' worktrees. Returns those refs. */
export async function salvageEdits(topic: Topic, pool: Pool): Promise<string[]> {
  const { repo } = topic;
  const checkpoint = peekCheckpoint(topic);
  if (!checkpoint || checkpoint.decision) return [];
  const { iteration, base, branches, commits } = checkpoint;
  // A worktree holds this round's work only once its branch has been made.
  const begun = await readRefs(
    repo,
    branches.map((name) => `refs/heads/${name}`),
  );
  const saved: string[] = [];
  for (const [index, branch] of branches.entries()) {
    const worktree = pool.slot(`agent-${index + 1}`);
    const committed = Object.hasOwn(commits, `round_${iteration}_${plannerName(index + 1)}`);
    if (committed || !begun.has(`refs/heads/${branch}`) || !worktree.exists()) continue;
    const tree = await worktree.snapshot();
    if (tree === (await treeOf(repo, base))) continue;
    const commit = await commitTree(repo, { tree, parents: [base], message: `Save the unfinished ${branch}` });
    const ref = `refs/pawl/saved/${topic.slug}-${commit.slice(0, 8)}`;
    await updateRefs(repo, [{ ref, to: commit }], 'save unfinished edits');
    saved.push(ref);
  }
  return saved;
}
