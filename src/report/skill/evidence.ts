import type { FeedbackSummary } from '../../skill/feedback/collect.js';
import type { Evaluation, TaskResult } from '../../skill/store/evaluation-file.js';
import { oneLine, pluralize } from '../../system/text.js';
import { describeRateChange, percent } from './rate-change.js';

function table(rows: readonly string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

function tally(result: TaskResult['baseline']): string {
  if (result === null) return '-';
  return `${result.passed}/${result.trials}${result.errors > 0 ? ` (${pluralize(result.errors, 'error')})` : ''}`;
}

/** A scored evaluation, task by task, ending with its verdict. */
export function evaluationReport(evaluation: Evaluation): string {
  const { tasks, execution_pass_rate: rate, execution_interval: range, pass_at_k, uninformative_tasks } = evaluation;
  const change = describeRateChange(evaluation);
  const rows = tasks.map(({ id, holdout, control, baseline, execution, failure }) => [
    oneLine(id, 40) + (holdout ? ' (held out)' : ''),
    ...(change ? [control, baseline, execution] : [control, execution]).map(tally),
    oneLine(failure ?? '', 70),
  ]);
  const head = ['Task', 'No skill', ...(change ? ['Current', 'Edited'] : ['Skill']), 'Latest failure'];
  const lines = rows.length > 0 ? [...table([head, ...rows]), ''] : [];
  if (rate !== null && range) {
    lines.push(`Pass rate: ${change ?? `${percent(rate)} (95% interval ${range.map(percent).join(' to ')})`}`);
  }
  if (pass_at_k) {
    const shares = [pass_at_k.baseline, pass_at_k.execution].flatMap((share) => (share === null ? [] : percent(share)));
    lines.push(`Pass in ${pluralize(pass_at_k.k, 'try', 'tries')}: ${shares.join(' → ')}`);
  }
  if (uninformative_tasks.length > 0) {
    lines.push(`These pass with no skill, so they cannot tell skills apart: ${uninformative_tasks.join(', ')}`);
  }
  if (evaluation.model_written) lines.push('A model wrote this suite.');
  return [...lines, `Verdict: ${evaluation.verdict}. ${evaluation.reason}`].join('\n');
}

export function feedbackReport(summary: FeedbackSummary): string {
  const { files, lines, added, skills, damaged, unreadable } = summary;
  const rows = skills.map((skill) => [
    skill.skill_id,
    ...[skill.correction, skill.partial, skill.acceptance].map(String),
    percent(skill.correction_rate),
    skill.trend,
  ]);
  const head = ['Skill', 'Corrected', 'Partly', 'Accepted', 'Correction rate', 'Trend'];
  const skipped = (['torn', 'unknown', 'oversized'] as const).flatMap((kind) =>
    summary[kind] > 0 ? pluralize(summary[kind], `${kind} line`) : [],
  );
  return [
    ...(rows.length > 0 ? [...table([head, ...rows]), ''] : ['No use of a skill with a reply to it was found.']),
    `Read ${pluralize(lines, 'line')} in ${pluralize(files, 'transcript')}, and added ${pluralize(added, 'new event')}.`,
    ...(skipped.length > 0 ? [`Skipped ${skipped.join(', ')}.`] : []),
    ...(damaged > 0 ? [`warning: the output has ${pluralize(damaged, 'line')} with no event, left in place.`] : []),
    ...unreadable.map((message) => `warning: not read: ${message}`),
  ].join('\n');
}
