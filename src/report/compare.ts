// The result of `pawl compare`, for the terminal, as JSON and as Markdown.
import { describeMethod } from '../measure/baseline/method.js';
import { OUTPUT_SEEDS } from '../measure/outputs/compare-outputs.js';
import { formatScore } from '../measure/score.js';
import { namePaths } from '../measure/seals/check-diff.js';
import { describeCases } from '../measure/verdict/case-table.js';
import { describeMemory } from '../measure/verdict/memory.js';
import { describeRatio, formatChange, formatRatio } from '../measure/verdict/rejections.js';
import type { CompareResult, Measured } from '../repo/compare.js';
import type { Settings } from '../repo/config/settings.js';
import { maskSecrets } from '../system/environment.js';
import { indent, oneLine, pluralize } from '../system/text.js';
import { casesSection } from './cases-markdown.js';
import { codeBlock, codeSpan, escapeMarkdown, markdownTable } from './markdown.js';

export interface ComparisonReport {
  result: CompareResult;
  /** What the user called A and B. */
  names: [string, string];
  settings: Settings;
  warnings: string[];
}

const MOST_WARNINGS = 20;

export function comparisonJson({ result, settings }: ComparisonReport): object {
  return { ...result, direction: settings.benchmark_direction };
}

export function describeComparison({ result, names, settings }: ComparisonReport): string {
  if (result.verdict === 'output_changed') {
    const difference = `${comparisonHeadline(result)} With PAWL_SEED=${result.seed}:\n${indent(result.difference)}`;
    return [...workingCopyNote(result), difference].join('\n');
  }
  const commits = shortCommits(result);
  const pad = (texts: string[], at: number): string | undefined =>
    texts[at]?.padEnd(Math.max(...texts.map(({ length }) => length)));
  const sides = [result.a, result.b].map(
    ({ score }, at) => `${'AB'[at]}  ${pad(names, at)}  ${pad(commits, at)}  ${formatScore(score, result.unit)}`,
  );
  const verdict = [...sides, '', ...workingCopyNote(result), comparisonHeadline(result)];
  if (isOneCommit(result)) return verdict.join('\n');
  const table = describeCases(result);
  return [...(table ? [table, ''] : []), ...verdict, evidence(result, settings), ...checks(result, settings)].join(
    '\n',
  );
}

/** For a job summary or a pull request. */
export function comparisonMarkdown({ result, names, settings, warnings }: ComparisonReport): string {
  const text = (sentence: string): string => escapeMarkdown(sentence, 1000);
  const measured = result.verdict === 'output_changed' ? undefined : result;
  const compared = measured && !isOneCommit(measured) ? measured : undefined;
  const commits = shortCommits(result);
  const metric = settings.primary_metric === 'primary' ? 'Score' : escapeMarkdown(settings.primary_metric);
  const sides = (['a', 'b'] as const).map((side, at) => [
    side.toUpperCase(),
    escapeMarkdown(names[at] ?? ''),
    commits[at] ?? '',
    measured ? formatScore(measured[side].score, measured.unit) : 'not measured',
  ]);
  const method = [
    `Benchmark: ${codeSpan(settings.benchmark_command)}`,
    ...(settings.setup_command ? [`Set-up: ${codeSpan(settings.setup_command)}`] : []),
    ...(settings.guard_command && measured ? [`B passed the guard: ${codeSpan(settings.guard_command)}`] : []),
    settings.same_output_command
      ? `Output command: ${codeSpan(settings.same_output_command)}`
      : 'The outputs were not compared, since there is no output command.',
    ...(compared ? checks(compared, settings).map(text) : []),
    ...warnings.slice(0, MOST_WARNINGS).map((warning) => `Warning: ${text(warning)}`),
  ];
  const parts = [
    `## ${text(comparisonHeadline(result))}`,
    markdownTable(['Side', 'Version', 'Commit', metric], sides, [3]),
    ...workingCopyNote(result).map(text),
    compared && text(`${derivedRatio(compared)}${evidence(compared, settings)}`),
    ...(compared ? casesSection(compared) : []),
    ...(result.verdict === 'output_changed'
      ? [`With \`PAWL_SEED=${result.seed}\`:`, codeBlock(result.difference)]
      : []),
    '## How it was measured',
    method.map((line) => `- ${line}`).join('\n'),
  ];
  return maskSecrets(parts.filter(Boolean).join('\n\n'));
}

function isOneCommit({ a, b }: CompareResult): boolean {
  return a.commit === b.commit;
}

/** The commit of uncommitted work is gone when the comparison ends, so its name would only mislead. */
function shortCommits({ a, b, working_copy }: CompareResult): string[] {
  return [a.commit.slice(0, 10), working_copy?.uncommitted.length ? 'uncommitted' : b.commit.slice(0, 10)];
}

function workingCopyNote({ working_copy }: CompareResult): string[] {
  if (!working_copy) return [];
  const { uncommitted } = working_copy;
  const changes =
    uncommitted.length > 0
      ? `with uncommitted changes to ${namePaths(uncommitted)}`
      : 'which has no uncommitted changes';
  return [`B is the working copy, ${changes}.`];
}

export function comparisonHeadline(result: CompareResult): string {
  if (result.verdict === 'output_changed') return 'B changes the output (output_changed), so it was not timed.';
  if (isOneCommit(result)) return 'A and B are the same commit.';
  const { verdict, a, gain, unit, worse_case, doubt, frugal } = result;
  const size = formatChange(gain, a.score, unit);
  return {
    better: `B is better than A, by ${size}.`,
    worse: worse_case
      ? `B is worse than A, because the case ${oneLine(worse_case)} is worse beyond regression_threshold.`
      : `B is worse than A, by ${size}.`,
    same: gain === 0 ? 'B is the same as A.' : `B is the same as A: they differ by ${size}, too little to count.`,
    inconclusive: doubt
      ? `Inconclusive: B measured better, but ${doubt}.`
      : `Inconclusive: no difference was proved. More pairs (--set ${frugal ? 'measuring=thorough' : 'max_pairs=N'}) can find a smaller one.`,
  }[verdict];
}

/** The interval, and what it rests on. */
function evidence(result: Measured, { benchmark_direction }: Settings): string {
  const { interval, pairs, spikes, unit } = result;
  const [low, high] = interval;
  const ratio = describeRatio(result);
  const range = ratio
    ? `B over A: ${ratio}`
    : low < high
      ? `95% interval of B's gain: ${formatScore(low, unit, 3)} to ${formatScore(high, unit, 3)}`
      : 'No noise in the gain';
  const less = spikes > 0 ? ` less ${pluralize(spikes, 'spike')}` : '';
  return `${range}, from ${pluralize(pairs, 'pair')}${less}; ${benchmark_direction.replaceAll('_', ' ')}.`;
}

/** The ratio of scores that were compared by their difference. `evidence` has that of the others. */
function derivedRatio({ ratio, timing }: Measured): string {
  return ratio && !timing ? `B over A: ${formatRatio(ratio)}. ` : '';
}

function checks(result: Measured, { same_output_command }: Settings): string[] {
  const { interval, memory, pairing_reason } = result;
  return [
    ...(interval[0] < interval[1] ? [describeMethod({ ...result, reason: pairing_reason })] : []),
    ...(same_output_command ? [`The output is the same on ${OUTPUT_SEEDS} seeds.`] : []),
    ...(memory ? [`Peak memory: ${describeMemory(memory)}.`] : []),
  ];
}
