import { noiseSd } from '../../measure/verdict/noise.js';
import { attemptsIn } from '../../repo/attempt-details.js';
import type { Settings } from '../../repo/config/settings.js';
import { type BaselineRecord, isByTuner, keptIn, type RoundRecord } from '../../repo/state/records.js';
import { recountsSince, sinceBaseline } from '../../repo/state/totals.js';

export interface ChartPoint {
  /** The id of the element that a click opens. */
  id: string;
  round: number;
  /** From -0.5 to 0.5: spreads a round's attempts side by side. */
  offset: number;
  family: string;
  score: number | null;
  kept: boolean;
  /** The `id` of the attempt that it followed up. */
  parent?: string | undefined;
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
  /** The best score after each round, with the standard deviation of a run at that score. The first is the baseline. */
  best: { round: number; score: number; sd: number }[];
  points: ChartPoint[];
}

export function attemptId(round: number, index: number): string {
  return `attempt-${round}-${index + 1}`;
}

/** The chart of the rounds that the current benchmark scored. */
export function chartData(history: readonly RoundRecord[], baseline: BaselineRecord, settings: Settings): ChartData {
  const rounds = sinceBaseline(history, baseline);
  const reverts = recountsSince(history, baseline);
  const first = baseline.baseline_score;
  const best = [
    { round: baseline.after_round, score: first, sd: baseline.tip ? noiseSd(baseline.tip.noise, first) : 0 },
  ];
  for (const record of rounds) {
    const revert = reverts.findLast(({ after_round }) => after_round === record.iteration);
    const score =
      revert?.total.after ?? record.tip?.score ?? keptIn(record).at(-1)?.score ?? best.at(-1)?.score ?? first;
    best.push({ round: record.iteration, score, sd: record.noise ? noiseSd(record.noise, score) : 0 });
  }
  const ids = new Map(
    rounds.flatMap((record) => attemptsIn(record).map(({ plan_id }, at) => [plan_id, attemptId(record.iteration, at)])),
  );
  const points = rounds.flatMap((record) =>
    attemptsIn(record).map(({ approach_family, plan_id, score, verdict, parent }, index, all) => ({
      id: attemptId(record.iteration, index),
      round: record.iteration,
      // A winner has no offset, so that it sits on the step that it makes in the line of best scores.
      offset:
        verdict === 'merged' || all.length === 1 ? 0 : (index % 2 === 0 ? 1 : -1) * (0.1 + (0.25 * index) / all.length),
      family: isByTuner({ plan_id }) ? 'tuner' : approach_family.split('/')[0] || 'other',
      score,
      kept: verdict === 'merged',
      parent: parent && ids.get(parent),
    })),
  );
  const higherIsBetter = settings.benchmark_direction === 'higher_is_better';
  const label = `${settings.primary_metric === 'primary' ? 'Score' : settings.primary_metric}, ${higherIsBetter ? 'higher' : 'lower'} is better`;
  return {
    label,
    scoreUnit: baseline.method?.unit,
    unit: 'Round',
    baseline: first,
    target: settings.target_value,
    best,
    points,
  };
}
