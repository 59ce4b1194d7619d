import { mayEndEarly, provesGain } from '../../stats/sequential.js';
import { PawlError } from '../../system/errors.js';
import type { Format } from '../formats/read-score.js';
import type { Sample } from '../runner.js';
import { estimateOf, evidenceOf, hasBothOrders, isExact, leastGain } from './estimate.js';
import { memoryIn } from './memory.js';
import { type FailedSample, type Pair, reportProgress, runJob, shuffledRuns, takePairs } from './pairs.js';
import { runGuard } from './regression-checks.js';
import { describeFailure } from './rejections.js';
import type { MeasureContext, Memory, VerdictRules } from './types.js';

/** The accepted chance of a wrong `better`, and likewise of a wrong `worse`. */
const RISK = 0.007;
/** With no `min_gain`, noisy scores are the same if they are shown to be within this share of each other. */
const SAME_WITHIN = 0.01;

interface ComparedCommit {
  commit: string;
  score: number;
  /** The score of each run, in the order of the pairs. */
  samples: number[];
}

export interface Comparison {
  /** Of B against A. */
  verdict: 'better' | 'worse' | 'same' | 'inconclusive';
  a: ComparedCommit;
  b: ComparedCommit;
  /** In the score's unit; positive if B is better. */
  gain: number;
  /** Of the gain, at 95%. */
  interval: [number, number];
  pairs: number;
  /** The peak memory of A, as the baseline, and of B. */
  memory: Memory | null;
}

/** A side gave no score, or B failed the guard. */
export class NoScoreError extends PawlError {
  readonly headline: string;

  constructor(
    side: 'A' | 'B',
    readonly sample: FailedSample,
  ) {
    const fault = sample.failure === 'guard_failed' ? 'did not pass the guard' : 'has no score';
    const headline = `${side} (${sample.commit.slice(0, 10)}) ${fault}.`;
    super(`${headline} ${describeFailure(sample)}`);
    this.headline = headline;
  }
}

/** The benchmark's format. For `auto`, that takes one run of `a`. */
export async function findFormat(context: MeasureContext, a: string): Promise<Format> {
  if (context.bench.benchmark_format !== 'auto') return context.bench.benchmark_format;
  const [sample] = await runJob(context, shuffledRuns(context, 'benchmark', [a], 'format'));
  if (sample?.ok === false) throw new NoScoreError('A', sample);
  return sample?.format ?? 'auto';
}

/** Measures two commits in pairs until it is clear how `b` compares with `a`. Throws `NoScoreError`. */
export async function compareCommits(
  context: MeasureContext,
  a: string,
  b: string,
  { command = 'benchmark' }: { command?: 'benchmark' | 'holdout' } = {},
): Promise<Comparison> {
  const { rules } = context;
  const log: Sample[] = [];
  if (command === 'benchmark' && context.bench.guard_command !== null) {
    reportProgress(context, { phase: 'guard', done: 0, of: 1 });
    const failed = await runGuard(context, b, log);
    if (failed) throw new NoScoreError('B', failed);
  }
  const series = { key: `compare/${command}`, before: a, after: b, command, log };
  // If both sides are the same commit, it runs once, which is enough to give its score.
  const pairs = await takePairs(context, series, (soFar) => a === b || decide(rules, soFar) !== 'inconclusive');
  if ('failed' in pairs) throw new NoScoreError(pairs.side === 'before' ? 'A' : 'B', pairs.failed);
  const { before, after, gain, interval } = estimateOf(rules, pairs);
  return {
    verdict: a === b ? 'same' : decide(rules, pairs),
    a: { commit: a, score: before, samples: pairs.map((pair) => pair.before.score) },
    b: { commit: b, score: after, samples: pairs.map((pair) => pair.after.score) },
    gain,
    interval,
    pairs: pairs.length,
    memory: memoryIn(pairs) ?? null,
  };
}

function decide(rules: VerdictRules, pairs: readonly Pair[]): Comparison['verdict'] {
  const { before, gain, interval } = estimateOf(rules, pairs);
  const least = leastGain(rules, before);
  if (isExact(pairs)) {
    if (!mayEndEarly(pairs.length, gain === 0 || hasBothOrders(pairs), rules.max_pairs)) return 'inconclusive';
    return Math.abs(gain) <= least ? 'same' : gain > 0 ? 'better' : 'worse';
  }
  const proves = (these: readonly Pair[]): boolean =>
    provesGain(evidenceOf(rules, these, [], 0), { risk: RISK, maxPairs: rules.max_pairs, expectedSd: 0 });
  if (gain > least && proves(pairs)) return 'better';
  if (gain < -least && proves(pairs.map((pair) => ({ ...pair, before: pair.after, after: pair.before }))))
    return 'worse';
  const [low, high] = interval;
  const within = least || (low <= 0 && high >= 0 ? SAME_WITHIN * Math.abs(before) : 0);
  return pairs.length >= Math.min(8, rules.max_pairs) && pairs.length > 1 && -within <= low && high <= within
    ? 'same'
    : 'inconclusive';
}
