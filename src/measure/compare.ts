import { mayEndEarly, provesGain } from '../stats/sequential.js';
import { PawlError } from '../system/errors.js';
import { estimateOf, evidenceOf, hasBothOrders, isExact, leastGain } from './estimate.js';
import { describeFailure } from './losses.js';
import { announce, block, type Failed, type Pair, runJob, type Series, takePairs } from './pairs.js';
import type { Format, Sample } from './runner.js';
import { runGuard } from './safeguards.js';
import type { Referee, Rules } from './verdict.js';

/** The accepted chance of a wrong `better`, and likewise of a wrong `worse`. */
const RISK = 0.007;
/** With no `min_gain`, noisy scores are the same if they are shown to be within this share of each other. */
const SAME_WITHIN = 0.01;

interface Side {
  commit: string;
  score: number;
  /** The score of each run, in the order of the pairs. */
  samples: number[];
}

export interface Comparison {
  /** Of B against A. */
  verdict: 'better' | 'worse' | 'same' | 'inconclusive';
  a: Side;
  b: Side;
  /** In the score's unit; positive if B is better. */
  gain: number;
  /** Of the gain, at 95%. */
  interval: [number, number];
  pairs: number;
}

/** A side gave no score, or B failed the guard. */
export class NoScoreError extends PawlError {
  readonly headline: string;

  constructor(
    side: 'A' | 'B',
    readonly sample: Failed,
  ) {
    const fault = sample.failure === 'guard_failed' ? 'did not pass the guard' : 'has no score';
    const headline = `${side} (${sample.commit.slice(0, 10)}) ${fault}.`;
    super(`${headline} ${describeFailure(sample)}`);
    this.headline = headline;
  }
}

/** The benchmark's format. For `auto`, that takes one run of `a`. */
export async function findFormat(referee: Referee, a: string): Promise<Format> {
  if (referee.bench.benchmark_format !== 'auto') return referee.bench.benchmark_format;
  const [sample] = await runJob(referee, block(referee, 'benchmark', [a], 'format'));
  if (sample?.ok === false) throw new NoScoreError('A', sample);
  return sample?.format ?? 'auto';
}

/** Measures two commits in pairs until it is clear how `b` stands to `a`. Throws `NoScoreError`. */
export async function compareCommits(
  referee: Referee,
  a: string,
  b: string,
  { command = 'benchmark' }: { command?: Series['command'] } = {},
): Promise<Comparison> {
  const { rules } = referee;
  const log: Sample[] = [];
  if (command === 'benchmark' && referee.bench.guard_command !== null) {
    announce(referee, { phase: 'guard', done: 0, of: 1 });
    const failed = await runGuard(referee, b, log);
    if (failed) throw new NoScoreError('B', failed);
  }
  const series = { key: `compare/${command}`, before: a, after: b, command, log };
  // One commit on both sides runs once a pair, which is enough to give its score.
  const pairs = await takePairs(referee, series, (soFar) => a === b || decide(rules, soFar) !== 'inconclusive');
  if ('failed' in pairs) throw new NoScoreError(pairs.side === 'before' ? 'A' : 'B', pairs.failed);
  const { before, after, gain, interval } = estimateOf(rules, pairs);
  return {
    verdict: a === b ? 'same' : decide(rules, pairs),
    a: { commit: a, score: before, samples: pairs.map((pair) => pair.before.score) },
    b: { commit: b, score: after, samples: pairs.map((pair) => pair.after.score) },
    gain,
    interval,
    pairs: pairs.length,
  };
}

function decide(rules: Rules, pairs: readonly Pair[]): Comparison['verdict'] {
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
