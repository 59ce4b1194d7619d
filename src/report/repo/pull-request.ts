// The pull request's title and description.
import { formatScore } from '../../measure/score.js';
import type { Settings } from '../../repo/config/settings.js';
import type { AblatedChange } from '../../repo/finish/ablation.js';
import type { FinalCorrectness } from '../../repo/finish/final-correctness.js';
import type { FinalCheck } from '../../repo/finish/last-check.js';
import { isByTuner } from '../../repo/state/records.js';
import { clip, oneLine, pluralize } from '../../system/text.js';
import { casesSection } from '../cases-markdown.js';
import { codeBlock, codeSpan, escapeMarkdown } from '../markdown.js';
import { correctnessHeadline, correctnessRows } from './correctness.js';
import { contribution, describeFinding, holdoutOf, scoresAndGain } from './final-check.js';
import { describeVerdict } from './summary.js';

/** GitHub refuses a longer description. */
const LONGEST = 65_536;

export function pullRequestTitle(check: FinalCheck): string {
  const { baseline_score, final_score } = check.pruned ?? check;
  return `${oneLine(check.objective, 80)} (${formatScore(baseline_score, check.unit, 4)} → ${formatScore(final_score, check.unit, 4)})`;
}

/** Describes the pruned branch if there is one. Its lists are shortened until it fits. */
export function pullRequestBody(check: FinalCheck, settings: Settings): string {
  for (
    let most = Math.max(check.changes.length, check.correctness.final.failures.length);
    ;
    most = Math.floor(0.8 * most)
  ) {
    const body = bodyWith(check, settings, most);
    if (body.length <= LONGEST || most === 0) return clip(body, LONGEST);
  }
}

/** `most` is how many entries a list may have. */
function bodyWith(check: FinalCheck, settings: Settings, most: number): string {
  const outcome = check.pruned ?? check;
  const metric = settings.primary_metric === 'primary' ? 'Score' : escapeMarkdown(settings.primary_metric);
  const others = check.linear?.other_commits.length ?? 0;
  const isTuned = check.changes.every(({ plan_id }) => plan_id && isByTuner({ plan_id }));
  const parts = [
    escapeMarkdown(check.objective, 2000),
    `**${metric}: ${scoresAndGain(outcome).replace(': a gain', ', a gain')}.** ${settings.benchmark_direction === 'higher_is_better' ? 'Higher' : 'Lower'} is better. In ${pluralize(outcome.pairs, 'fresh pair')} of runs, this branch is ${describeVerdict(outcome)} (${check.base.slice(0, 10)}).`,
    outcome.holdout && `On the holdout, which no agent saw: ${holdoutOf(outcome)}.`,
    ...casesSection(outcome),
    ...correctnessSection(outcome.correctness, most),
    ...changesSection(check, most),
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
    others > 0 && `The branch also has ${pluralize(others, 'commit')} that the table does not list.`,
    isTuned
      ? "Pawl's tuner searched for these values, and pawl measured them. They suit the benchmark's inputs, so review the diff."
      : 'Automated agents wrote these changes, and pawl measured them. A benchmark cannot judge readability or intent, so review the diff.',
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function changesSection({ changes, pruned, unit }: FinalCheck, most: number): (string | false)[] {
  const heading = '## What each change contributes';
  if (changes.length === 0) return [heading, 'No change was kept.'];
  const size = ({ gain, kept_gain }: AblatedChange): number => gain ?? kept_gain ?? 0;
  const largest = new Set(changes.toSorted((a, b) => size(b) - size(a)).slice(0, most));
  const rows = changes
    .filter((change) => largest.has(change))
    .map((change) => {
      const finding = `${describeFinding(change)}${pruned?.removed.includes(change.commit) ? '; taken out' : ''}${change.unaudited ? '; unaudited' : ''}`;
      const kept = change.kept_gain === null ? '-' : formatScore(change.kept_gain, unit, 4);
      return `| ${change.commit.slice(0, 10)} | ${escapeMarkdown(change.hypothesis)} | ${kept} | ${contribution(change, unit)} | ${finding} |`;
    });
  return [
    heading,
    ['| Commit | Change | Gain when kept | Gain now | Finding |', '|---|---|--:|--:|---|', ...rows].join('\n'),
    rows.length < changes.length &&
      `The table is shortened to the ${rows.length} of ${changes.length} changes that gain most. The commits have the rest.`,
    '"Gain now" is how much worse the full branch scores with that one change taken out, with its 95% interval where the benchmark is noisy. Changes can overlap, so the column need not add up. "Gain when kept" was measured on the code of that time, perhaps with the machine at another speed.',
  ];
}

function correctnessSection(correctness: FinalCorrectness, most: number): (string | false | undefined)[] {
  const { bad } = correctnessHeadline(correctness);
  const { failures } = correctness.final;
  const rows = correctnessRows(correctness).flatMap(([label, value]) =>
    value ? `- ${label}: ${escapeMarkdown(value, 600)}` : [],
  );
  return [
    '## What is known of correctness',
    bad && `**${escapeMarkdown(bad, 600)}**`,
    rows.join('\n'),
    ...failures.slice(0, most).map((failure) => `Failed:\n\n${codeBlock(failure)}`),
    failures.length > most && `${pluralize(failures.length - most, 'more check')} failed.`,
  ];
}
