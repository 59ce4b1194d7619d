// Applies the edits of commits to another tree, or takes them out of it, with no checkout.
import { commitTree, mergeTree, treeOf } from './commits.js';
import type { Repo } from './git.js';

/** The tree of `onto` with what each commit changes in its first parent. Undefined if that conflicts. */
export async function withCommits(repo: Repo, onto: string, commits: readonly string[]): Promise<string | undefined> {
  let tree: string | undefined = await treeOf(repo, onto);
  for (const commit of commits) tree &&= await withEdit(repo, tree, `${commit}^1`, commit);
  return tree;
}

/** The tree of `from` without those changes. The commits need not be its ancestors. Undefined if that conflicts. */
export async function withoutCommits(
  repo: Repo,
  from: string,
  commits: readonly string[],
): Promise<string | undefined> {
  let tree: string | undefined = await treeOf(repo, from);
  for (const commit of commits.toReversed()) tree &&= await withEdit(repo, tree, commit, `${commit}^1`);
  return tree;
}

/** Git 2.38 cannot be told which base to merge from, so the three trees are given a history of their own. */
async function withEdit(repo: Repo, tree: string, before: string, after: string): Promise<string | undefined> {
  const [old, edited] = [await treeOf(repo, before), await treeOf(repo, after)];
  if (tree === old || tree === edited) return edited;
  const commitOf = (content: string, ...parents: string[]): Promise<string> =>
    commitTree(repo, { tree: content, parents, message: 'Replay', date: new Date(0) });
  const base = await commitOf(old);
  return mergeTree(repo, await commitOf(tree, base), await commitOf(edited, base));
}
