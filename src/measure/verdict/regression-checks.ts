import { allEqual, marginOfError, mean, standardDeviation, withoutSpikes } from '../../stats/summary.js';
import { formatNumber } from '../../system/text.js';
import { unitOfSubScore } from '../formats/read-score.js';
import type { Sample } from '../runner.js';
import { type Direction, formatScore, gainOf } from '../score.js';
import { judgeCases } from './cases.js';
import { estimateOf, type PairSummary } from './estimate.js';
import {
  type FailedSample,
  type MeasuredCandidate,
  type Pair,
  runJob,
  type ScoredSample,
  seriesOf,
  shuffledRuns,
  takePairs,
} from './pairs.js';
import { withCases } from './proof.js';
import { caseRegression, formatChange, rejectionForFailedRun } from './rejections.js';
import type { CaseResult, MeasureContext, Rejection, ScoredCommit } from './types.js';

/** A winner may not be much worse than either. Including the baseline keeps small regressions from adding up. */
export interface References {
  tip: ScoredCommit;
  baseline: ScoredCommit;
}

/** A value that may worsen by `threshold` of itself and no more. */
interface RegressionLimit {
  read: (run: Pick<ScoredSample, 'score' | 'sub_scores'>) => number;
  direction: Direction;
  threshold: number;
}

/** Runs the guard, if there is one, and returns the run if it failed. */
export async function runGuard(
  context: MeasureContext,
  commit: string,
  log: Sample[],
): Promise<FailedSample | undefined> {
  if (context.bench.guard_command === null) return undefined;
  const samples = await runJob(context, shuffledRuns(context, 'guard', [commit], 'guard'));
  log.push(...samples);
  return samples.find((sample) => !sample.ok);
}

/**
 * How much worse a value could still get before it passes `threshold`, a share of `before`. It is negative past that
 * limit. A floating-point tolerance keeps a change of exactly the threshold within the limit.
 */
export function slack({ direction, threshold }: Omit<RegressionLimit, 'read'>, before: number, after: number): number {
  return gainOf(direction, before, after) + threshold * Math.abs(before) * (1 + 1e-9);
}

/** The mean on each side, whether the limit is `kept`, and whether that is `clear` without more pairs. */
function compareWithLimit(
  limit: RegressionLimit,
  pairs: readonly Pair[],
): { before: number; after: number; kept: boolean; clear: boolean } {
  const slackIn = (pair: Pair): number => slack(limit, limit.read(pair.before), limit.read(pair.after));
  const usable = withoutSpikes(pairs, slackIn);
  const slacks = usable.map(slackIn);
  const before = mean(usable.map((pair) => limit.read(pair.before)));
  const after = mean(usable.map((pair) => limit.read(pair.after)));
  const margin = marginOfError(standardDeviation(slacks), slacks.length, 0.02);
  // A missing value gives NaN, which makes `kept` false and `clear` true.
  const clear = pairs.length > 1 && !(Math.abs(mean(slacks)) < margin);
  return { before, after, kept: slack(limit, before, after) >= 0, clear };
}

/** Checks `guard_metrics` on the confirmation's pairs. Takes more pairs if a noisy metric is close to its limit. */
export async function checkGuardedMetrics(
  context: MeasureContext,
  references: References,
  candidate: MeasuredCandidate,
  confirmed: readonly Pair[],
): Promise<Rejection | undefined> {
  const { guard_metrics, regression_threshold: threshold } = context.rules;
  const { tip, baseline } = references;
  const known = { incumbent: confirmed, baseline: [] as readonly Pair[] };
  for (const [name, direction] of Object.entries(guard_metrics)) {
    const limit: RegressionLimit = { read: (run) => run.sub_scores[name] ?? Number.NaN, direction, threshold };
    const reject = (whose: string, before: number, after: number): Rejection =>
      metricRejection(context, name, whose, before, after);
    // If the tip is no worse than the baseline, the check against the tip is the stricter one, and is enough.
    const tipIsWorse = tip.commit !== baseline.commit && gainOf(direction, limit.read(baseline), limit.read(tip)) < 0;
    for (const whose of tipIsWorse ? (['incumbent', 'baseline'] as const) : (['incumbent'] as const)) {
      const reference = whose === 'baseline' ? baseline : tip;
      const exact = exactValue(limit, tip, confirmed);
      if (exact !== undefined) {
        if (slack(limit, limit.read(reference), exact) < 0) return reject(whose, limit.read(reference), exact);
        continue;
      }
      const series = seriesOf(`metrics/${whose}`, reference, candidate);
      const pairs = await takePairs(context, series, (soFar) => compareWithLimit(limit, soFar).clear, known[whose]);
      if ('failed' in pairs) return rejectionForFailedRun(pairs);
      known[whose] = pairs;
      const { before, after, kept } = compareWithLimit(limit, pairs);
      if (!kept) return reject(whose, before, after);
    }
  }
  return undefined;
}

