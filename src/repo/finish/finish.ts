import { unusedRefNames, updateRefs } from '../../git/refs.js';
import { isByUser } from '../branch/contents.js';
import { originalOf, type Position } from '../branch/position.js';
import type { Settings } from '../config/settings.js';
import { type MeasuringOptions, type OpenBranch, withOpenBranch } from '../run/between-runs.js';
import { locateBranch } from '../run/recount.js';
import type { Topic } from '../state/topic.js';
import { lastUserCommit } from '../state/user-commit.js';
import { prune } from './ablation.js';
import { keptChange } from './changes.js';
import { checkTree, prepareOriginal, weighChanges } from './check-tree.js';
import type { OutputReference } from './final-correctness.js';
import type { CheckedBranch, FinalCheck } from './last-check.js';
import { checkLinearBranch, type LinearOptions } from './linear.js';

export interface FinishOptions extends MeasuringOptions, LinearOptions {
  linear?: boolean | undefined;
}

/** Measures the branch against the original on fresh runs, compares their outputs, and then measures without each change. */
export function finalCheck(topic: Topic, options: FinishOptions): Promise<{ check: FinalCheck; settings: Settings }> {
  return withOpenBranch(topic, options, async (open) => {
    const position = await locateBranch(open, open.tip);
    const checked = await (options.linear ? checkLinearBranch : checkImprovementBranch)(open, position, options);
    return { check: { ...checked, objective: open.config.goal.objective }, settings: open.settings };
  });
}

async function checkImprovementBranch(
  open: OpenBranch,
  position: Position,
  options: FinishOptions,
): Promise<CheckedBranch> {
  const { topic, store, settings, emit, branch, tip } = open;
  const kept = position.changes.filter(({ place }) => place === 'branch').map((change) => keptChange(change));
  emit({ type: 'notice', message: `Measuring ${branch} against the original.` });
  const original = await prepareOriginal(open, await originalOf(topic.repo, settings, position, store.baseline), tip);
  const reference = await outputReference(open, position, original.commit);
  const outcome = await checkTree(open, original, reference, tip, kept);
  const { ablation, changes } = await weighChanges(open, original, tip, outcome, kept);
  const checked = {
    ...outcome,
    ...{ branch, commit: tip, base: position.fork, original: original.commit, changes },
    ...{ base_rewritten: position.stale.length > 0, pruned: null, linear: null },
  };
  if (!options.prune) return checked;

  const { commit, removed } = await prune(ablation, changes);
  if (removed.length === 0) return checked;
  const rest = kept.filter((change) => !removed.includes(change.commit));
  const pruned = await checkTree(open, original, reference, commit, rest);
  const [name = ''] = await unusedRefNames(topic.repo, 'refs/heads/', [{ name: `${branch}-pruned`, object: commit }]);
  await updateRefs(topic.repo, [{ ref: `refs/heads/${name}`, to: commit }], 'prune');
  return { ...checked, pruned: { ...pruned, branch: name, commit, removed } };
}

/** The user's own commits may change the output on purpose, so only what came after them can be held to it. */
async function outputReference(
  { topic, store, tip }: OpenBranch,
  { commits }: Position,
  original: string,
): Promise<OutputReference> {
  if (!commits.some((commit) => isByUser(commit) && commit.parents.length === 1))
    return { commit: original, hasUserCommits: true };
  const users = await lastUserCommit(topic.repo, tip, store.history);
  return users === tip ? { commit: original, hasUserCommits: false } : { commit: users, hasUserCommits: true };
}
