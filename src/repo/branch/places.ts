// Tells from the files where each kept change is. Commits cannot show that after a revert or a squash.
import { changedEntries, isAncestor, treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { readRefs } from '../../git/refs.js';
import { withCommits, withoutCommits } from '../../git/replay.js';
import { type BranchChange, editsOf, recordedPlace } from './change.js';

/** `isEdited` says whether the branch has a commit that could hold a change, or undo one, without being that change. */
export async function findPlaces(
  repo: Repo,
  changes: readonly BranchChange[],
  { fork, tip, isEdited }: { fork: string; tip: string; isEdited: boolean },
): Promise<void> {
  const isListed = (change: BranchChange): boolean => change.commits.length > 0;
  const toTest = await readable(repo, isEdited ? changes : changes.filter((change) => !isListed(change)));
  const inTarget = await alreadyIn(repo, fork, toTest);
  const inTip = isEdited ? await stillIn(repo, fork, tip, toTest) : new Set(changes.filter(isListed));
  for (const change of changes) {
    // The target may have edited a merged change since, so that its files no longer show it.
    const wasMerged = recordedPlace(change) === 'target' && !isListed(change);
    // The target can have the commit of a reverted change, together with its revert.
    const staysOut = recordedPlace(change) === 'gone' && !inTip.has(change);
    const isMerged = wasMerged || (inTarget.has(change) && !staysOut);
    change.place = isMerged ? 'target' : inTip.has(change) ? 'branch' : 'gone';
  }
}

/** `git gc` removes the merge of a change that no branch has. */
async function readable(repo: Repo, changes: readonly BranchChange[]): Promise<BranchChange[]> {
  const found = await readRefs(repo, changes.flatMap(editsOf));
  return changes.filter((change) => editsOf(change).every((commit) => found.has(commit)));
}

/** Which of these changes, oldest first, `commit` has already: as they were merged, or by a squash or a cherry-pick. */
export async function alreadyIn(
  repo: Repo,
  commit: string,
  changes: readonly BranchChange[],
): Promise<Set<BranchChange>> {
  const whole = await treeOf(repo, commit);
  const [merged, copied] = [new Set<BranchChange>(), new Set<BranchChange>()];
  // A later change may have edited the same lines, so it is taken out before the one before it is tested.
  let tree = whole;
  for (const change of (await readable(repo, changes)).toReversed()) {
    const edits = editsOf(change);
    if (await isAncestor(repo, edits[0] ?? '', commit)) merged.add(change);
    else if ((await withCommits(repo, tree, edits)) === tree) copied.add(change);
    else continue;
    tree = (await withoutCommits(repo, tree, edits)) ?? tree;
  }
  // A change that only undoes part of an earlier one seems to be in any tree that lacks both.
  tree = whole;
  for (const change of copied.size > 0 ? await readable(repo, changes) : []) {
    if (merged.has(change) || change.place === 'gone' || (copied.has(change) && tree === whole)) continue;
    const next = (await withCommits(repo, tree, editsOf(change))) ?? tree;
    if (next !== tree) copied.delete(change);
    tree = next;
  }
  return new Set([...merged, ...copied]);
}

/** Which of these changes, oldest first, are in the files of `tip`. One that was taken out counts only if all of it is back. */
async function stillIn(
  repo: Repo,
  fork: string,
  tip: string,
  changes: readonly BranchChange[],
): Promise<Set<BranchChange>> {
  const found = new Set<BranchChange>();
  let tree = await treeOf(repo, tip);
  for (const change of changes.toReversed()) {
    const edits = editsOf(change);
    if (recordedPlace(change) === 'gone' && (await withCommits(repo, tree, edits)) !== tree) continue;
    const without = await withoutCommits(repo, tree, edits);
    // If the user has edited its lines, it counts for as long as the branch changes one of its files.
    if (without ? without !== tree : await changesItsFiles(repo, fork, tree, edits)) found.add(change);
    tree = without ?? tree;
  }
  return found;
}

async function changesItsFiles(repo: Repo, fork: string, tree: string, edits: readonly string[]): Promise<boolean> {
  const changed = new Set((await changedEntries(repo, fork, tree)).map(({ path }) => path));
  const own = await Promise.all(edits.map((commit) => changedEntries(repo, `${commit}^1`, commit)));
  return own.flat().some(({ path }) => changed.has(path));
}
