import { allEqual, marginOfError, mean, standardDeviation, withoutSpikes } from '../stats/summary.js';
import { figure } from '../system/text.js';
import { lossFromMishap, sizeOf } from './losses.js';
import { block, type Entry, type Failed, type Pair, runJob, type Scored, seriesOf, takePairs } from './pairs.js';
import type { Sample } from './runner.js';
import { type Direction, gainOf, type Loss, type Referee, type Standing } from './verdict.js';

/** What a would-be winner may not fall far behind. Holding it to the baseline too keeps small losses from adding up. */
export interface References {
  tip: Standing;
  baseline: Standing;
}

/** A value that may worsen by `threshold` of itself and no more. */
interface Limit {
  read: (run: Pick<Scored, 'score' | 'sub_scores'>) => number;
  direction: Direction;
  threshold: number;
}

/** Runs the guard, if there is one, and returns the run if it failed. */
export async function runGuard(referee: Referee, commit: string, log: Sample[]): Promise<Failed | undefined> {
  if (referee.bench.guard_command === null) return undefined;
  const samples = await runJob(referee, block(referee, 'guard', [commit], 'guard'));
  log.push(...samples);
  return samples.find((sample) => !sample.ok);
}

/** What is left of the allowance; negative past it. The hair keeps a change of exactly the threshold within it. */
function slack({ direction, threshold }: Limit, before: number, after: number): number {
  return gainOf(direction, before, after) + threshold * Math.abs(before) * (1 + 1e-9);
}

/** The means on each side, and whether the limit is kept, and whether more pairs could change that. */
function weigh(limit: Limit, pairs: readonly Pair[]): { before: number; after: number; kept: boolean; clear: boolean } {
  const slackIn = (pair: Pair): number => slack(limit, limit.read(pair.before), limit.read(pair.after));
  const usable = withoutSpikes(pairs, slackIn);
  const slacks = usable.map(slackIn);
  const before = mean(usable.map((pair) => limit.read(pair.before)));
  const after = mean(usable.map((pair) => limit.read(pair.after)));
  const margin = marginOfError(standardDeviation(slacks), slacks.length, 0.02);
  // A value that is missing gives NaN: not kept, and clearly so.
  return {
    before,
    after,
    kept: slack(limit, before, after) >= 0,
    clear: pairs.length > 1 && !(Math.abs(mean(slacks)) < margin),
  };
}

/** Checks `guard_metrics` on the confirmation's pairs, taking more where a noisy one is too close to call. */
export async function checkGuardedMetrics(
  referee: Referee,
  references: References,
  entry: Entry,
  confirmed: readonly Pair[],
): Promise<Loss | undefined> {
  const { guard_metrics, regression_threshold: threshold } = referee.rules;
  const { tip, baseline } = references;
  const known = { incumbent: confirmed, baseline: [] as readonly Pair[] };
  for (const [name, direction] of Object.entries(guard_metrics)) {
    const limit: Limit = { read: (run) => run.sub_scores[name] ?? Number.NaN, direction, threshold };
    const fault = (whose: string, before: number, after: number): Loss => metricLoss(name, limit, whose, before, after);
    // While the tip is no worse than the baseline, keeping up with the tip is the harder test.
    const slipped = tip.commit !== baseline.commit && gainOf(direction, limit.read(baseline), limit.read(tip)) < 0;
    for (const whose of slipped ? (['incumbent', 'baseline'] as const) : (['incumbent'] as const)) {
      const reference = whose === 'baseline' ? baseline : tip;
      const exact = exactValue(limit, tip, confirmed);
      if (exact !== undefined) {
        if (slack(limit, limit.read(reference), exact) < 0) return fault(whose, limit.read(reference), exact);
        continue;
      }
      const series = seriesOf(`metrics/${whose}`, reference, entry);
      const pairs = await takePairs(referee, series, (soFar) => weigh(limit, soFar).clear, known[whose]);
      if ('failed' in pairs) return lossFromMishap(pairs);
      known[whose] = pairs;
      const { before, after, kept } = weigh(limit, pairs);
      if (!kept) return fault(whose, before, after);
    }
  }
  return undefined;
}

/** The candidate's value, if the metric shows no noise: then the records can stand in for runs. */
function exactValue({ read }: Limit, tip: Standing, pairs: readonly Pair[]): number | undefined {
  const values = pairs.map((pair) => read(pair.after));
  return allEqual(values) && pairs.every((pair) => read(pair.before) === read(tip)) ? values[0] : undefined;
}

function metricLoss(name: string, { threshold }: Limit, whose: string, before: number, after: number): Loss {
  const why = Number.isNaN(before + after)
    ? `The guarded metric "${name}" is missing from the benchmark's output for ${Number.isNaN(after) ? 'this change' : `the ${whose}`}.`
    : `It improved the score, but the guarded metric "${name}" went from the ${whose}'s ${figure(before)} to ${figure(after)}: worse by ${sizeOf(after - before, before)}, where regression_threshold allows ${figure(100 * threshold, 3)}%.`;
  return { category: 'guard_failed', why };
}

/** Runs the holdout in pairs. The loss carries no figure, message or output from it, since agents read losses. */
export async function checkHoldout(
  referee: Referee,
  { tip, baseline }: References,
  entry: Entry,
): Promise<Loss | undefined> {
  if (referee.bench.holdout_command === null) return undefined;
  const { benchmark_direction: direction, regression_threshold: threshold } = referee.rules;
  const limit: Limit = { read: (run) => run.score, direction, threshold };
  const references = tip.commit === baseline.commit ? { incumbent: tip } : { incumbent: tip, baseline };
  for (const [whose, reference] of Object.entries(references)) {
    const series = { ...seriesOf(`holdout/${whose}`, reference, entry), command: 'holdout' as const };
    const pairs = await takePairs(referee, series, (soFar) => weigh(limit, soFar).clear);
    if ('failed' in pairs) {
      return pairs.side === 'before' || pairs.failed.failure === 'infrastructure'
        ? {
            category: 'infrastructure',
            why: `It could not be judged: the holdout failed twice, through no fault of this change.`,
          }
        : { category: 'holdout_failed', why: 'It improved the benchmark, but the holdout gave no score for it.' };
    }
    if (!weigh(limit, pairs).kept) {
      const why = `It improved the benchmark, but on the holdout it was more than ${figure(100 * threshold, 3)}% worse than the ${whose}. The gain may be specific to the benchmark's own cases.`;
      return { category: 'holdout_failed', why };
    }
  }
  return undefined;
}
