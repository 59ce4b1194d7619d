// Measures what each kept change still contributes, and removes the changes that contribute nothing.
import { treeOf } from '../../git/commits.js';
import { gainOf } from '../../measure/score.js';
import type { CaseTable } from '../../measure/verdict/case-table.js';
import { type Comparison, compareCommits, NoScoreError } from '../../measure/verdict/compare.js';
import { slack } from '../../measure/verdict/regression-checks.js';
import type { MeasureContext, Memory, Pairing, Ratio } from '../../measure/verdict/types.js';
import { deriveSeed } from '../../stats/random.js';
import { holdCommit } from '../state/held-commits.js';
import type { Topic } from '../state/topic.js';
import { type KeptChange, revertChange } from './changes.js';

export interface AblationContext {
  topic: Topic;
  context: MeasureContext;
  tip: string;
  /** The date of the commits that revert changes. It is fixed, so that finishing twice makes the same commits. */
  date: Date;
  /** For a noisy time or rate: the tip's score, which is the scale of the results. */
  level: number | undefined;
}

export interface AblatedChange extends KeptChange {
  /** How much better the final tree is with this change than without; null if it cannot be reverted cleanly. */
  gain: number | null;
  interval: [number, number] | null;
  /** `needed`: later changes conflict with its removal, or fail without it. */
  finding: 'pays' | 'idle' | 'unclear' | 'needed';
}

/** A commit compared with the original, on fresh runs. */
export interface FinalComparison extends Ratio, CaseTable {
  pairing: Pairing;
  baseline_score: number;
  final_score: number;
  gain: number;
  interval: [number, number];
  verdict: Comparison['verdict'];
  worse_case?: string;
  pairs: number;
  memory: Memory | null;
  holdout: (Omit<FinalComparison, 'holdout'> & { passed: boolean }) | null;
}

export async function compareWithOriginal(
  context: MeasureContext,
  { commit: original, level }: { commit: string; level: number | undefined },
  commit: string,
): Promise<FinalComparison> {
  const reshape = ({ a, b, ...rest }: Comparison): Omit<FinalComparison, 'holdout'> => ({
    baseline_score: a.score,
    final_score: b.score,
    ...rest,
  });
  const fresh = reseeded(context, commit);
  const main = reshape(await compareCommits(fresh, original, commit, { level }));
  if (!context.bench.holdout_command) return { ...main, holdout: null };
  const holdout = reshape(await compareCommits(fresh, original, commit, { command: 'holdout' }));
  const limit = { direction: context.rules.benchmark_direction, threshold: context.rules.regression_threshold };
  return { ...main, holdout: { ...holdout, passed: slack(limit, holdout.baseline_score, holdout.final_score) >= 0 } };
}

/** `whole` is the comparison of the tip with the original. */
export async function measureContribution(
  ablation: AblationContext,
  change: KeptChange,
  whole: FinalComparison & { original: string },
): Promise<AblatedChange> {
  const {
    topic: { repo },
    tip,
    date,
  } = ablation;
  const rest = whole.verdict === 'better' && (await revertChange(repo, tip, change, date));
  // If this is the only change, `whole` has just measured it. Measuring it again could only contradict that result.
  if (rest && (await treeOf(repo, rest)) === (await treeOf(repo, whole.original)))
    return { ...change, gain: whole.gain, interval: whole.interval, finding: 'pays' };
  const contribution = await contributionOf(ablation, tip, change);
  if (!contribution) return { ...change, gain: null, interval: null, finding: 'needed' };
  return { ...change, gain: contribution.gain, interval: contribution.interval, finding: contribution.finding };
}

/**
 * Reverts the idle changes one by one, newest first, and compares with the full tree each time. If two changes can
 * replace each other, each is idle when tested alone, and this keeps one of them.
 */
export async function prune(
  ablation: AblationContext,
  changes: readonly AblatedChange[],
): Promise<{ commit: string; removed: string[] }> {
  const pruned = { commit: ablation.tip, removed: [] as string[] };
  for (const change of changes.filter(({ finding }) => finding === 'idle').reverse()) {
    const contribution = await contributionOf(ablation, pruned.commit, change, 'again');
    if (contribution?.finding !== 'idle') continue;
    pruned.commit = contribution.commit;
    pruned.removed.unshift(change.commit);
  }
  return pruned;
}

interface Contribution extends Pick<Comparison, 'gain' | 'interval'> {
  commit: string;
  finding: AblatedChange['finding'];
}

/** How much better the tip is than `from` without the change. Undefined if the revert conflicts or gives no score. */
async function contributionOf(
  { topic, context, tip, date, level }: AblationContext,
  from: string,
  change: KeptChange,
  seedSuffix = '',
): Promise<Contribution | undefined> {
  const { repo } = topic;
  const commit = await revertChange(repo, from, change, date);
  if (!commit) return undefined;
  await holdCommit(topic, 'finish', commit);
  if ((await treeOf(repo, commit)) === (await treeOf(repo, tip)))
    return { commit, gain: 0, interval: [0, 0], finding: 'idle' };
  try {
    // The reduced tree is side B, because the guard runs only on that side.
    const { a, b, verdict, interval } = await compareCommits(reseeded(context, commit + seedSuffix), tip, commit, {
      level,
    });
    const gain = gainOf(context.rules.benchmark_direction, b.score, a.score);
    const [low, high] = [0 - interval[1], 0 - interval[0]];
    // An inconclusive change may still help. It is idle only if it is shown to have lost most of its earlier gain.
    const lostItsGain = change.kept_gain !== null && high < change.kept_gain / 2;
    const finding =
      verdict === 'worse' ? 'pays' : verdict !== 'inconclusive' || (lostItsGain && low <= 0) ? 'idle' : 'unclear';
    return { commit, gain, interval: [low, high], finding };
  } catch (error) {
    if (error instanceof NoScoreError && error.sample.commit === commit && error.sample.failure !== 'infrastructure')
      return undefined;
    throw error;
  }
}

function reseeded(context: MeasureContext, key: string): MeasureContext {
  return { ...context, seed: deriveSeed(context.seed, key) };
}
