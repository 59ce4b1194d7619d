import { formatScore } from '../../measure/score.js';
import { type CaseTable, caseRows } from '../../measure/verdict/case-table.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import { type AttemptDetail, shortName } from '../../repo/attempt-details.js';
import type { ReportData } from '../../repo/report-data.js';
import { withGainPerDollar } from '../../repo/summary.js';
import { formatNumber, oneLine, pluralize } from '../../system/text.js';
import { attemptId, chartData } from '../chart/data.js';
import { describeCost, dollars, estimateNote } from '../format.js';
import { type Markup, markup } from '../markup.js';
import { correctnessHeadline, correctnessRows, type KnownCorrectness, worthShowing } from '../repo/correctness.js';
import { contribution, describeFinding } from '../repo/final-check.js';
import { attemptRows, attemptSubtitle, attemptTitle, casesOf, roundHeading } from '../repo/history.js';
import { outcomeOf, scoreThatCounts } from '../repo/outcome.js';
import { describeGain, describeVerdict, nextCommand, offeredBranch, shownFigures } from '../repo/summary.js';
import { chartFigure, filters, page, pageItem, table, tile } from './parts.js';

/** The page of `pawl report`. */
export function repoPage(data: ReportData, version?: string): string {
  const { summary, objective, rounds } = data;
  const roles = Object.entries(summary.spending.by_role).map(([role, tally]) => [role, describeCost(tally)]);
  const content = markup`<h1>${oneLine(objective, 300)}</h1>
<p class="muted">${pluralize(summary.iterations, 'round')}. Status: <b>${summary.status.replaceAll('_', ' ')}</b>. ${summary.status !== 'paused' && summary.reason} <span id="live"></span></p>
${data.warnings.map((warning) => markup`<p class="bad">${warning}</p>`)}
<div class="tiles">${gainTile(data)}${proofTile(data)}${correctnessTile(data)}${costTile(data)}${mergeTile(data)}</div>
${chartSection(data)}
${data.finalCheck?.cases && markup`<h2>Each case</h2>${casesTable(data.finalCheck)}`}
${correctnessSection(data)}
${keptTable(data)}
${roles.length > 0 && markup`<h2>Cost by role</h2>${table(['Role', 'Cost'], roles)}`}
<h2>Every attempt</h2>${rounds.length > 0 ? filters() : markup`<p>No round has finished yet.</p>`}
${rounds.toReversed().map(({ record, attempts }) => markup`<section class="entries"><h3>${roundHeading(record)}</h3>${attempts.map(attemptItem)}</section>`)}`;
  return page(`pawl: ${oneLine(objective, 80)}`, content, version);
}

function chartSection({ history, baseline, settings, finalCheck }: ReportData): Markup | undefined {
  if (!baseline || history.length === 0) return undefined;
  const remark =
    finalCheck &&
    finalCheck.baseline_score !== baseline.baseline_score &&
    markup`<p class="muted">The gain above is from the final check. The chart has the rounds' own scores, which were taken earlier, and before any change of base.</p>`;
  return markup`${remark}${chartFigure(chartData(history, baseline, settings), 'chart')}`;
}

function gainTile({ summary, finalCheck, settings }: ReportData): Markup {
  const { baseline: from, best: to, gain, measured, remark } = shownFigures(summary, finalCheck);
  if (!gain || from === null || to === null)
    return tile('Gain', 'None yet', 'muted', from !== null && `The baseline is ${formatScore(from, summary.unit)}.`);
  const headline = from === 0 ? formatNumber(Math.abs(gain), 3) : `${formatNumber(Math.abs((100 * gain) / from), 3)}%`;
  const unit = settings.primary_metric === 'primary' ? '' : ` ${settings.primary_metric}`;
  return tile(
    'Gain',
    `${headline} ${gain > 0 ? 'better' : 'worse'}`,
    gain > 0 ? 'good' : 'bad',
    `${formatScores({ before: from, after: to, unit: summary.unit ?? undefined })}${unit}`,
    `Gain ${describeGain({ ...measured, gain }, null)}`,
    remark ?? null,
  );
}

function proofTile({ summary, finalCheck }: ReportData): Markup {
  if (finalCheck) {
    const { verdict, holdout } = finalCheck;
    const real = verdict === 'better' && holdout?.passed !== false;
    return tile(
      'Is it real?',
      real ? 'Confirmed' : 'Not confirmed',
      real ? 'good' : 'bad',
      `On fresh runs the whole branch is ${describeVerdict(finalCheck)}.`,
      holdout && `It ${holdout.passed ? 'holds' : 'is WORSE'} on the holdout.`,
    );
  }
  if (!summary.gain) return tile('Is it real?', 'Nothing to check', 'muted');
  if (!summary.interval)
    return tile('Is it real?', 'Not checked', 'bad', "Some changes were kept before pawl's verdict applied.");
  return tile(
    'Is it real?',
    'Yes, step by step',
    '',
    'Every kept change won on fresh runs.',
    markup`<code>pawl finish</code> checks the whole.`,
  );
}

function knownCorrectness({ summary, finalCheck }: ReportData): KnownCorrectness | undefined {
  return worthShowing((finalCheck?.pruned ?? finalCheck)?.correctness ?? summary.correctness);
}

