import { formatScore } from '../../measure/score.js';
import { type CaseTable, describeCases } from '../../measure/verdict/case-table.js';
import { describeMemory } from '../../measure/verdict/memory.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import { type AttemptDetail, attemptsIn, type JudgedAttempt, shortName } from '../../repo/attempt-details.js';
import type { Plan } from '../../repo/state/plans.js';
import { isUnaudited, keptIn, type RoundRecord } from '../../repo/state/records.js';
import { oneLine, pluralize } from '../../system/text.js';
import { dollars, labelled, type Row } from '../format.js';
import { outcomeOf, scoreThatCounts, whyNotKept } from './outcome.js';
import { describeGain } from './summary.js';

export function roundHeading(record: RoundRecord): string {
  const metric = record.metric && record.metric !== 'primary' ? ` (${oneLine(record.metric, 60)})` : '';
  return `Round ${record.iteration}${metric}: ${roundScores(record)}${revertNote(record)}`;
}

function revertNote(record: RoundRecord): string {
  const kept = keptIn(record);
  const reverted = kept.filter((attempt) => attempt.reverted).length;
  return reverted === 0 ? '' : reverted === kept.length ? ', since reverted' : ', since reverted in part';
}

function roundScores(record: RoundRecord): string {
  const best = keptIn(record).at(-1)?.score;
  const remeasured = record.winner?.estimate !== undefined && record.winner.estimate.before !== record.baseline_score;
  const before = record.winner?.estimate?.before ?? record.baseline_score;
  return best === undefined || best === null
    ? 'nothing kept'
    : `${before === null ? '?' : formatScore(before, record.unit)} → ${formatScore(best, record.unit)}${remeasured ? ' (both measured again)' : ''}`;
}

/** A heading for the round, and a line for each attempt. One that was not kept has the reason on a second line. */
export function describeRound(record: RoundRecord): string {
  const lines = attemptsIn(record).flatMap((attempt) => {
    const score = scoreThatCounts(attempt);
    const columns = [
      oneLine(shortName(attempt.plan_id)).padEnd(9),
      outcomeOf(attempt).padEnd(9),
      (score === null ? '-' : formatScore(score, record.unit)).padStart(9),
    ];
    const why = attemptSubtitle(attempt);
    return [`  ${columns.join('  ')}  ${attemptTitle(attempt, 100)}`, ...(why ? [`${' '.repeat(13)}↳ ${why}`] : [])];
  });
  return [roundHeading(record), ...lines].join('\n');
}

/** The hypothesis, with its parent, and a mark if the change is on the branch and its audit is missing or left a doubt. */
export function attemptTitle(attempt: JudgedAttempt, limit?: number): string {
  const { verdict, audit, hypothesis } = attempt;
  const mark = isUnaudited(attempt) ? '(unaudited) ' : audit?.unproven ? '(doubted) ' : '';
  return `${verdict === 'merged' ? mark : ''}${lineageMark(attempt)}${oneLine(hypothesis || (whyNotKept(attempt) ?? ''), limit)}`;
}

/** Why it was not kept. For one that has no hypothesis, the title says that already. */
export function attemptSubtitle(attempt: JudgedAttempt): string | undefined {
  return attempt.hypothesis ? whyNotKept(attempt) : undefined;
}

function lineageMark({ job, parent, together }: JudgedAttempt): string {
  const marks = [parent ? `${job} of ${oneLine(parent, 40)}` : job === 'restart' && job, together && 'together'];
  return marks.some(Boolean) ? `(${marks.filter(Boolean).join('; ')}) ` : '';
}

/** `fit` breaks the lines of prose. The table and the diff stay as they are. */
export function describeAttempt(attempt: AttemptDetail, fit: (prose: string) => string): string {
  return [fit(labelled(attemptRows(attempt))), describeCases(casesOf(attempt)), attempt.diff]
    .filter(Boolean)
    .join('\n\n');
}

/** If its score does not count, the cases are shown only where one of them is the reason. */
export function casesOf(attempt: JudgedAttempt): CaseTable {
  return scoreThatCounts(attempt) !== null || attempt.verdict === 'regression' ? (attempt.estimate ?? {}) : {};
}

