import { mean, median } from '../../stats/summary.js';
import { duration } from '../../system/text.js';
import type { Sample } from '../runner.js';
import { type FailedRun, type Pair, type PairSeries, takePairs } from './pairs.js';
import { describeFailure } from './rejections.js';
import type { MeasureContext } from './types.js';

/** The gain to assume before any is measured. Only a large difference then counts. */
export const UNKNOWN_GAIN = 0.4;
/** A shared core hides a gain from less waiting or more threads. A change that gains this share so is timed in turn. */
const HIDDEN_GAIN = 0.05;
/** A machine is busy if a run takes this many times what its work and its waits need. */
const BUSY = 1.15;
/** Smaller differences are within the error of watching. */
const LEAST = { waitSeconds: 0.004, waitShare: 0.003, parallelShare: 0.08 };

/**
 * Why the pairs of this series should run in turn, if they should. It watches each side alone, and asks whether a
 * difference in waiting or in parallel work could undo half of `gain`, which is a share of the score. It takes the answer
 * of two pairs that agree, unless the first shows nothing near that.
 */
export async function reasonForTurns(
  context: MeasureContext,
  series: PairSeries,
  gain: number,
): Promise<string | FailedRun | undefined> {
  const pairs = await watchPairs(context, series, Math.abs(gain) / 2);
  return 'failed' in pairs ? pairs : reasonsIn(pairs, Math.abs(gain) / 2)[1];
}

/**
 * On a busy machine a wait costs less than it should, and a second thread gains less, so pairs in turn can mislead too.
 * This says so if the later side of these pairs loses more by waits and threads than it saves in CPU time.
 */
export async function lossHiddenByLoad(
  context: MeasureContext,
  series: PairSeries,
  timed: readonly Pair[],
): Promise<string | undefined> {
  const { method, rules, bench } = context;
  const applies =
    method?.timing && !method.frugal && rules.pairing !== 'sequential' && bench.benchmark_format !== 'cpu';
  if (!applies || series.command !== 'benchmark' || timed.some(({ after }) => after.together || !after.wall_seconds))
    return undefined;
  const pairs = await watchPairs(context, series, 0);
  if ('failed' in pairs) return `it failed when its threads were watched. ${describeFailure(pairs.failed)}`;
  const reason = reasonsIn(pairs, 0)[1];
  const extra = ({ threads }: Sample): number => (threads ? threads.blocked_seconds - threads.parallel_seconds : 0);
  const lost = median(pairs.map(({ before, after }) => extra(after) - extra(before)));
  const saved = mean(timed.map(({ before, after }) => (before.cpu_seconds ?? 0) - (after.cpu_seconds ?? 0)));
  const slowdowns = pairs.map(({ before }) => (before.wall_seconds ?? 0) / ((before.cpu_seconds ?? 0) + extra(before)));
  if (!reason || lost <= Math.max(0, saved) || median(slowdowns) < BUSY) return undefined;
  return `the machine was busy, and ${reason}, which on an idle machine would cost more than it saves`;
}

function watchPairs(context: MeasureContext, series: PairSeries, share: number): Promise<Pair[] | FailedRun> {
  const isClear = (pairs: readonly Pair[]): boolean => {
    const { length } = reasonsIn(pairs, pairs.length === 1 ? share / 2 : share);
    return pairs.length === 1 ? length === 0 : Math.max(length, pairs.length - length) >= 2;
  };
  return takePairs(context, { ...series, inTurn: true, watch: true, most: 3 }, isClear);
}

/** The differences of the kind that most pairs show. One pair that waits longer and one that waits less do not agree. */
function reasonsIn(pairs: readonly Pair[], share: number): string[] {
  const reasons = pairs.flatMap((pair) => differenceIn(pair, share) ?? []);
  const kindOf = (reason: string): string => reason.replace(/, by .*/, '');
  const groups = reasons.map((reason) => reasons.filter((other) => kindOf(other) === kindOf(reason)));
  return groups.sort((one, other) => other.length - one.length)[0] ?? [];
}

/** How two watched runs differ in a way that a shared core would misjudge. */
export function differenceIn(
  { before, after }: Pick<Pair, 'before' | 'after'>,
  share = UNKNOWN_GAIN / 2,
): string | undefined {
  if (!before.threads || !after.threads) return 'its threads could not be watched';
  if (after.threads.gpu && !before.threads.gpu) return 'it uses a GPU';
  const waited = after.threads.blocked_seconds - before.threads.blocked_seconds;
  const seconds = (before.cpu_seconds ?? 0) * (1 - parallelShare(before));
  const shareFor = (isGain: boolean): number => (isGain ? Math.min(share, HIDDEN_GAIN) : share);
  if (Math.abs(waited) > Math.max(LEAST.waitSeconds, Math.max(shareFor(waited < 0), LEAST.waitShare) * seconds))
    return `it sleeps or waits ${waited > 0 ? 'longer' : 'less'}, by ${duration(Math.abs(waited))} a run`;
  const parallel = parallelShare(after) - parallelShare(before);
  if (Math.abs(parallel) > Math.max(Math.min(shareFor(parallel > 0), 0.2), LEAST.parallelShare))
    return `it uses ${parallel > 0 ? 'more' : 'fewer'} threads`;
  return undefined;
}

/** The share of a watched run's CPU time that it spent beside its busiest thread. */
export function parallelShare({ threads, cpu_seconds }: Sample): number {
  return threads && cpu_seconds ? threads.parallel_seconds / cpu_seconds : 0;
}
