import { resolveCommit } from '../../git/commits.js';
import { git } from '../../git/git.js';
import { mergeBase, unusedRefNames, updateRefs } from '../../git/refs.js';
import { PawlError } from '../../system/errors.js';
import { killOrphans } from '../../system/orphans.js';
import { oneLine } from '../../system/text.js';
import { Config } from '../config/config.js';
import { type Consent, requireConsent } from '../config/consent.js';
import type { Settings } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import { freshSeed, measureContextFor, type OpenRunner } from '../measure-context.js';
import { releaseUpdates } from '../state/held-commits.js';
import { TopicStore } from '../state/store.js';
import { lockTopic, pidDirOf, type Topic } from '../state/topic.js';
import { improvementBranch } from '../state/topic-status.js';
import {
  type AblatedChange,
  type AblationContext,
  compareWithOriginal,
  type FinalComparison,
  measureContribution,
  prune,
} from './ablation.js';
import { keptChanges } from './changes.js';

export interface FinishOptions {
  prune?: boolean | undefined;
  consent?: Consent | undefined;
  openRunner: OpenRunner;
  emit: (event: RepoEvent) => void;
  signal?: AbortSignal | undefined;
}

export interface FinalCheck extends FinalComparison {
  objective: string;
  branch: string;
  commit: string;
  /** What the branch was measured against. */
  original: string;
  changes: AblatedChange[];
  /** null without `prune`, or when no change could be removed. */
  pruned: (FinalComparison & { branch: string; commit: string; removed: string[] }) | null;
}

/** Measures the branch against the original on fresh runs, and then without each of its changes. */
export async function finalCheck(
  topic: Topic,
  options: FinishOptions,
): Promise<{ check: FinalCheck; settings: Settings }> {
  const { emit, signal } = options;
  const { settings, goal } = new Config(topic, (message) => emit({ type: 'warning', message }));
  await requireConsent(topic, settings, options.consent);
  const lock = await lockTopic(topic);
  try {
    await killOrphans(pidDirOf(topic));
    const store = new TopicStore(topic);
    const { branch, tip, origin, original, date } = await locateBranch(topic, store, settings);
    const kept = await keptChanges(topic.repo, origin, tip, store.history);
    const runner = await options.openRunner(topic, settings, emit);
    try {
      const context = measureContextFor(settings, { runner, seed: freshSeed(), onEvent: emit, signal });
      const ablation = { topic, context, tip, date };
      emit({ type: 'notice', message: `Measuring ${branch} against the original.` });
      const outcome = await compareWithOriginal(ablation, original, tip);
      const changes: AblatedChange[] = [];
      for (const [index, change] of kept.entries()) {
        const message = `Measuring without change ${index + 1} of ${kept.length}: ${oneLine(change.hypothesis, 80)}`;
        emit({ type: 'notice', message });
        changes.push(await measureContribution(ablation, change, { ...outcome, original }));
      }
      const pruned = options.prune ? await prunedBranch(ablation, branch, original, changes) : null;
      const check = { ...outcome, objective: goal.objective, branch, commit: tip, original, changes, pruned };
      return { check, settings };
    } finally {
      await runner.close();
      await updateRefs(topic.repo, await releaseUpdates(topic, 'finish'), 'release commits');
    }
  } finally {
    lock.release();
  }
}

async function locateBranch(
  { repo, flags }: Topic,
  store: TopicStore,
  settings: Settings,
): Promise<Record<'branch' | 'tip' | 'origin' | 'original', string> & { date: Date }> {
  const branch = improvementBranch(store.topicStatus.goal_slug ?? '');
  const tip = await resolveCommit(repo, `refs/heads/${branch}`);
  if (!tip)
    throw new PawlError(
      `The branch ${branch} does not exist, so there is nothing to finish. Run \`pawl run${flags}\` first.`,
    );
  const recorded = store.baseline?.origin && (await resolveCommit(repo, store.baseline.origin));
  const origin = recorded || (await mergeBase(repo, settings.target_branch ?? 'HEAD', tip));
  if (!origin)
    throw new PawlError(
      `${branch} shares no history with target_branch. Set target_branch to the branch that it grew from.`,
    );
  // If the benchmark has changed, older commits may be unable to run it. So compare with the new baseline's commit.
  const baselineCommit = store.baseline?.commit && (await resolveCommit(repo, store.baseline.commit));
  const date = new Date(1000 * Number(await git(repo.top, ['log', '-1', '--format=%ct', tip, '--'])));
  return { branch, tip, origin, original: baselineCommit || origin, date };
}

async function prunedBranch(
  ablation: AblationContext,
  branch: string,
  original: string,
  changes: readonly AblatedChange[],
): Promise<FinalCheck['pruned']> {
  const { commit, removed } = await prune(ablation, changes);
  if (removed.length === 0) return null;
  const outcome = await compareWithOriginal(ablation, original, commit);
  const [name = ''] = await unusedRefNames(ablation.topic.repo, 'refs/heads/', [
    { name: `${branch}-pruned`, object: commit },
  ]);
  await updateRefs(ablation.topic.repo, [{ ref: `refs/heads/${name}`, to: commit }], 'prune');
  return { ...outcome, branch: name, commit, removed };
}
