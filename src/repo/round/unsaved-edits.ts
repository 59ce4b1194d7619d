import { commitTree, treeOf } from '../../git/commits.js';
import type { Pool } from '../../git/pool/pool.js';
import { type SnapshotLimits, TooLargeError } from '../../git/pool/snapshot.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { readRefs, updateRefs } from '../../git/refs.js';
import type { Session } from '../run/session.js';
import { type Checkpoint, dropCheckpoint, saveCheckpoint } from '../state/checkpoint.js';
import { releaseUpdates } from '../state/held-commits.js';
import { savedRefUpdate, type Topic } from '../state/topic.js';
import { attemptLimits } from '../worktrees.js';
import { agentSlot, plannerName } from './attempt.js';

/** Whether the worktree was made ready for this attempt. Otherwise it holds an earlier round's files. */
export function isStarted({ started }: Checkpoint, planId: string, worktree: Worktree, branch: string): boolean {
  // Pawl 0.1.0 did not store `started`.
  return (started === undefined || Object.hasOwn(started, planId)) && worktree.state()?.branch === branch;
}

/** The entrants of an interrupted round whose edits exist only in their worktrees. */
export function unsavedEdits(pool: Pool, checkpoint: Checkpoint): { slot: string; planId: string; branch: string }[] {
  return checkpoint.branches.flatMap((branch, index) => {
    const [slot, planId] = [agentSlot(index + 1), `round_${checkpoint.iteration}_${plannerName(index + 1)}`];
    const unsaved =
      !Object.hasOwn(checkpoint.commits, planId) && isStarted(checkpoint, planId, pool.slot(slot), branch);
    return unsaved && !checkpoint.decision ? [{ slot, planId, branch }] : [];
  });
}

/**
 * Saves those edits to refs, where the round finds them when it resumes. Returns the refs. Edits past the `limits` could only
 * be rejected, so they are not saved.
 */
export async function salvageEdits(
  topic: Topic,
  pool: Pool,
  checkpoint: Checkpoint,
  limits?: SnapshotLimits,
): Promise<string[]> {
  const { repo } = topic;
  const { base, started_at } = checkpoint;
  const saved: string[] = [];
  for (const { slot, planId, branch } of unsavedEdits(pool, checkpoint)) {
    const tree = await pool
      .slot(slot)
      .snapshot(limits)
      .catch((error: unknown) => {
        if (!(error instanceof TooLargeError)) throw error;
      });
    if (!tree) continue;
    if (tree !== (await treeOf(repo, base))) {
      const message = `Save the unfinished ${branch}`;
      const commit = await commitTree(repo, { tree, parents: [base], message, date: new Date(started_at) });
      const update = savedRefUpdate(topic, commit);
      await updateRefs(repo, [update], 'save unfinished edits');
      saved.push(update.ref);
    }
    checkpoint.salvaged[planId] = tree;
    saveCheckpoint(topic, checkpoint);
  }
  return saved;
}

/** Gives up an interrupted round, keeping each attempt under a ref. Returns those refs. */
export async function abandonRound(
  { topic, pool, config }: Session,
  checkpoint: Checkpoint,
  branches: readonly string[],
): Promise<string[]> {
  const edits = [...Object.values(checkpoint.commits), ...Object.values(checkpoint.earlier).flat()];
  const commits = [checkpoint.base, ...edits.flatMap((commit) => commit ?? [])];
  const present = await readRefs(topic.repo, commits);
  const salvaged = present.delete(checkpoint.base)
    ? await salvageEdits(topic, pool, checkpoint, attemptLimits(config.settings))
    : [];
  const kept = [...present.keys()].map((commit) => savedRefUpdate(topic, commit));
  const deleted = branches.map((name) => ({ ref: `refs/heads/${name}`, to: null }));
  await updateRefs(
    topic.repo,
    [...kept, ...deleted, ...(await releaseUpdates(topic, 'round'))],
    `give up round ${checkpoint.iteration}`,
  );
  dropCheckpoint(topic);
  return [...salvaged, ...kept.map(({ ref }) => ref)];
}
