import type { Spending } from '../../agents/calls/types.js';
import { afterGain, formatScore, gainOf } from '../../measure/score.js';
import { describeRatio } from '../../measure/verdict/rejections.js';
import type { Ratio } from '../../measure/verdict/types.js';
import { hasWrongOutput, type LastCheck } from '../../repo/finish/last-check.js';
import type { Standing } from '../../repo/standing.js';
import { type Summary, withGainPerDollar } from '../../repo/summary.js';
import { formatNumber, oneLine } from '../../system/text.js';
import { describeCost, labelled, type Row } from '../format.js';
import { describeCorrectness } from './correctness.js';

const VERDICTS: Record<LastCheck['verdict'], string> = {
  better: 'better than the original',
  worse: 'WORSE than the original',
  same: 'no different from the original',
  inconclusive: 'NOT shown to be better than the original',
};

/** How many digits of a score to show. More than four of a noisy one would mean nothing. */
export function digitsFor({ interval }: { interval: readonly [number, number] | null }): number | undefined {
  return interval && interval[0] !== interval[1] ? 4 : undefined;
}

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

/** What git says of a topic, beside its record. */
type Situation = Partial<Pick<Standing, 'finalCheck' | 'mergedInto' | 'isRewritten' | 'warnings'>>;

/** `flags` is what a later command needs to reach the same topic. */
export function describeSummary(summary: Summary, flags: string, situation: Situation = {}): string {
  const { finalCheck: checked, mergedInto, warnings = [] } = situation;
  const { status, reason, unit } = summary;
  const { baseline, best, gain, measured, remark } = shownFigures(summary, checked);
  const perDollar = withGainPerDollar({ gain, spending: summary.spending }).gain_per_usd;
  return labelled([
    ['Status', describeStatus(status, status === 'error' ? null : reason)],
    ['Error', status === 'error' && reason],
    ...warnings.map((warning): Row => ['Warning', warning]),
    ['Rounds', String(summary.iterations)],
    ['Phase', summary.current_phase],
    ['Baseline', baseline !== null && formatScore(baseline, unit, digitsFor(measured))],
    ['Best', best !== null && formatScore(best, unit, digitsFor(measured))],
    ['Gain', gain === 0 ? 'none yet' : gain !== null && describeGain({ ...measured, gain }, baseline)],
    ['', remark],
    ['Checked', checked && describeCheck(checked)],
    ['Correct?', describeCorrectness((checked?.pruned ?? checked)?.correctness ?? summary.correctness)],
    ['Cost', [describeCost(summary.spending), ...byRole(summary.spending)].join('\n')],
    ['Gain per $', Boolean(perDollar) && formatScore(perDollar ?? 0, unit, 3)],
    ['Branch', mergedInto ? `${offeredBranch(summary, checked)}, merged into ${mergedInto}` : summary.branch],
    ['State', summary.root],
    ['Next', nextCommand(summary, flags, situation)],
  ]);
}

/** The branch to merge: the linear or the pruned one, if the last check made one. */
export function offeredBranch(summary: Summary, checked: LastCheck | undefined): string | null {
  return (checked?.pruned ?? checked ?? summary).branch;
}

interface ShownFigures {
  baseline: number | null;
  best: number | null;
  gain: number | null;
  /** Where the gain comes from, with its interval and ratio. */
  measured: Summary | LastCheck;
  remark?: string | undefined;
}

/**
 * A baseline, a best score and a gain that agree. They are the final check's if there is one. Otherwise the gain comes from
 * pairs of runs, and two noisy scores that were taken at different times say less, so the best score follows from the gain.
 */
export function shownFigures(summary: Summary, checked?: LastCheck): ShownFigures {
  if (checked)
    return { baseline: checked.baseline_score, best: checked.final_score, gain: checked.gain, measured: checked };
  const { baseline_score: baseline, best_score: best, gain, direction, unit } = summary;
  const recorded = { baseline, best, gain, measured: summary };
  if (baseline === null || best === null || gain === null || !direction) return recorded;
  const derived = afterGain(direction, baseline, gain);
  const digits = digitsFor(summary);
  if (formatScore(derived, unit, digits) === formatScore(best, unit, digits)) return recorded;
  if (digits) {
    const remark = `Best is the baseline with that gain. The branch last scored ${formatScore(best, unit, digits)}, at another time and perhaps with commits of yours.`;
    return { ...recorded, best: derived, remark };
  }
  const rest = formatScore(gainOf(direction, derived, best), unit);
  return {
    ...recorded,
    remark: `The other ${rest} is from no kept change, but from your own commits, the dependencies or noise.`,
  };
}

function describeStatus(status: string, reason: string | null): string {
  if (!reason) return status;
  return reason.toLowerCase().startsWith(`${status} `) ? status + reason.slice(status.length) : `${status}. ${reason}`;
}

export function describeVerdict({ verdict, worse_case }: Pick<LastCheck, 'verdict' | 'worse_case'>): string {
  return VERDICTS[verdict] + (worse_case ? ` in the case ${oneLine(worse_case, 100)}` : '');
}

function describeCheck(checked: LastCheck): string {
  const worse = checked.holdout?.passed === false ? ', but WORSE on the holdout' : '';
  return `On fresh runs, ${checked.linear ? checked.branch : 'the branch'} is ${describeVerdict(checked)}${worse}.`;
}

function byRole({ by_role }: Spending): string[] {
  const rows = Object.entries(by_role).map(([role, tally]): Row => [`  ${role}`, describeCost(tally)]);
  return rows.length > 0 ? [labelled(rows)] : [];
}

export function nextCommand({ status, gain }: Summary, flags: string, situation: Situation): string {
  const { finalCheck: checked, mergedInto } = situation;
  if (status === 'running') return `pawl log${flags}, or pawl stop${flags}`;
  if (mergedInto) return `pawl clean${flags}, to free the worktrees`;
  if (checked?.pr_url) return `review the pull request, ${checked.pr_url}`;
  const offered = checked?.pruned ?? checked;
  if (checked && offered && hasWrongOutput(offered)) return afterWrongOutput(checked, flags);
  if (checked && situation.isRewritten) return `pawl finish --linear${flags}`;
  if (offered?.verdict === 'better' && offered.holdout?.passed !== false) return `git merge ${offered.branch}`;
  if (status === 'paused' && gain !== 0 && !checked) return `pawl run${flags} to go on, or pawl finish${flags}`;
  if (['idle', 'paused', 'error'].includes(status) || (status === 'user_stopped' && !gain)) return `pawl run${flags}`;
  const goOn = status === 'budget_exhausted' ? `, or pawl run${flags} when the limit allows` : '';
  if (gain === 0 || (gain === null && !situation.warnings?.length))
    return `pawl log${flags}, to see why nothing was kept${goOn}`;
  if (checked) return `pawl report${flags}, to see why the gain was not confirmed`;
  return `pawl finish${flags}${status === 'user_stopped' ? `, or pawl run${flags} to go on` : goOn}`;
}

export function afterWrongOutput(checked: LastCheck, flags: string): string {
  const round = (checked.pruned ?? checked).correctness?.final.first_wrong_round;
  return round
    ? `pawl revert ${round}${flags} --because "…", since the output first differs in round ${round}`
    : `pawl doctor${flags}, and mend the output command or the probe`;
}
