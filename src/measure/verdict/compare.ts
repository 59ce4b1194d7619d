import { type Evidence, provesGain } from '../../stats/sequential.js';
import { mean, median, standardDeviation } from '../../stats/summary.js';
import { PawlError } from '../../system/errors.js';
import type { Sample } from '../runner.js';
import { inScoreUnits } from '../score.js';
import { estimateOf, evidenceOf, gainIn, hasBothOrders, isExact, leastGain } from './estimate.js';
import { lossHiddenByLoad, reasonForTurns, UNKNOWN_GAIN } from './in-turn.js';
import { memoryIn } from './memory.js';
import {
  type FailedRun,
  type FailedSample,
  type Pair,
  type PairSeries,
  reportProgress,
  runsTogether,
  takePairs,
} from './pairs.js';
import { type Proof, proofFrom, withCases } from './proof.js';
import { runGuard } from './regression-checks.js';
import { describeFailure } from './rejections.js';
import type { Estimate, MeasureContext, Memory, VerdictRules } from './types.js';

/** The accepted chance of a wrong `better`, and likewise of a wrong `worse`. */
const RISK = 0.007;
/** With no `min_gain`, noisy scores are the same if they are shown to be within this share of each other. */
const SAME_WITHIN = 0.01;

/** How many ties show that coarse scores are the same. A run that fails one time in five slips through 1% of the time. */
const TIES = 20;

interface ComparedCommit {
  commit: string;
  score: number;
  /** The score of each run, in the order of the pairs. */
  samples: number[];
}

export interface Comparison extends Omit<Estimate, 'before' | 'after'> {
  /** Of B against A. */
  verdict: 'better' | 'worse' | 'same' | 'inconclusive';
  a: ComparedCommit;
  b: ComparedCommit;
  /** Why the pairs ran in turn, although the benchmark suits one core. */
  in_turn?: string;
  /** Why a gain that the pairs proved does not count. */
  doubt?: string;
  /** The case that is worse beyond `regression_threshold`. That makes B worse, whatever the mean does. */
  worse_case?: string;
  /** The peak memory of A, as the baseline, and of B. */
  memory: Memory | null;
}

/** A side gave no score, or B failed the guard. */
export class NoScoreError extends PawlError {
  readonly headline: string;
  /** The end of the headline, after the side's name. */
  readonly fault: string;

  constructor(
    readonly side: 'A' | 'B',
    readonly sample: FailedSample,
  ) {
    const fault = sample.failure === 'guard_failed' ? 'did not pass the guard' : 'has no score';
    const headline = `${side} (${sample.commit.slice(0, 10)}) ${fault}.`;
    super(`${headline} ${describeFailure(sample)}`);
    this.headline = headline;
    this.fault = fault;
  }
}

interface CompareOptions {
  command?: 'benchmark' | 'holdout';
  /** For a noisy time or rate: A's recorded score, which is the scale of the result. */
  level?: number | undefined;
}

/** Measures two commits in pairs until it is clear how `b` compares with `a`. Throws `NoScoreError`. */
export async function compareCommits(
  context: MeasureContext,
  a: string,
  b: string,
  { command = 'benchmark', level }: CompareOptions = {},
): Promise<Comparison> {
  const log: Sample[] = [];
  if (command === 'benchmark' && context.bench.guard_command !== null) {
    reportProgress(context, { phase: 'guard', done: 0, of: 1 });
    const failed = await runGuard(context, b, log);
    if (failed) throw new NoScoreError('B', failed);
  }
  const series = { key: `compare/${command}`, before: a, after: b, command, log, level };
  // If both sides are the same commit, it runs once, which is enough to give its score.
  if (a === b)
    return { ...(await measure(context, { ...series, level: undefined, inTurn: true, most: 1 })), verdict: 'same' };
  if (command === 'holdout' || !runsTogether(context)) return measure(context, series);

  let reason = orThrow(await reasonForTurns(context, { ...series, key: 'watch' }, UNKNOWN_GAIN));
  if (!reason) {
    const together = await measure(context, series);
    reason = orThrow(await reasonForTurns(context, { ...series, key: 'watch/result' }, 1 - (together.ratio ?? 1)));
    if (!reason) return together;
  }
  return { ...(await measure(context, { ...series, inTurn: true })), in_turn: reason };
}

function orThrow<T extends string | Pair[] | undefined>(result: T | FailedRun): T {
  if (typeof result === 'object' && 'failed' in result)
    throw new NoScoreError(result.side === 'before' ? 'A' : 'B', result.failed);
  return result;
}