function correctnessTile(data: ReportData): Markup {
  const known = knownCorrectness(data);
  if (!known) return tile('Is it correct?', 'Nothing to check', 'muted');
  const { word, bad = null } = correctnessHeadline(known);
  const unaudited = known.unaudited > 0 && `${pluralize(known.unaudited, 'change')} unaudited.`;
  return tile(
    'Is it correct?',
    word,
    bad ? 'bad' : '',
    bad,
    unaudited,
    markup`<a href="#correctness">What was checked</a>`,
  );
}

function correctnessSection(data: ReportData): Markup | undefined {
  const known = knownCorrectness(data);
  if (!known) return undefined;
  const rows = correctnessRows(known).flatMap(([label, value]) => (value ? [[label, value]] : []));
  const failures = known.final?.failures.map((failure) => markup`<pre tabindex="0"><code>${failure}</code></pre>`);
  return markup`<h2 id="correctness">What is known of correctness</h2>${table(['Check', 'Result'], rows, 1)}${failures}`;
}

function costTile({ summary, finalCheck }: ReportData): Markup {
  const { spending, unit } = summary;
  const { gain_per_usd } = withGainPerDollar({ gain: (finalCheck ?? summary).gain, spending });
  const { cost_usd, calls, unpriced_calls } = spending;
  const value = cost_usd === null ? 'Unknown' : `${dollars(cost_usd)}${unpriced_calls > 0 ? ' or more' : ''}`;
  const count = `${pluralize(calls, 'agent call')}${unpriced_calls > 0 ? `, ${unpriced_calls} of unknown cost` : ''}${estimateNote(spending)}`;
  return tile(
    'Cost',
    value,
    '',
    count,
    gain_per_usd ? `A gain of ${formatScore(gain_per_usd, unit, 3)} per dollar` : null,
  );
}

function mergeTile(data: ReportData): Markup {
  const { summary, finalCheck, mergedInto, flags } = data;
  const kept = finalCheck
    ? finalCheck.changes.length - (finalCheck.pruned?.removed.length ?? 0)
    : (summary.correctness?.changes ?? 0);
  const branch = offeredBranch(summary, finalCheck);
  const next = nextCommand(summary, flags, data);
  if (mergedInto)
    return tile(
      'To merge',
      'Nothing',
      'muted',
      markup`<code>${branch}</code> is in <code>${mergedInto}</code>.`,
      markup`Next: <code>${next}</code>`,
    );
  return tile(
    'To merge',
    kept > 0 ? pluralize(kept, 'change') : 'Nothing',
    kept > 0 ? '' : 'muted',
    kept > 0 && next !== `git merge ${branch}` && markup`On <code>${branch}</code>`,
    markup`Next: <code>${next}</code>`,
  );
}

function casesTable(cases: CaseTable): Markup | undefined {
  const found = caseRows(cases, 60);
  return (
    found && markup`${table(found.head, found.rows, 0)}${found.rest && markup`<p class="muted">${found.rest}</p>`}`
  );
}

function keptTable({ rounds, finalCheck }: ReportData): Markup | false {
  const rows = rounds.flatMap(({ attempts }) =>
    attempts.flatMap((attempt, index) => {
      const { verdict, round, estimate, merge_commit } = attempt;
      if (verdict !== 'merged') return [];
      const ablated = finalCheck?.changes.find(
        ({ commit, plan_id }) => commit === merge_commit || plan_id === attempt.plan_id,
      );
      const now = finalCheck
        ? [ablated ? `${contribution(ablated, attempt.unit)}: ${describeFinding(ablated)}`.replace(/^-: /, '') : '-']
        : [];
      const gain = estimate ? `${contribution(estimate, attempt.unit)}${caseNote(estimate)}` : '-';
      const link = markup`<a href="#${attemptId(round, index)}">${attemptTitle(attempt, 160)}</a>`;
      return [[String(round), link, gain, ...now]];
    }),
  );
  if (rows.length === 0) return false;
  const latest = rows.slice(-30);
  const rest =
    rows.length > latest.length &&
    markup`<p class="muted">The last ${latest.length} of ${rows.length}. "Kept only", below, lists them all.</p>`;
  return markup`<h2>What was kept</h2>${rest}${table(['Round', 'Change', 'Gain when kept (95% interval)', ...(finalCheck ? ['Gain now'] : [])], latest, 1)}`;
}

/** One case can prove a change whose gain in the mean is within the noise. */
function caseNote({ interval, cases }: NonNullable<AttemptDetail['estimate']>): string {
  return interval[0] <= 0 && cases?.some(({ verdict }) => verdict === 'better') ? ', proven by a case' : '';
}

function attemptItem(attempt: AttemptDetail, index: number): Markup {
  const { round, plan_id, diff } = attempt;
  const [outcome, score] = [outcomeOf(attempt), scoreThatCounts(attempt)];
  return pageItem({
    id: attemptId(round, index),
    place: `Round ${round}, ${shortName(plan_id)}`,
    verdict: outcome,
    tone: outcome === 'merged' ? 'good' : outcome === 'refused' ? 'bad' : 'muted',
    figure: score === null ? '' : formatScore(score, attempt.unit),
    title: attemptTitle(attempt),
    why: attemptSubtitle(attempt),
    facts: attemptRows(attempt),
    more: casesTable(casesOf(attempt)),
    diff,
  });
}
