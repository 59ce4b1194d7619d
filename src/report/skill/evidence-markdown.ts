import type { Evaluation } from '../../skill/store/evaluation-file.js';
import { describeSpending } from '../format.js';
import { codeSpan, escapeMarkdown } from '../markdown.js';
import { figureLines, taskRows } from './evidence.js';

const HEADLINES = { pass: 'better', fail: 'worse', inconclusive: 'no difference shown' };

/** An evaluation for a pull request or a job's summary. `against` names the other version. */
export function evaluationMarkdown(evaluation: Evaluation, skill: string, against: string | undefined): string {
  const { verdict, ground, reason, calls, cost_usd, agent } = evaluation;
  const meaning = ground === 'shorter' ? 'shorter, and no worse' : verdict && ground && HEADLINES[verdict];
  const title = `${codeSpan(skill)}${against === undefined ? '' : ` against ${codeSpan(against)}`}`;
  const [head = [], ...rows] = taskRows(evaluation, against).map((row) => row.map((cell) => escapeMarkdown(cell)));
  const table = [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`);
  return [
    `### ${title}: ${verdict ?? 'no verdict'}${meaning ? ` (${meaning})` : ''}`,
    escapeMarkdown(reason, 1000),
    figureLines(evaluation)
      .map((line) => `- ${escapeMarkdown(line, 1000)}`)
      .join('\n'),
    rows.length > 0 && table.join('\n'),
    `Tasks were run by ${codeSpan(agent)}. ${escapeMarkdown(describeSpending({ calls, cost_usd, unpriced_calls: 0 }))}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
