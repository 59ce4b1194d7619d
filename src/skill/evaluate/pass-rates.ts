import { type Count, changeInterval, countOf, meanRate, passAtK, rateInterval, sumBy } from '../../stats/pass-rates.js';
import { oneLine } from '../../system/text.js';
import type { Evaluation, TaskResult } from '../store/evaluation-file.js';
import type { Task } from '../suite/suite.js';
import type { Side } from './evaluator.js';
import { outcomesOf, passesWithoutSkill, type Trials } from './trials.js';

export const NO_PASS_RATES = {
  execution_pass_rate: null,
  baseline_pass_rate: null,
  delta: null,
  interval: null,
  execution_interval: null,
  baseline_interval: null,
  control_pass_rate: null,
  uninformative_tasks: [],
  tasks: [],
} satisfies Partial<Evaluation>;

export type PassRates = Pick<Evaluation, keyof typeof NO_PASS_RATES | 'pass_at_k'>;

/** The rates of a finished run. A comparison counts the tasks that were scored on both sides. */
export function passRatesOf(trials: Trials, tasks: readonly Task[], k: number | undefined): PassRates {
  const results = tasks.map((task) => resultOf(trials, task));
  const scored = results.filter(({ baseline, execution }) => execution.trials > 0 && baseline?.trials !== 0);
  const tables = scored.flatMap(({ baseline, execution }) => (baseline ? { before: baseline, after: execution } : []));
  const [before, after] = [tables.map((table) => table.before), scored.map((result) => result.execution)];
  const [from, to] = [meanRate(before), meanRate(after)];
  // A control trial is repeated only after a pass, so only the first trials give an unbiased rate.
  const firstControls = tasks.map((task) => countOf(outcomesOf(trials.of('control', task).slice(0, 1))));
  return {
    execution_pass_rate: to,
    baseline_pass_rate: from,
    delta: from === null || to === null ? null : to - from,
    interval: from === null ? null : changeInterval(tables),
    execution_interval: rateInterval(after),
    baseline_interval: from === null ? null : rateInterval(before),
    control_pass_rate: meanRate(firstControls),
    ...(k !== undefined && { pass_at_k: { k, execution: meanPassAtK(after, k), baseline: meanPassAtK(before, k) } }),
    uninformative_tasks: tasks.filter((task) => passesWithoutSkill(trials, task)).map((task) => task.id),
    tasks: results,
  };
}

function meanPassAtK(counts: readonly Count[], k: number): number | null {
  if (counts.length === 0) return null;
  return sumBy(counts, (count) => passAtK(count, Math.min(k, count.trials))) / counts.length;
}

function resultOf(trials: Trials, task: Task): TaskResult {
  const tally = (side: Side): TaskResult['execution'] => {
    const outcomes = outcomesOf(trials.of(side, task));
    const count = countOf(outcomes);
    return { ...count, errors: outcomes.length - count.trials };
  };
  const ifRun = (side: Side): TaskResult['control'] => (trials.of(side, task).length > 0 ? tally(side) : null);
  const failures = trials
    .of('execution', task)
    .flatMap((trial) => ('error' in trial || trial.passed ? [] : trial.reason));
  const failure = failures.at(-1);
  return {
    id: task.id,
    holdout: task.holdout,
    baseline: ifRun('baseline'),
    execution: tally('execution'),
    control: ifRun('control'),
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
