// Measures what each kept change still contributes, and what is left without those that contribute nothing.
import { treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { type Comparison, compareCommits, NoScoreError } from '../../measure/compare.js';
import { gainOf, type Referee } from '../../measure/verdict.js';
import { deriveSeed } from '../../stats/random.js';
import { type KeptChange, without } from './changes.js';

export interface Scales {
  repo: Repo;
  referee: Referee;
  tip: string;
  /** Dates the commits that take changes out, so that finishing twice makes the same ones. */
  date: Date;
}

export interface WeighedChange extends KeptChange {
  /** How much better the final tree is with it than without it; null if it cannot be taken out cleanly. */
  gain: number | null;
  interval: [number, number] | null;
  /** `needed`: later changes conflict with its removal, or fail without it. */
  finding: 'pays' | 'idle' | 'unclear' | 'needed';
}

/** A tree against the original, on fresh runs. */
export interface Outcome {
  baseline_score: number;
  final_score: number;
  gain: number;
  interval: [number, number];
  verdict: Comparison['verdict'];
  pairs: number;
  holdout: (Omit<Outcome, 'holdout'> & { passed: boolean }) | null;
}

export async function measureOutcome({ referee }: Scales, original: string, commit: string): Promise<Outcome> {
  const reshape = ({ a, b, gain, interval, verdict, pairs }: Comparison): Omit<Outcome, 'holdout'> => ({
    baseline_score: a.score,
    final_score: b.score,
    gain,
    interval,
    verdict,
    pairs,
  });
  const fresh = reseeded(referee, commit);
  const main = reshape(await compareCommits(fresh, original, commit));
  if (!referee.bench.holdout_command) return { ...main, holdout: null };
  const holdout = reshape(await compareCommits(fresh, original, commit, { command: 'holdout' }));
  const allowed = referee.rules.regression_threshold * Math.abs(holdout.baseline_score);
  return { ...main, holdout: { ...holdout, passed: -holdout.gain <= allowed } };
}

/** `whole` is the tip against the original. */
export async function weigh(
  scales: Scales,
  change: KeptChange,
  whole: Outcome & { original: string },
): Promise<WeighedChange> {
  const { repo, tip, date } = scales;
  const rest = whole.verdict === 'better' && (await without(repo, tip, change, date));
  // A sole change has just been measured, and a second look could only contradict the first.
  if (rest && (await treeOf(repo, rest)) === (await treeOf(repo, whole.original)))
    return { ...change, gain: whole.gain, interval: whole.interval, finding: 'pays' };
  const loss = await lossWithout(scales, scales.tip, change);
  if (!loss) return { ...change, gain: null, interval: null, finding: 'needed' };
  return { ...change, gain: loss.gain, interval: loss.interval, finding: loss.finding };
}

/**
 * Takes out the idle changes one after another, newest first, each time against the full tree. Two changes that stand
 * in for each other are both idle alone, and this keeps one of them.
 */
export async function prune(
  scales: Scales,
  changes: readonly WeighedChange[],
): Promise<{ commit: string; removed: string[] }> {
  const pruned = { commit: scales.tip, removed: [] as string[] };
  for (const change of changes.filter(({ finding }) => finding === 'idle').reverse()) {
    const loss = await lossWithout(scales, pruned.commit, change, 'again');
    if (loss?.finding !== 'idle') continue;
    pruned.commit = loss.commit;
    pruned.removed.unshift(change.commit);
  }
  return pruned;
}

interface Loss extends Pick<Comparison, 'gain' | 'interval'> {
  commit: string;
  finding: WeighedChange['finding'];
}

/** What the full tree has over `from` with the change taken out. */
async function lossWithout(
  { repo, referee, tip, date }: Scales,
  from: string,
  change: KeptChange,
  pass = '',
): Promise<Loss | undefined> {
  const commit = await without(repo, from, change, date);
  if (!commit) return undefined;
  if ((await treeOf(repo, commit)) === (await treeOf(repo, tip)))
    return { commit, gain: 0, interval: [0, 0], finding: 'idle' };
  try {
    // The reduced tree is side B, which is the side that faces the guard.
    const { a, b, verdict, interval } = await compareCommits(reseeded(referee, commit + pass), tip, commit);
    const gain = gainOf(referee.rules.benchmark_direction, b.score, a.score);
    const [low, high] = [0 - interval[1], 0 - interval[0]];
    // Not proven to help is not proven useless: an unclear change is idle only if it is shown to have lost its old gain.
    const faded = change.kept_gain !== null && high < change.kept_gain / 2;
    const finding =
      verdict === 'worse' ? 'pays' : verdict !== 'inconclusive' || (faded && low <= 0) ? 'idle' : 'unclear';
    return { commit, gain, interval: [low, high], finding };
  } catch (error) {
    if (error instanceof NoScoreError && error.sample.commit === commit && error.sample.failure !== 'infrastructure')
      return undefined;
    throw error;
  }
}

function reseeded(referee: Referee, key: string): Referee {
  return { ...referee, seed: deriveSeed(referee.seed, key) };
}
