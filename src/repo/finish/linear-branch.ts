// The branch `improve/<goal>-linear`. Pawl replaces it each time, unless the user has worked on it.
import { resolveCommit } from '../../git/commits.js';
import { listRefs, updateRefs } from '../../git/refs.js';
import { PawlError } from '../../system/errors.js';
import type { OpenBranch } from '../run/between-runs.js';
import { refuseIfCheckedOut } from '../run/branch.js';
import type { Topic } from '../state/topic.js';

function madePrefix({ slug }: Topic): string {
  return `refs/pawl/linear/${slug}`;
}

/** Every commit at which pawl has left the linear branch. */
export async function madeLinearTips(topic: Topic): Promise<string[]> {
  return [...(await listRefs(topic.repo, [madePrefix(topic)])).values()];
}

/** Where the branch is now, or null. Throws if pawl may not replace it. */
export async function replaceableTip({ topic, settings }: OpenBranch, name: string): Promise<string | null> {
  const tip = await resolveCommit(topic.repo, `refs/heads/${name}`);
  if (!tip) return null;
  await refuseIfCheckedOut(topic, settings, name);
  if ((await madeLinearTips(topic)).includes(tip)) return tip;
  throw new PawlError(
    `${name} has commits that pawl did not make, so it was not replaced. Rename it (\`git branch -m ${name} NEW\`) or delete it, then run the command again.`,
  );
}

export async function moveLinearBranch(open: OpenBranch, name: string, commit: string): Promise<void> {
  const { topic } = open;
  const branch = { ref: `refs/heads/${name}`, to: commit, from: await replaceableTip(open, name) };
  await updateRefs(topic.repo, [branch, { ref: `${madePrefix(topic)}/${commit}`, to: commit }], 'finish --linear');
}