async function measure(context: MeasureContext, series: PairSeries): Promise<Comparison> {
  const pairs = orThrow(await takePairs(context, series, (soFar) => decide(context, soFar).isOver));
  const { verdict, proof } = decide(context, pairs);
  const { before, after, ...estimate } = withCases(context, estimateOf(context.rules, pairs), pairs, proof);
  const scale = estimate.timing ? before / median(pairs.map((pair) => pair.before.score)) : 1;
  const doubt =
    verdict === 'better' && !isExact(pairs)
      ? await lossHiddenByLoad(context, { ...series, key: 'watch/load' }, pairs)
      : undefined;
  return {
    verdict: doubt ? 'inconclusive' : verdict,
    ...(doubt && { doubt }),
    ...(proof.regression && verdict === 'worse' && { worse_case: proof.regression }),
    a: { commit: series.before, score: before, samples: pairs.map((pair) => scale * pair.before.score) },
    b: { commit: series.after, score: after, samples: pairs.map((pair) => scale * pair.after.score) },
    ...estimate,
    memory: memoryIn(pairs) ?? null,
  };
}

/** A frugal comparison looks only for a difference that stands out from the noise. */
function isNotWorthMore({ rules, method }: MeasureContext, pairs: readonly Pair[]): boolean {
  const gains = pairs.map((pair) => gainIn(rules, pair));
  return method?.frugal === true && pairs.length >= 4 && Math.abs(mean(gains)) < standardDeviation(gains);
}

function decide(
  context: MeasureContext,
  pairs: readonly Pair[],
): { verdict: Comparison['verdict']; isOver: boolean; proof: Proof } {
  const { rules, method } = context;
  // The frugal test takes its risk at every look.
  const plan = {
    risk: method?.frugal ? RISK / 2 : RISK,
    maxPairs: rules.max_pairs,
    expectedSd: 0,
    frugal: method?.frugal,
  };
  const evidenceIn = (these: readonly Pair[]): Evidence =>
    evidenceOf(rules, these, [], { sd: 0, freedom: these.length - 1 });
  const proof = proofFrom(context, pairs, evidenceIn(pairs), plan);
  const estimate = estimateOf(rules, pairs);
  const { before, gain, timing } = estimate;
  const least = leastGain(rules, before, timing);
  if (isExact(pairs)) {
    const isKnown = areEnoughRepeats(context, pairs, gain);
    const isOver = isKnown || (method?.frugal === true && gain === 0 && pairs.length >= 4);
    const verdict = proof.regression || gain < -least ? 'worse' : gain > least ? 'better' : 'same';
    return { verdict: isKnown ? verdict : 'inconclusive', isOver, proof: { ...proof, byCasesAlone: false } };
  }
  if (proof.isProven) return { verdict: 'better', isOver: proof.isOver, proof };
  if (proof.regression && pairs.length > 1)
    return { verdict: 'worse', isOver: proof.isOver && pairs.length >= 4, proof };
  const swapped = pairs.map((pair) => ({ ...pair, before: pair.after, after: pair.before }));
  if (gain < -least && provesGain(evidenceIn(swapped), plan)) return { verdict: 'worse', isOver: true, proof };
  if (proof.mayBeProvenByCase) return { verdict: 'inconclusive', isOver: false, proof };
  const isSame = areAlike(rules, pairs, estimate);
  return { verdict: isSame ? 'same' : 'inconclusive', isOver: isSame || isNotWorthMore(context, pairs), proof };
}

function areAlike(
  rules: VerdictRules,
  pairs: readonly Pair[],
  { before, interval, timing, spikes }: Estimate,
): boolean {
  const least = leastGain(rules, before, timing);
  const [low, high] = interval;
  const within =
    inScoreUnits(rules.min_gain, before) || (low <= least && high >= -least ? SAME_WITHIN * Math.abs(before) : 0);
  // Spikes may be the whole difference, as with a test that fails now and then.
  const withSpikes = spikes > 0 ? Math.abs(mean(pairs.map((pair) => gainIn(rules, pair)))) : 0;
  const isClose = -within <= low && high <= within && withSpikes <= within;
  return pairs.length >= Math.min(8, rules.max_pairs) && pairs.length > 1 && isClose;
}

/** Whether scores that have not varied so far count as exact. Coarse scores often tie by chance. */
function areEnoughRepeats({ rules, method }: MeasureContext, pairs: readonly Pair[], gain: number): boolean {
  const digits = Math.abs(pairs[0]?.before.score ?? 0)
    .toExponential()
    .replace(/\.|e.*/g, '').length;
  if (pairs.length >= 2 && (pairs.length >= rules.max_pairs || (method?.frugal && digits >= 4))) return true;
  if (gain !== 0) return pairs.length >= 4 && hasBothOrders(pairs);
  return pairs.length >= (digits >= 4 ? 4 : TIES);
}
