import type { Spending } from '../../agents/calls/types.js';
import { formatScore, gainOf } from '../../measure/score.js';
import { describeRatio } from '../../measure/verdict/rejections.js';
import type { Ratio } from '../../measure/verdict/types.js';
import { hasWrongOutput, type LastCheck } from '../../repo/finish/last-check.js';
import type { Summary } from '../../repo/summary.js';
import { formatNumber, oneLine } from '../../system/text.js';
import { describeCost, labelled, type Row } from '../format.js';
import { describeCorrectness } from './correctness.js';

const VERDICTS: Record<LastCheck['verdict'], string> = {
  better: 'better than the original',
  worse: 'WORSE than the original',
  same: 'no different from the original',
  inconclusive: 'NOT shown to be better than the original',
};

/** `12.5 (8.3%), 95% interval 10.1 to 14.9`; an exact gain has no interval to show. */
export function describeGain(
  measured: {
    gain: number;
    interval: readonly [number, number] | null;
    unit?: string | null | undefined;
  } & Partial<Ratio>,
  base: number | null,
): string {
  const { gain, interval, unit } = measured;
  const share = base ? ` (${formatNumber((100 * gain) / Math.abs(base), 3)}%)` : '';
  const ratio = describeRatio(measured);
  if (ratio) return `${formatScore(gain, unit, 3)}${share}, a ratio of ${ratio}`;
  const noisy = interval && interval[0] !== interval[1];
  const range = noisy
    ? `, 95% interval ${formatScore(interval[0], unit, 3)} to ${formatScore(interval[1], unit, 3)}`
    : interval
      ? ', exact'
      : '';
  return `${formatScore(gain, unit, noisy ? 3 : undefined)}${share}${range}`;
}

/** `flags` is what a later command needs to reach the same topic. */
export function describeSummary(summary: Summary, flags: string, checked?: LastCheck): string {
  const { status, reason, baseline_score: baseline, best_score: best, gain, gain_per_usd } = summary;
  return labelled([
    ['Status', describeStatus(status, status === 'error' ? null : reason)],
    ['Error', status === 'error' && reason],
    ['Rounds', String(summary.iterations)],
    ['Phase', summary.current_phase],
    ['Baseline', baseline !== null && formatScore(baseline, summary.unit)],
    ['Best', best !== null && formatScore(best, summary.unit)],
    ['Gain', gain === 0 ? 'none yet' : gain !== null && describeGain({ ...summary, gain }, baseline)],
    ['', driftNote(summary)],
    ['Checked', checked && describeCheck(checked)],
    ['Correct?', describeCorrectness((checked?.pruned ?? checked)?.correctness ?? summary.correctness)],
    ['Cost', [describeCost(summary.spending), ...byRole(summary.spending)].join('\n')],
    ['Gain per $', Boolean(gain_per_usd) && formatScore(gain_per_usd ?? 0, summary.unit, 3)],
    ['Branch', summary.branch],
    ['State', summary.root],
    ['Next', nextCommand(summary, flags, checked)],
  ]);
}

function describeStatus(status: string, reason: string | null): string {
  if (!reason) return status;
  return reason.toLowerCase().startsWith(`${status} `) ? status + reason.slice(status.length) : `${status}. ${reason}`;
}

export function describeVerdict({ verdict, worse_case }: Pick<LastCheck, 'verdict' | 'worse_case'>): string {
  return VERDICTS[verdict] + (worse_case ? ` in the case ${oneLine(worse_case, 100)}` : '');
}

function describeCheck(checked: LastCheck): string {
  const { holdout, baseline_score } = checked;
  const worse = holdout?.passed === false ? ', but WORSE on the holdout' : '';
  return `${describeVerdict(checked)}${worse}: a gain of ${describeGain(checked, baseline_score)}`;
}

/** A note for when the gain differs from what the two scores suggest, as it does after the machine slows down. */
export function driftNote({ baseline_score, best_score, gain, interval, direction }: Summary): string | false {
  if (baseline_score === null || best_score === null || !gain || !interval || !direction) return false;
  const apparent = gainOf(direction, baseline_score, best_score);
  if (apparent > 0 && Math.abs(apparent - gain) <= Math.max(interval[1] - interval[0], gain / 4)) return false;
  return 'The two scores were taken at different times, so they do not compare.\nThe gain comes from runs side by side.';
}

function byRole({ by_role }: Spending): string[] {
  const rows = Object.entries(by_role).map(([role, tally]): Row => [`  ${role}`, describeCost(tally)]);
  return rows.length > 0 ? [labelled(rows)] : [];
}

export function nextCommand({ status, gain }: Summary, flags: string, checked?: LastCheck): string {
  if (status === 'running') return `pawl log${flags}, or pawl stop${flags}`;
  if (checked?.pr_url) return `review the pull request, ${checked.pr_url}`;
  const offered = checked?.pruned ?? checked;
  if (checked && offered && hasWrongOutput(offered)) return afterWrongOutput(checked, flags);
  if (offered?.verdict === 'better' && offered.holdout?.passed !== false) return `git merge ${offered.branch}`;
  if (['idle', 'paused', 'error'].includes(status) || (status === 'user_stopped' && !gain)) return `pawl run${flags}`;
  const goOn = status === 'budget_exhausted' ? `, or pawl run${flags} when the limit allows` : '';
  if (!gain) return `pawl log${flags}, to see why nothing was kept${goOn}`;
  if (checked) return `pawl report${flags}, to see why the gain was not confirmed`;
  return `pawl finish${flags}${status === 'user_stopped' ? `, or pawl run${flags} to go on` : goOn}`;
}

export function afterWrongOutput(checked: LastCheck, flags: string): string {
  const round = (checked.pruned ?? checked).correctness?.final.first_wrong_round;
  return round
    ? `pawl revert ${round}${flags} --because "…", since the output first differs in round ${round}`
    : `pawl doctor${flags}, and mend the output command or the probe`;
}
