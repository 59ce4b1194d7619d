import { formatScore } from '../../measure/score.js';
import { type CaseTable, caseRows, describeCases } from '../../measure/verdict/case-table.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import type { Settings } from '../../repo/config/settings.js';
import type { AblatedChange, FinalComparison } from '../../repo/finish/ablation.js';
import type { FinalCorrectness } from '../../repo/finish/final-correctness.js';
import type { FinalCheck } from '../../repo/finish/finish.js';
import { oneLine, pluralize } from '../../system/text.js';
import { labelled } from '../format.js';
import { codeSpan, escapeMarkdown } from '../markdown.js';
import { correctnessHeadline, correctnessRows, describeCorrectness } from './correctness.js';
import { describeGain, describeVerdict } from './summary.js';

export const ABLATION_LABELS: Record<AblatedChange['finding'], string> = {
  pays: 'pays',
  idle: 'no longer pays',
  unclear: 'not proven',
  needed: 'cannot be taken out',
};

function scores(outcome: Omit<FinalComparison, 'holdout'>): string {
  const { baseline_score, final_score } = outcome;
  return `${formatScores({ before: baseline_score, after: final_score, unit: outcome.unit })}: a gain of ${describeGain(outcome, baseline_score)}`;
}

function holdoutOf({ holdout }: FinalComparison): string | null {
  return holdout && `${scores(holdout)}${holdout.passed ? '' : '. This is WORSE than regression_threshold allows'}`;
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
  const width = Math.max(
    ...check.changes.map((change) => contribution(change, check.unit).length),
    'Still gains'.length,
  );
  const row = (commit: string, gain: string, finding: string, text: string): string =>
    `${commit.padEnd(8)}  ${gain.padStart(width)}  ${finding.padEnd(19)}  ${text}`;
  const rows = check.changes.map((change) =>
    row(
      change.commit.slice(0, 8),
      contribution(change, check.unit),
      ABLATION_LABELS[change.finding],
      `${change.unaudited ? '(unaudited) ' : ''}${oneLine(change.hypothesis, 80)}`,
    ),
  );
  const facts = labelled([
    ['Branch', `${check.branch} is ${describeVerdict(check)}`],
    ['Score', scores(check)],
    ['Holdout', holdoutOf(check)],
    ['Correct?', describeCorrectness(check.correctness)],
    [
      'Pruned',
      pruned &&
        `${pruned.branch}, without ${pluralize(pruned.removed.length, 'change')}, is ${describeVerdict(pruned)}\n${scores(pruned)}`,
    ],
    ['Its holdout', pruned && holdoutOf(pruned)],
    ['Correct?', describeCorrectness(pruned?.correctness)],
  ]);
  return `${[facts, describeCases(pruned ?? check)].filter(Boolean).join('\n\n')}\n\n${rows.length > 0 ? [row('Change', 'Still gains', 'Finding', 'Hypothesis'), ...rows].join('\n') : 'No change was kept.'}`;
}

export function pullRequestTitle(check: FinalCheck): string {
  const { baseline_score, final_score } = check.pruned ?? check;
  return `${oneLine(check.objective, 80)} (${formatScore(baseline_score, check.unit, 4)} → ${formatScore(final_score, check.unit, 4)})`;
}

/** Describes the pruned branch if there is one. */
export function pullRequestBody(check: FinalCheck, settings: Settings): string {
  const outcome = check.pruned ?? check;
  const removed = check.pruned?.removed ?? [];
  const rows = check.changes.map((change) => {
    const finding = `${ABLATION_LABELS[change.finding]}${removed.includes(change.commit) ? '; taken out' : ''}${change.unaudited ? '; unaudited' : ''}`;
    const kept = change.kept_gain === null ? '-' : formatScore(change.kept_gain, check.unit, 4);
    return `| ${change.commit.slice(0, 10)} | ${escapeMarkdown(change.hypothesis)} | ${kept} | ${contribution(change, check.unit)} | ${finding} |`;
  });
  const table = ['| Commit | Change | Gain when kept | Gain now | Finding |', '|---|---|--:|--:|---|', ...rows];
  const metric = settings.primary_metric === 'primary' ? 'Score' : escapeMarkdown(settings.primary_metric);
  const parts = [
    escapeMarkdown(check.objective, 2000),
    `**${metric}: ${scores(outcome).replace(': a gain', ', a gain')}.** ${settings.benchmark_direction === 'higher_is_better' ? 'Higher' : 'Lower'} is better. In ${pluralize(outcome.pairs, 'fresh pair')} of runs, this branch is ${describeVerdict(outcome)} (${check.original.slice(0, 10)}).`,
    outcome.holdout && `On the holdout, which no agent saw: ${holdoutOf(outcome)}.`,
    ...casesSection(outcome),
    ...correctnessSection(outcome.correctness),
    '## What each change contributes',
    rows.length > 0 ? table.join('\n') : 'No change was kept.',
    rows.length > 0 &&
      '"Gain now" is how much worse the full branch scores with that one change taken out, with its 95% interval where the benchmark is noisy. Changes can overlap, so the column need not add up.',
    '## How it was measured',
    [
      `- Benchmark: ${codeSpan(settings.benchmark_command)}`,
      ...(outcome.pairing === 'together'
        ? [
            '- The two sides of each pair ran at the same moment on one core, so that both met the same machine. The scores are their ratio, on the scale of a run alone.',
          ]
        : []),
      `- Guard: ${settings.guard_command ? codeSpan(settings.guard_command) : 'none'}`,
      ...(settings.same_output_command ? [`- Output command: ${codeSpan(settings.same_output_command)}`] : []),
    ].join('\n'),
    'Automated agents wrote these changes, and pawl measured them. A benchmark cannot judge readability or intent, so review the diff.',
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function casesSection(table: CaseTable): (string | undefined)[] {
  const found = caseRows(table, 60);
  if (!found) return [];
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const rule = found.head.map((_, column) => (column >= 1 && column <= 3 ? '--:' : '---'));
  const rows = found.rows.map((row) => row.map((cell) => escapeMarkdown(cell)));
  return ['## Each case', [found.head, rule, ...rows].map(line).join('\n'), found.rest];
}

function correctnessSection(correctness: FinalCorrectness): (string | undefined)[] {
  const { bad } = correctnessHeadline(correctness);
  const rows = correctnessRows(correctness).flatMap(([label, value]) =>
    value ? `- ${label}: ${escapeMarkdown(value, 600)}` : [],
  );
  // Indented text is a code block, which its own content cannot close.
  const failures = correctness.final.failures.map((failure) => `Failed:\n\n${failure.replace(/^/gm, '    ')}`);
  return ['## What is known of correctness', bad && `**${bad}**`, rows.join('\n'), ...failures];
}
