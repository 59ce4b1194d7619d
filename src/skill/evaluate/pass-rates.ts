import {
  type Count,
  changeInterval,
  countOf,
  meanRate,
  passAtK,
  rateInterval,
  rateOf,
  sumBy,
} from '../../stats/pass-rates.js';
import { oneLine } from '../../system/text.js';
import type { Evaluation, TaskResult } from '../store/evaluation-file.js';
import type { Task } from '../suite/suite.js';
import {
  CONTROL,
  isCrash,
  outcomesOf,
  passesWithoutSkill,
  scoredOf,
  type TrialSeries,
  type Trials,
} from '../trial/trials.js';

export const NO_PASS_RATES = {
  execution_pass_rate: null,
  baseline_pass_rate: null,
  delta: null,
  interval: null,
  execution_interval: null,
  baseline_interval: null,
  control_pass_rate: null,
  execution_score: null,
  baseline_score: null,
  uninformative_tasks: [],
  tasks: [],
} satisfies Partial<Evaluation>;

export type PassRates = Pick<Evaluation, keyof typeof NO_PASS_RATES | 'pass_at_k'>;

type Sides = { baseline?: TrialSeries; execution: TrialSeries };
type Tally = TaskResult['execution'];

/** The rates of a finished run. A comparison counts the tasks that were scored on both sides. */
export function passRatesOf(trials: Trials, sides: Sides, tasks: readonly Task[], k: number | undefined): PassRates {
  const results = tasks.map((task) => resultOf(trials, sides, task));
  const scored = results.filter(({ baseline, execution }) => execution.trials > 0 && baseline?.trials !== 0);
  const tables = scored.flatMap(({ baseline, execution }) => (baseline ? { before: baseline, after: execution } : []));
  const [before, after] = [tables.map((table) => table.before), scored.map((result) => result.execution)];
  const [from, to] = [meanRate(before), meanRate(after)];
  // A control trial is repeated only after a pass, so only the first trials give an unbiased rate.
  const firstControls = tasks.map((task) => countOf(outcomesOf(trials.of(CONTROL, task).slice(0, 1))));
  return {
    execution_pass_rate: to,
    baseline_pass_rate: from,
    delta: from === null || to === null ? null : to - from,
    interval: from === null ? null : changeInterval(tables),
    execution_interval: rateInterval(after),
    baseline_interval: from === null ? null : rateInterval(before),
    control_pass_rate: meanRate(firstControls),
    execution_score: meanScore(after),
    baseline_score: meanScore(before),
    ...(k !== undefined && { pass_at_k: { k, execution: meanPassAtK(after, k), baseline: meanPassAtK(before, k) } }),
    uninformative_tasks: tasks.filter((task) => passesWithoutSkill(trials, task)).map((task) => task.id),
    tasks: results,
  };
}

function meanScore(tallies: readonly Tally[]): number | null {
  return tallies.length === 0 ? null : sumBy(tallies, (tally) => tally.score ?? rateOf(tally)) / tallies.length;
}

function meanPassAtK(counts: readonly Count[], k: number): number | null {
  if (counts.length === 0) return null;
  return sumBy(counts, (count) => passAtK(count, Math.min(k, count.trials))) / counts.length;
}

function resultOf(trials: Trials, sides: Sides, task: Task): TaskResult {
  const tally = (series: TrialSeries): Tally => {
    const made = trials.of(series, task);
    const scored = scoredOf(made);
    const crashes = made.filter(isCrash).length;
    const isPartial = scored.some(({ score, passed }) => score !== Number(passed));
    return {
      ...countOf(scored),
      errors: made.length - scored.length,
      ...(crashes > 0 && { crashes }),
      ...(isPartial && { score: sumBy(scored, ({ score }) => score) / scored.length }),
    };
  };
  const ifRun = (series: TrialSeries | undefined): Tally | null =>
    series && trials.of(series, task).length > 0 ? tally(series) : null;
  const failures = outcomesOf(trials.of(sides.execution, task)).flatMap((trial) =>
    trial && (!trial.passed || trial.assertions?.some(({ passed }) => !passed)) ? trial.reason : [],
  );
  const failure = failures.at(-1);
  return {
    id: task.id,
    holdout: task.holdout,
    baseline: ifRun(sides.baseline),
    execution: tally(sides.execution),
    control: ifRun(CONTROL),
    failure: failure === undefined ? null : oneLine(failure, 300),
  };
}

/** The part of the results that a proposer may see. */
export function evaluationTrace(results: readonly TaskResult[], reason: string): Evaluation['trace'] {
  const seen = results.filter((result) => !result.holdout);
  const worstFirst = seen.toSorted((a, b) => (meanRate([a.execution]) ?? 1) - (meanRate([b.execution]) ?? 1));
  return {
    reason,
    failed_tasks: worstFirst.flatMap(({ id, failure }) => (failure === null ? [] : { task_id: id, reason: failure })),
    pass_rate_before: meanRate(seen.flatMap((result) => result.baseline ?? [])),
    pass_rate_after: meanRate(seen.map((result) => result.execution)),
  };
}
