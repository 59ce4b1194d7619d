// The improvement branch as it is in git now, which may not be as pawl left it.
import { changedEntries, commitTree, editTree, isAncestor, resolveCommit, treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { withCommits } from '../../git/replay.js';
import { PawlError } from '../../system/errors.js';
import { type SealSettings, sealsOf } from '../config/settings.js';
import type { BaselineRecord, RoundRecord } from '../state/records.js';
import { addsBenchmark, type Base } from './base.js';
import { misplaced, recordedPlace } from './change.js';
import { type BranchContents, readContents } from './contents.js';

export interface Position extends Base, BranchContents {
  fork: string;
  tip: string;
}

export async function readPosition(
  repo: Repo,
  history: readonly RoundRecord[],
  base: Base,
  tip: string,
): Promise<Position> {
  const { fork, targets, former } = base;
  if (!fork) {
    throw new PawlError(
      'The improvement branch shares no history with target_branch. Set target_branch to the branch that it grew from.',
    );
  }
  const outside = [fork, ...targets.map(({ commit }) => commit), ...former.map(({ id }) => id)];
  return { ...base, fork, tip, ...(await readContents(repo, history, { fork, outside, tip })) };
}

/** Whether the branch leaves the target at another commit than it did when `origin` was recorded. */
export async function hasBaseMoved(repo: Repo, position: Position, origin: string | undefined): Promise<boolean> {
  const { fork, tip } = position;
  if (misplaced(position.changes).some((change) => change.place === 'target' || recordedPlace(change) === 'target'))
    return true;
  if (!origin || fork === origin) return false;
  // An earlier pawl recorded the commit that `init` measured, which comes after the fork if `init` added the benchmark.
  return !(await isAncestor(repo, fork, origin)) || !(await isAncestor(repo, origin, tip));
}

/**
 * The original: the code at the fork, with the branch's benchmark, so that both sides are scored alike. If the branch has
 * added or changed the benchmark, that takes a new commit.
 */
export async function originalOf(
  repo: Repo,
  settings: SealSettings,
  { fork, tip, commits }: Pick<Position, 'fork' | 'tip' | 'commits'>,
  baseline: BaselineRecord | undefined,
): Promise<string> {
  const added = commits.filter((commit) => !commit.change && addsBenchmark(commit)).map(({ id }) => id);
  let tree = (await withCommits(repo, fork, added)) ?? (await treeOf(repo, fork));
  const isSealed = pathMatcher(sealsOf(settings), settings.subfolder);
  const sealed = (await changedEntries(repo, tree, tip)).filter(({ path }) => isSealed(path));
  if (sealed.length > 0) tree = await editTree(repo, tree, sealed);
  const measured = baseline?.commit && (await resolveCommit(repo, baseline.commit));
  for (const commit of [fork, measured]) if (commit && (await treeOf(repo, commit)) === tree) return commit;
  const message = "The original, with the improvement branch's benchmark";
  return commitTree(repo, { tree, parents: [fork], message, date: new Date(0) });
}