/** The candidate's value, if the metric shows no noise. Recorded values can then be used instead of new runs. */
function exactValue({ read }: RegressionLimit, tip: ScoredCommit, pairs: readonly Pair[]): number | undefined {
  const values = pairs.map((pair) => read(pair.after));
  return allEqual(values) && pairs.every((pair) => read(pair.before) === read(tip)) ? values[0] : undefined;
}

function metricRejection(
  { rules, bench, method }: MeasureContext,
  name: string,
  whose: string,
  before: number,
  after: number,
): Rejection {
  const unit = unitOfSubScore(name, bench.benchmark_format, method);
  const why = Number.isNaN(before + after)
    ? `The guarded metric "${name}" is missing from the benchmark's output for ${Number.isNaN(after) ? 'this change' : `the ${whose}`}.`
    : `It improved the score, but the guarded metric "${name}" went from the ${whose}'s ${formatScore(before, unit)} to ${formatScore(after, unit)}: worse by ${formatChange(after - before, before, unit)}, where regression_threshold allows ${formatNumber(100 * rules.regression_threshold, 3)}%.`;
  return { category: 'guard_failed', why };
}

/** Small losses in one case add up over many winners. If the record says that they have, fresh pairs with the baseline decide. */
export async function checkCasesAgainstBaseline(
  context: MeasureContext,
  { tip, baseline }: References,
  candidate: MeasuredCandidate,
  { estimate, sub_scores }: PairSummary,
): Promise<Rejection | undefined> {
  const { rules, method } = context;
  const limit = { direction: rules.benchmark_direction, threshold: rules.regression_threshold };
  const looksWorse = ({ name }: CaseResult): boolean =>
    slack(limit, baseline.sub_scores[name] ?? Number.NaN, sub_scores[name] ?? Number.NaN) < 0;
  if (tip.commit === baseline.commit || !estimate.cases?.some(looksWorse)) return undefined;
  const plan = { risk: 0.01, maxPairs: rules.max_pairs, expectedSd: 0, frugal: method?.frugal };
  const isEnough = (pairs: readonly Pair[]): boolean => pairs.length > 1 && judgeCases(context, pairs, plan).isSettled;
  const level = estimate.timing ? baseline.score : undefined;
  const pairs = await takePairs(context, { ...seriesOf('cases/baseline', baseline, candidate), level }, isEnough);
  if ('failed' in pairs) return rejectionForFailedRun(pairs);
  const { regression } = judgeCases(context, pairs, plan);
  if (regression === undefined) return undefined;
  const { category, why } = caseRegression(rules, withCases(context, estimateOf(rules, pairs), pairs), regression);
  return { category, why: `Compared with the baseline, together with the changes kept before it: ${why}` };
}

/** Runs the holdout in pairs. Agents read rejections, so these have no figure, message or output from the holdout. */
export async function checkHoldout(
  context: MeasureContext,
  { tip, baseline }: References,
  candidate: MeasuredCandidate,
): Promise<Rejection | undefined> {
  if (context.bench.holdout_command === null) return undefined;
  const { benchmark_direction: direction, regression_threshold: threshold } = context.rules;
  const limit: RegressionLimit = { read: (run) => run.score, direction, threshold };
  const references = tip.commit === baseline.commit ? { incumbent: tip } : { incumbent: tip, baseline };
  for (const [whose, reference] of Object.entries(references)) {
    const series = { ...seriesOf(`holdout/${whose}`, reference, candidate), command: 'holdout' as const };
    const pairs = await takePairs(context, series, (soFar) => compareWithLimit(limit, soFar).clear);
    if ('failed' in pairs) {
      if (pairs.side === 'before' || pairs.failed.failure === 'infrastructure') {
        const why = 'It could not be judged: the holdout failed twice, through no fault of this change.';
        return { category: 'infrastructure', why };
      }
      return { category: 'holdout_failed', why: 'It improved the benchmark, but the holdout gave no score for it.' };
    }
    if (!compareWithLimit(limit, pairs).kept) {
      const why = `It improved the benchmark, but on the holdout it was more than ${formatNumber(100 * threshold, 3)}% worse than the ${whose}. The gain may be specific to the benchmark's own cases.`;
      return { category: 'holdout_failed', why };
    }
  }
  return undefined;
}
