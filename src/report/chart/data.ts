import { type Noise, noiseSd } from '../../measure/verdict/noise.js';
import { attemptsIn } from '../../repo/attempt-details.js';
import type { Settings } from '../../repo/config/settings.js';
import { type BaselineRecord, isByTuner, keptIn, type RoundRecord } from '../../repo/state/records.js';
import { recountsSince, sinceBaseline } from '../../repo/state/totals.js';
import { type Outcome, outcomeOf, scoreThatCounts } from '../repo/outcome.js';

export interface ChartPoint {
  /** The id of the element that a click opens. */
  id: string;
  round: number;
  /** From -0.5 to 0.5: spreads a round's attempts side by side. */
  offset: number;
  family: string;
  /** null if it has none that counts. It is then drawn in a row under the plot. */
  score: number | null;
  /** `lost` gives no reason, as for an edit to a skill. */
  outcome: Outcome | 'lost';
  /** The `id` of the attempt that it followed up. */
  parent?: string | undefined;
}

/** The branch's score from `round` on, with the standard deviation of a run at that score. */
interface ChartStep {
  round: number;
  score: number;
  sd: number;
  /** Whether the branch then held a change that has since been reverted. */
  undone?: boolean;
}

export interface ChartData {
  /** The caption of the score's axis. */
  label: string;
  /** The unit of the scores. */
  scoreUnit?: string | undefined;
  /** What the horizontal axis counts. */
  unit: string;
  baseline: number;
  target: number | null;
  /** The first is the baseline. */
  best: ChartStep[];
  points: ChartPoint[];
}

export function attemptId(round: number, index: number): string {
  return `attempt-${round}-${index + 1}`;
}

/** The chart of the rounds that the current benchmark scored. */
export function chartData(history: readonly RoundRecord[], baseline: BaselineRecord, settings: Settings): ChartData {
  const rounds = sinceBaseline(history, baseline);
  const ids = new Map(
    rounds.flatMap((record) => attemptsIn(record).map(({ plan_id }, at) => [plan_id, attemptId(record.iteration, at)])),
  );
  const points = rounds.flatMap((record) =>
    attemptsIn(record).map((attempt, index, all) => ({
      id: attemptId(record.iteration, index),
      round: record.iteration,
      // A winner has no offset, so that it sits on the step that it makes in the line of best scores.
      offset:
        !attempt.failure_analysis || all.length === 1
          ? 0
          : (index % 2 === 0 ? 1 : -1) * (0.1 + (0.25 * index) / all.length),
      family: isByTuner(attempt) ? 'tuner' : attempt.approach_family.split('/')[0] || 'other',
      score: scoreThatCounts(attempt),
      outcome: outcomeOf(attempt),
      parent: attempt.parent && ids.get(attempt.parent),
    })),
  );
  const higherIsBetter = settings.benchmark_direction === 'higher_is_better';
  const label = `${settings.primary_metric === 'primary' ? 'Score' : settings.primary_metric}, ${higherIsBetter ? 'higher' : 'lower'} is better`;
  return {
    label,
    scoreUnit: baseline.method?.unit,
    unit: 'Round',
    baseline: baseline.baseline_score,
    target: settings.target_value,
    best: stepsOf(history, baseline),
    points,
  };
}

/** A step for the baseline and for each round. A revert or a new base makes a step of its own, between two rounds. */
function stepsOf(history: readonly RoundRecord[], baseline: BaselineRecord): ChartStep[] {
  const recounts = recountsSince(history, baseline);
  const steps: ChartStep[] = [];
  let score = baseline.baseline_score;
  /** The last round after which a change that was reverted was still on the branch. */
  let undoneUntil = -1;
  const add = (round: number, noise: Noise | undefined): void => {
    const step = (at: number): void => {
      steps.push({ round: at, score, sd: noise ? noiseSd(noise, score) : 0, undone: at <= undoneUntil });
    };
    step(round);
    const recount = recounts.findLast(({ after_round }) => after_round === round);
    if (!recount) return;
    score = recount.total.after;
    step(round + 0.5);
  };
  add(baseline.after_round, baseline.tip?.noise);
  for (const record of sinceBaseline(history, baseline)) {
    const kept = keptIn(record);
    undoneUntil = Math.max(undoneUntil, ...kept.map(({ reverted }) => reverted?.after_round ?? -1));
    score = record.tip?.score ?? kept.at(-1)?.score ?? score;
    add(record.iteration, record.noise);
  }
  return steps;
}
