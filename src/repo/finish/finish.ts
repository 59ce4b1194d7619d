import { isAncestor } from '../../git/commits.js';
import { unusedRefNames, updateRefs } from '../../git/refs.js';
import { isByUser } from '../branch/contents.js';
import { alreadyIn } from '../branch/places.js';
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
  await warnOfMergedChanges(open, position);
  const start = await originalOf(topic.repo, settings, position, store.baseline);
  const original = await prepareOriginal(open, start, await laterBaseline(open, position));
  const reference = await outputReference(open, position, original.commit);
  const outcome = await checkTree(open, original, reference, tip, kept);
  const { ablation, changes } = await weighChanges(open, original, tip, outcome, kept);
  const checked = {
    ...outcome,
    branch,
    commit: tip,
    base: position.fork,
    base_rewritten: position.lost.length > 0,
    original: original.commit,
    changes,
    pruned: null,
    linear: null,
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

async function warnOfMergedChanges({ topic, emit }: OpenBranch, { target, fork, changes }: Position): Promise<void> {
  if (!target || target.commit === fork) return;
  const { size } = await alreadyIn(
    topic.repo,
    target.commit,
    changes.filter(({ place }) => place === 'branch'),
  );
  const message = `${target.name} has ${size} of the branch's changes already, and they count in its gain. \`pawl finish --linear${topic.flags}\` measures only what is new.`;
  if (size > 0) emit({ type: 'warning', message });
}

/** The commit at which the benchmark last changed, if that is on the branch. */
async function laterBaseline(
  { topic: { repo }, store }: OpenBranch,
  { fork, tip }: Position,
): Promise<{ commit: string; meaning: string } | undefined> {
  const { commit, after_round = 0 } = store.baseline ?? {};
  if (!commit || !(await isAncestor(repo, fork, commit)) || !(await isAncestor(repo, commit, tip))) return undefined;
  return {
    commit,
    meaning: `${commit.slice(0, 10)}${after_round > 0 ? `, and leaves out rounds 1 to ${after_round}` : ''}`,
  };
}

/** The user's own commits may change the output on purpose, so only what came after them can be held to it. */
async function outputReference(
  { topic, store, tip }: OpenBranch,
  { commits }: Position,
  original: string,
): Promise<OutputReference> {
  if (!commits.some((commit) => isByUser(commit) && commit.parents.length === 1))
    return { commit: original, isConclusive: true };
  const users = await lastUserCommit(topic.repo, tip, store.history);
  return users === tip ? { commit: original, isConclusive: false } : { commit: users, isConclusive: true };
}