export function attemptRows(attempt: AttemptDetail): Row[] {
  const { estimate, score, failure_analysis: analysis, cost_usd: cost, reverted, checks } = attempt;
  // The tuner's plan only repeats its hypothesis.
  const plan = attempt.agent === 'tuner' ? null : attempt.plan;
  const merged = `merged${attempt.merge_commit ? ` as ${attempt.merge_commit.slice(0, 12)}` : ''}`;
  const scores = estimate ? formatScores(estimate) : score !== null && formatScore(score, attempt.unit);
  const counts = scoreThatCounts(attempt) !== null;
  return [
    ['Attempt', `${attempt.plan_id}${attempt.agent ? `, by ${attempt.agent}` : ''}`],
    ['Hypothesis', attempt.hypothesis],
    ['Family', attempt.approach_family],
    ['Job', attempt.job !== 'new' && attempt.job],
    ['Parent', attempt.parent],
    ['Cut off', attempt.cut_off && `${attempt.cut_off} What it had left was measured.`],
    ['Verdict', analysis ? `${outcomeOf(attempt)} (${analysis.category}). ${analysis.why}` : merged],
    [
      'Reverted',
      reverted && `${reverted.commit ? `by ${reverted.commit.slice(0, 12)}` : 'by hand'}, because: ${reverted.because}`,
    ],
    ['Together', attempt.together && `${attempt.together.join(', ')} were proved and merged as one change`],
    ['Lesson', analysis?.lesson],
    ['Score', scores && (counts ? scores : `${scores}, which does not count`)],
    ['Gain', counts && estimate && describeGain(estimate, estimate.before)],
    [
      'Pairs',
      estimate?.pairing &&
        `${estimate.pairs}, ${estimate.pairing === 'together' ? 'together on one core' : 'in turn'}${estimate.spikes ? `; ${estimate.spikes} left out as spikes` : ''}`,
    ],
    ...planRows(plan ?? {}),
    ['Summary', attempt.summary],
    ['Notes', [attempt.unfinished && 'Unfinished.', attempt.notes].filter(Boolean).join(' ')],
    ['Auditor', describeAudit(attempt)],
    ['Passed', checks && describePassed(checks)],
    ['Memory', checks?.memory && `${describeMemory(checks.memory)} at the peak, from the baseline`],
    ['Samples', describeSamples(attempt)],
    ['Cost', cost === null ? 'unknown' : cost !== undefined && dollars(cost)],
    ['Tag', attempt.tag],
    ['Other tries', attempt.other_tries?.map((commit) => commit.slice(0, 12)).join(', ')],
  ];
}

function describeAudit(attempt: AttemptDetail): string | false {
  const { audit, verdict } = attempt;
  if (!audit) return verdict === 'merged' && isUnaudited(attempt) && 'unaudited';
  if (audit.verdict === 'cheats' && attempt.failure_analysis?.why.includes(audit.reason)) return false;
  if (audit.unproven) return `a doubt: ${audit.reason}\n${audit.unproven}`;
  return `${audit.verdict}. ${audit.reason}${audit.probe ? `\nIts probe is kept as config/probes/${audit.probe}.` : ''}`;
}

function describePassed({ guard, seeds, probes }: NonNullable<AttemptDetail['checks']>): string {
  const passed = [
    guard && 'the guard',
    seeds > 0 && `the output command on ${pluralize(seeds, 'seed')}`,
    probes > 0 && pluralize(probes, 'probe'),
  ];
  return passed.filter(Boolean).join(', ') || 'no guard, output command or probe';
}

function planRows(plan: Partial<Plan>): Row[] {
  const { steps, expected_outcome: outcome, architect_review: architect, critic_review: critic } = plan;
  const concerns = architect?.structural_concerns.map((concern) => `- ${concern}`) ?? [];
  // Older plans lack `by_critic`. There the architect's review shows that the critic came next.
  const isUnread = critic?.verdict === 'approved' && !critic.by_critic && architect === null;
  return [
    ['Steps', steps?.map(({ step, file, change }) => `${step}. ${file}: ${change}`).join('\n')],
    ['Expected', outcome && [outcome.estimated_impact, outcome.rationale].filter(Boolean).join('. ')],
    ['Architect', architect && [`${architect.verdict}. ${architect.feedback}`, ...concerns].join('\n')],
    [
      'Review',
      critic &&
        (isUnread
          ? 'none. Only the rules in code were checked.'
          : [critic.verdict, critic.rejection_reason].filter(Boolean).join('. ')),
    ],
  ];
}

/** One line for each command and commit, in the order of the runs. */
function describeSamples({ samples, commit }: AttemptDetail): string {
  const lines = new Map<string, string[]>();
  for (const sample of samples) {
    const key = `${(sample.together ? 'one core' : sample.command).padEnd(9)} ${(sample.commit === commit ? 'this' : sample.commit.slice(0, 8)).padEnd(8)}`;
    const result = sample.ok
      ? sample.command === 'guard'
        ? 'passed'
        : formatScore(sample.score, sample.unit)
      : sample.failure;
    lines.set(key, [...(lines.get(key) ?? []), result]);
  }
  return [...lines].map(([key, results]) => `${key}  ${results.join(', ')}`).join('\n');
}
