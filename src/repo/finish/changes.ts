import { commitTree, mergeTree, treeOf } from '../../git/commits.js';
import { git, type Repo, splitNul } from '../../git/git.js';
import { changesIn, isUnaudited, type RoundRecord } from '../state/records.js';

/** A merge that the loop made on the improvement branch. */
export interface KeptChange {
  commit: string;
  round: number;
  hypothesis: string;
  /** The confirmed gain at the time of the merge; null for a merge that OMC made. */
  kept_gain: number | null;
  /** Whether a model wrote it and no auditor gave a verdict. */
  unaudited: boolean;
}

/** The kept changes on the branch, oldest first. They come from git, since the user may have rewritten the branch. */
export async function keptChanges(
  repo: Repo,
  origin: string,
  tip: string,
  history: readonly RoundRecord[],
): Promise<KeptChange[]> {
  const args = ['log', '-z', '--first-parent', '--merges', '--reverse', '--format=%H %s', `${origin}..${tip}`, '--'];
  const recorded = new Map(history.flatMap(changesIn).map((attempt) => [attempt.merge_commit, attempt]));
  return splitNul(await git(repo.top, args)).flatMap((line) => {
    const [, commit, round, subject = ''] = line.match(/^(\w+) Iteration (\d+): (.*?)(?: \(score: [^()]*\))?$/) ?? [];
    if (!commit) return [];
    const attempt = recorded.get(commit);
    if (attempt?.reverted) return [];
    const hypothesis = attempt && !attempt.together ? attempt.hypothesis : subject;
    const unaudited = attempt === undefined || isUnaudited(attempt);
    return [{ commit, round: Number(round), hypothesis, kept_gain: attempt?.estimate?.gain ?? null, unaudited }];
  });
}

/** A commit on top of `tip` that reverts a change; undefined if the revert conflicts with later changes. */
export async function revertChange(
  repo: Repo,
  tip: string,
  change: KeptChange,
  date: Date,
): Promise<string | undefined> {
  const tree = await treeWithout(repo, tip, change.commit);
  const message = `Take out a change from iteration ${change.round}\n\nThis reverts commit ${change.commit}.`;
  return tree && commitTree(repo, { tree, parents: [tip], message, date });
}

/** The tree of `tip` without what `merge` brought in. `merge` need not be its ancestor, so this works after a rebase. */
export async function treeWithout(repo: Repo, tip: string, merge: string): Promise<string | undefined> {
  const copyOf = async (commit: string, ...parents: string[]): Promise<string> =>
    commitTree(repo, { tree: await treeOf(repo, commit), parents, message: 'Revert', date: new Date(0) });
  const base = await copyOf(merge);
  return mergeTree(repo, await copyOf(tip, base), await copyOf(`${merge}^1`, base));
}
