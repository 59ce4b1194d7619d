import { commitTree, mergeTree, treeOf } from '../../git/commits.js';
import { git, type Repo, splitNul } from '../../git/git.js';
import { keptIn, type RoundRecord } from '../state/records.js';

/** A merge that the loop made on the improvement branch. */
export interface KeptChange {
  commit: string;
  round: number;
  hypothesis: string;
  /** The confirmed gain at the time of the merge; null for a merge that OMC made. */
  kept_gain: number | null;
}

/** The kept changes on the branch, oldest first. They come from git, since the user may have rewritten the branch. */
export async function keptChanges(
  repo: Repo,
  origin: string,
  tip: string,
  history: readonly RoundRecord[],
): Promise<KeptChange[]> {
  const args = ['log', '-z', '--first-parent', '--merges', '--reverse', '--format=%H %s', `${origin}..${tip}`, '--'];
  const recorded = new Map(history.flatMap(keptIn).map((attempt) => [attempt.merge_commit, attempt]));
  return splitNul(await git(repo.top, args)).flatMap((line) => {
    const [, commit, round, subject = ''] = line.match(/^(\w+) Iteration (\d+): (.*?)(?: \(score: [^()]*\))?$/) ?? [];
    if (!commit) return [];
    const attempt = recorded.get(commit);
    const hypothesis = attempt?.hypothesis ?? subject;
    return [{ commit, round: Number(round), hypothesis, kept_gain: attempt?.estimate?.gain ?? null }];
  });
}

/** A commit on top of `tip` that reverts a change; undefined if the revert conflicts with later changes. */
export async function revertChange(
  repo: Repo,
  tip: string,
  change: KeptChange,
  date: Date,
): Promise<string | undefined> {
  const before = await treeOf(repo, `${change.commit}^1`);
  const undo = await commitTree(repo, { tree: before, parents: [change.commit], message: 'Undo', date });
  const tree = await mergeTree(repo, tip, undo);
  const message = `Take out a change from iteration ${change.round}\n\nThis reverts commit ${change.commit}.`;
  return tree && commitTree(repo, { tree, parents: [tip], message, date });
}
