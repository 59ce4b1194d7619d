import { formatScore } from '../../measure/score.js';
import { describeCases } from '../../measure/verdict/case-table.js';
import type { AblatedChange, FinalComparison } from '../../repo/finish/ablation.js';
import type { FinalCheck } from '../../repo/finish/last-check.js';
import { describeLeftOut } from '../../repo/finish/linear-series.js';
import { oneLine, pluralize } from '../../system/text.js';
import { labelled, type Row } from '../format.js';
import { describeCorrectness } from './correctness.js';
import { describeGain, describeVerdict, digitsFor } from './summary.js';

const FINDINGS: Record<AblatedChange['finding'], string> = {
  pays: 'pays',
  idle: 'no longer pays',
  unclear: 'not proven',
  needed: 'others need it',
};

/** A change can pay in one case of a suite, although the interval of the mean includes zero. */
export function describeFinding({ finding, interval }: Pick<AblatedChange, 'finding' | 'interval'>): string {
  return finding === 'pays' && interval && interval[0] <= 0 ? 'pays in a case' : FINDINGS[finding];
}

export function scoresAndGain(outcome: Omit<FinalComparison, 'holdout'>): string {
  const { baseline_score, final_score } = outcome;
  return `${[baseline_score, final_score].map((score) => formatScore(score, outcome.unit, digitsFor(outcome))).join(' → ')}: a gain of ${describeGain(outcome, baseline_score)}`;
}

export function holdoutOf({ holdout }: FinalComparison): string | null {
  return (
    holdout && `${scoresAndGain(holdout)}${holdout.passed ? '' : '. This is WORSE than regression_threshold allows'}`
  );
}

export function contribution({ gain, interval }: Pick<AblatedChange, 'gain' | 'interval'>, unit?: string): string {
  if (gain === null) return '-';
  return interval && interval[0] !== interval[1]
    ? `${formatScore(gain, unit, 3)} (${formatScore(interval[0], unit, 3)} to ${formatScore(interval[1], unit, 3)})`
    : formatScore(gain, unit);
}

/** For the terminal. */
export function describeFinalCheck(check: FinalCheck): string {
  const { pruned } = check;
  const facts = labelled([
    ['Branch', `${check.branch} is ${describeVerdict(check)}`],
    ...(check.linear ? describeLinear(check.linear, check.changes.length) : []),
    ['Score', scoresAndGain(check)],
    ['Holdout', holdoutOf(check)],
    ['Correct?', describeCorrectness(check.correctness)],
    [
      'Pruned',
      pruned &&
        `${pruned.branch}, without ${pluralize(pruned.removed.length, 'change')}, is ${describeVerdict(pruned)}\n${scoresAndGain(pruned)}`,
    ],
    ['Its holdout', pruned && holdoutOf(pruned)],
    ['Correct?', describeCorrectness(pruned?.correctness)],
  ]);
  return [facts, describeCases(pruned ?? check), describeChanges(check)].filter(Boolean).join('\n\n');
}

function describeChanges({ changes, unit }: FinalCheck): string {
  if (changes.length === 0) return 'No change was kept.';
  const rows = changes.map((change): Row => {
    const title = `${change.unaudited ? '(unaudited) ' : ''}${oneLine(change.hypothesis, 160)}`;
    const gain = change.gain === null ? '' : `: ${contribution(change, unit)}`;
    return [change.commit.slice(0, 8), `${title}\n↳ ${describeFinding(change)}${gain}`];
  });
  return `What each change gains in the final tree:\n${labelled(rows)}`;
}

function describeLinear(linear: NonNullable<FinalCheck['linear']>, changes: number): Row[] {
  const { target, signed, other_commits: others, left_out } = linear;
  const commits = `${pluralize(changes, 'kept change')} on ${target}, committed in your name${signed ? ' and signed' : ''}`;
  const carried = others.map(({ commit, subject }) => `${commit.slice(0, 8)}  ${oneLine(subject, 80)}`);
  return [
    ['Holds', commits],
    ['And also', carried.join('\n')],
    ['Left out', left_out.length > 0 ? describeLeftOut(left_out) : 'nothing'],
  ];
}
