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
