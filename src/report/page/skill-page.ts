import { basename } from 'node:path';
import type { History, HistoryItem } from '../../skill/history.js';
import { oneLine, pluralize, shellQuote } from '../../system/text.js';
import type { ChartData } from '../chart/data.js';
import { dollars } from '../format.js';
import { type Markup, markup } from '../markup.js';
import { isWaiting, stateOf } from '../skill/history.js';
import { describeRateChange, percent } from '../skill/rate-change.js';
import { chartFigure, filters, page, pageItem, table, tile } from './parts.js';

/** The page of `pawl skill history --html`, for one skill or several. */
export function skillPage(skills: readonly History[]): string {
  const name = skills.length === 1 ? basename(skills[0]?.path ?? '') : pluralize(skills.length, 'skill');
  const changes = skills.flatMap((skill) => skill.changes);
  const content = markup`<h1>History of ${name}</h1><div class="tiles">${tiles(changes, skills.length === 1)}</div>
${skills.map((skill, index) => evidence(skill, `skill-${index + 1}`, skills.length > 1))}
<h2>Every edit</h2>${changes.length > 0 ? filters() : markup`<p>No change is recorded.</p>`}
${skills.map(({ path, state_root, changes: own }, index) => markup`<section class="entries">${skills.length > 1 && markup`<h3>${path}</h3>`}${own.map((change, at) => changeItem(change, state_root, `skill-${index + 1}`, at)).reverse()}</section>`)}`;
  return page(`pawl: ${name}`, content);
}

function tiles(changes: readonly HistoryItem[], single: boolean): (Markup | false | null | undefined)[] {
  const kept = changes.filter(({ decision }) => decision === 'keep');
  const proven = kept.filter(({ evaluation }) => evaluation?.verdict === 'pass');
  const repairs = kept.filter(({ basis }) => basis === 'repair').length;
  const [from, to] = [proven[0]?.evaluation?.baseline_pass_rate, proven.at(-1)?.evaluation];
  const measured = single && typeof from === 'number' && to && to.execution_pass_rate !== null;
  const waiting = changes.filter(isWaiting).length;
  const known = changes.flatMap(({ cost_usd }) => cost_usd ?? []);
  const unknown = changes.length - known.length;
  const cost = known.reduce((sum, amount) => sum + amount, 0);
  const others = kept.length - repairs - proven.length;
  return [
    measured &&
      tile(
        'Pass rate',
        `${percent(from)} → ${percent(to.execution_pass_rate ?? 0)}`,
        'good',
        `The last proven edit: ${describeRateChange(to)}`,
      ),
    tile(
      'Kept',
      pluralize(kept.length, 'edit'),
      '',
      `${pluralize(repairs, 'repair')}, ${proven.length} proven on tasks${others > 0 ? `, ${others} unproven` : ''}`,
    ),
    tile(
      'Cost',
      unknown > 0 && cost === 0 ? 'Unknown' : `${dollars(cost)}${unknown > 0 ? ' or more' : ''}`,
      '',
      'Of the agent calls behind these edits',
    ),
    tile(
      'Waiting for you',
      waiting > 0 ? pluralize(waiting, 'edit') : 'Nothing',
      waiting > 0 ? '' : 'muted',
      waiting > 0 && markup`<code>pawl skill review --list</code>`,
    ),
  ];
}

function evidence({ path, changes, pareto_front: front }: History, name: string, named: boolean): Markup {
  const chart = passRates(changes, name);
  const of = named ? ` of ${basename(path)}` : '';
  // A row for each dimension, since six columns do not fit a phone.
  const rows = Object.keys(front[0]?.scores ?? {}).map((dimension) => [
    dimension,
    ...front.map(({ scores }) => scores[dimension]?.toFixed(2) ?? ''),
  ]);
  const head = ['Dimension', ...front.map(({ change_id }) => `After ${change_id}`)];
  return markup`${chart && markup`<h2>Pass rate${of}</h2>${chartFigure(chart, name)}`}
${rows.length > 0 && markup`<h2>Hygiene${of}: the Pareto front</h2>${table(head, rows)}`}`;
}

/** The chart of the edits that were tried on tasks, if there are any. */
function passRates(changes: readonly HistoryItem[], name: string): ChartData | undefined {
  const tried = changes.flatMap((change, at) =>
    change.evaluation ? [{ ...change, at, rates: change.evaluation }] : [],
  );
  const first = tried.map(({ rates }) => rates.baseline_pass_rate).find((rate) => rate !== null);
  if (first === undefined) return undefined;
  const points = tried.map(({ at, category, decision, rates: { execution_pass_rate: rate } }, index) => ({
    id: `${name}-edit-${at + 1}`,
    round: index + 1,
    offset: 0,
    family: category,
    score: rate === null ? null : 100 * rate,
    outcome: decision === 'keep' ? ('merged' as const) : ('lost' as const),
  }));
  const baseline = 100 * first;
  const best = [{ round: 0, score: baseline, sd: 0 }];
  for (const { round, score, outcome } of points)
    best.push({ round, score: (outcome === 'merged' ? score : null) ?? best.at(-1)?.score ?? 0, sd: 0 });
  return { label: 'Tasks passed, in percent', unit: 'Edits tried on tasks', baseline, target: null, best, points };
}

function changeItem(change: HistoryItem, root: string, name: string, at: number): Markup {
  const { decision, evaluation, receipt, cost_usd: cost } = change;
  const rate = evaluation?.execution_pass_rate;
  const applied = decision === 'keep' || decision === 'ungated';
  return pageItem({
    id: `${name}-edit-${at + 1}`,
    place: change.category,
    verdict: stateOf(change),
    tone: decision === 'keep' ? 'good' : 'muted',
    figure: typeof rate === 'number' ? percent(rate) : '',
    title: oneLine(change.title),
    facts: [
      ['Edit', `${change.id} (${change.category}), ${change.time.slice(0, 16).replace('T', ' ')} UTC`],
      ['Decision', change.reason],
      ['Rationale', change.rationale],
      ['Evidence', change.evidence.join('\n')],
      ['Pass rate', evaluation && describeRateChange(evaluation)],
      ['Cost', cost === null ? 'unknown' : cost > 0 && dollars(cost)],
      // A page may be read much later and from any folder, so its commands use absolute paths.
      applied && receipt ? ['To undo', `pawl skill rollback --receipt ${shellQuote(receipt)}`] : ['Receipt', receipt],
      ['To decide', isWaiting(change) && `pawl skill review --show ${change.id} --state-root ${shellQuote(root)}`],
      ['Came again as', change.superseded_by],
    ],
    diff: change.diff.replaceAll('\ufeff', '<BOM>'),
  });
}
