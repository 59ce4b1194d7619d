import { resolveCommit } from '../../git/commits.js';
import { git } from '../../git/git.js';
import { mergeBase, unusedRefNames, updateRefs } from '../../git/refs.js';
import { levelOf } from '../../measure/verdict/pairs.js';
import { PawlError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import type { Settings } from '../config/settings.js';
import { type MeasuringOptions, type OpenBranch, withOpenBranch } from '../run/between-runs.js';
import type { Topic } from '../state/topic.js';
import {
  type AblatedChange,
  type AblationContext,
  compareWithOriginal,
  type FinalComparison,
  measureContribution,
  prune,
} from './ablation.js';
import { keptChanges } from './changes.js';
import { correctnessChecker, type FinalCorrectness } from './final-correctness.js';

export interface FinishOptions extends MeasuringOptions {
  prune?: boolean | undefined;
}

/** A commit that the user may merge: whether its gain is real, and what is known of whether it is right. */
export interface FinalTree extends FinalComparison {
  correctness: FinalCorrectness;
}

export interface FinalCheck extends FinalTree {
  objective: string;
  branch: string;
  commit: string;
  /** What the branch was measured against. */
  original: string;
  changes: AblatedChange[];
  /** null without `prune`, or when no change could be removed. */
  pruned: (FinalTree & { branch: string; commit: string; removed: string[] }) | null;
}

/** Measures the branch against the original on fresh runs, compares their outputs, and then measures without each change. */
export function finalCheck(topic: Topic, options: FinishOptions): Promise<{ check: FinalCheck; settings: Settings }> {
  return withOpenBranch(topic, options, async (open) => {
    const { store, settings, config, context, emit, branch, tip } = open;
    const { origin, original, date } = await locateStart(open);
    const kept = await keptChanges(topic.repo, origin, tip, store.history);
    const { baseline, latest } = store;
    const levels =
      baseline && latest
        ? {
            original: levelOf(context, latest.noise, baseline.baseline_score),
            tip: levelOf(context, latest.noise, latest.standing.score),
          }
        : {};
    const ablation = { topic, context, tip, date, levels };
    const checkCorrectness = await correctnessChecker(open, original, kept);
    const checkTree = async (commit: string, removed: string[]): Promise<FinalTree> => {
      const outcome = await compareWithOriginal(ablation, original, commit);
      return { ...outcome, correctness: await checkCorrectness(commit, removed, outcome.memory) };
    };
    emit({ type: 'notice', message: `Measuring ${branch} against the original.` });
    const outcome = await checkTree(tip, []);
    const changes: AblatedChange[] = [];
    for (const [index, change] of kept.entries()) {
      const message = `Measuring without change ${index + 1} of ${kept.length}: ${oneLine(change.hypothesis, 80)}`;
      emit({ type: 'notice', message });
      changes.push(await measureContribution(ablation, change, { ...outcome, original }));
    }
    const pruned = options.prune ? await prunedBranch(ablation, branch, changes, checkTree) : null;
    const check = { ...outcome, objective: config.goal.objective, branch, commit: tip, original, changes, pruned };
    return { check, settings };
  });
}
async function locateStart({
  topic: { repo },
  store,
  settings,
  branch,
  tip,
}: OpenBranch): Promise<{ origin: string; original: string; date: Date }> {
  const recorded = store.baseline?.origin && (await resolveCommit(repo, store.baseline.origin));
  const origin = recorded || (await mergeBase(repo, settings.target_branch ?? 'HEAD', tip));
  if (!origin)
    throw new PawlError(
      `${branch} shares no history with target_branch. Set target_branch to the branch that it grew from.`,
    );
  // If the benchmark has changed, older commits may be unable to run it. So compare with the new baseline's commit.
  const baselineCommit = store.baseline?.commit && (await resolveCommit(repo, store.baseline.commit));
  const date = new Date(1000 * Number(await git(repo.top, ['log', '-1', '--format=%ct', tip, '--'])));
  return { origin, original: baselineCommit || origin, date };
}

async function prunedBranch(
  ablation: AblationContext,
  branch: string,
  changes: readonly AblatedChange[],
  checkTree: (commit: string, removed: string[]) => Promise<FinalTree>,
): Promise<FinalCheck['pruned']> {
  const { commit, removed } = await prune(ablation, changes);
  if (removed.length === 0) return null;
  const outcome = await checkTree(commit, removed);
  const [name = ''] = await unusedRefNames(ablation.topic.repo, 'refs/heads/', [
    { name: `${branch}-pruned`, object: commit },
  ]);
  await updateRefs(ablation.topic.repo, [{ ref: `refs/heads/${name}`, to: commit }], 'prune');
  return { ...outcome, branch: name, commit, removed };
}
