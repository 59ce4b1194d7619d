import type { Evaluation } from '../../skill/store/evaluation-file.js';

type RateFields = Pick<Evaluation, 'baseline_pass_rate' | 'execution_pass_rate' | 'delta' | 'interval'>;

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** `42% → 75% (+33 points, 95% interval +12 to +51)`, or undefined when there are no such figures. */
export function describeRateChange(evaluation: RateFields): string | undefined {
  const { baseline_pass_rate: before, execution_pass_rate: after, delta, interval: range } = evaluation;
  if (before === null || after === null || delta === null || range === null) return undefined;
  const points = (share: number): string => `${Math.round(share * 100) > 0 ? '+' : ''}${Math.round(share * 100)}`;
  return `${percent(before)} → ${percent(after)} (${points(delta)} points, 95% interval ${range.map(points).join(' to ')})`;
}

/** `90% → 72%`, or undefined when no trial got partial credit. */
export function describeScores({
  tasks = [],
  baseline_score,
  execution_score,
}: Partial<Pick<Evaluation, 'tasks' | 'baseline_score' | 'execution_score'>>): string | undefined {
  if (tasks.every(({ baseline, execution }) => (baseline?.score ?? execution.score) === undefined)) return undefined;
  return [baseline_score, execution_score].flatMap((score) => (score == null ? [] : percent(score))).join(' → ');
}
