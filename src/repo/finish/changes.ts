import { commitTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { withoutCommits } from '../../git/replay.js';
import { type BranchChange, editsOf } from '../branch/change.js';
import { isUnaudited } from '../state/records.js';

/** A change that the loop merged, on the branch that is being checked. */
export interface KeptChange {
  /** The last of `commits`. */
  commit: string;
  /** The commits that make it. If the user has squashed it into another commit, this is its original merge. */
  commits: string[];
  /** null for a merge that OMC made. A check by an earlier pawl has none. */
  plan_id?: string | null;
  round: number;
  hypothesis: string;
  /** The confirmed gain at the time of the merge; null for a merge that OMC made. */
  kept_gain: number | null;
  /** Whether a model wrote it and no auditor gave a verdict. */
  unaudited: boolean;
}

export function keptChange(change: BranchChange, commits = editsOf(change)): KeptChange {
  const { round, hypothesis, attempts } = change;
  const [attempt] = attempts;
  return {
    commit: commits.at(-1) ?? '',
    commits,
    plan_id: attempt?.plan_id ?? null,
    round,
    hypothesis,
    kept_gain: attempt?.estimate?.gain ?? null,
    unaudited: attempt === undefined || isUnaudited(attempt),
  };
}

/** A commit on top of `tip` that reverts a change; undefined if the revert conflicts with later changes. */
export async function revertChange(
  repo: Repo,
  tip: string,
  change: KeptChange,
  date: Date,
): Promise<string | undefined> {
  const tree = await withoutCommits(repo, tip, change.commits);
  const message = `Take out a change from iteration ${change.round}\n\nThis reverts commit ${change.commit}.`;
  return tree && commitTree(repo, { tree, parents: [tip], message, date });
}
