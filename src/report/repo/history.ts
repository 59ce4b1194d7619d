import { type AttemptDetail, attemptsIn } from '../../repo/attempt-details.js';
import type { Plan } from '../../repo/state/plans.js';
import { keptIn, type RoundRecord } from '../../repo/state/records.js';
import { formatNumber, oneLine } from '../../system/text.js';
import { dollars, labelled, type Row } from '../format.js';
import { describeGain } from './summary.js';

export function shortName(planId: string): string {
  return planId.replace(/^round_\d+_/, '');
}

export function roundOutcome(record: RoundRecord): string {
  const best = keptIn(record).at(-1)?.score;
  const remeasured = record.winner?.estimate !== undefined && record.winner.estimate.before !== record.baseline_score;
  const before = record.winner?.estimate?.before ?? record.baseline_score;
  return best === undefined || best === null
    ? 'nothing kept'
    : `${before === null ? '?' : formatNumber(before)} → ${formatNumber(best)}${remeasured ? ' (both measured again)' : ''}`;
}

/** A heading for the round, and a line for each attempt. */
export function describeRound(record: RoundRecord): string {
  const attempts = attemptsIn(record);
  const width = Math.max(...attempts.map(({ verdict }) => verdict.length), 12);
  const lines = attempts.map(({ plan_id, verdict, hypothesis, failure_analysis, score }) => {
    const columns = [
      oneLine(shortName(plan_id)).padEnd(9),
      oneLine(verdict).padEnd(width),
      (score === null ? '-' : formatNumber(score)).padStart(9),
    ];
    return `  ${columns.join('  ')}  ${oneLine(hypothesis || (failure_analysis?.why ?? ''), 100)}`;
  });
  return [`Round ${record.iteration}: ${roundOutcome(record)}`, ...lines].join('\n');
}

export function describeAttempt(attempt: AttemptDetail): string {
  return [labelled(attemptRows(attempt)), attempt.diff].filter(Boolean).join('\n\n');
}

export function attemptRows(attempt: AttemptDetail): Row[] {
  const { estimate, score, failure_analysis: analysis, cost_usd: cost } = attempt;
  // The tuner's plan only repeats its hypothesis.
  const plan = attempt.agent === 'tuner' ? null : attempt.plan;
  const merged = `merged${attempt.merge_commit ? ` as ${attempt.merge_commit.slice(0, 12)}` : ''}`;
  const scores = estimate && `${formatNumber(estimate.before)} → ${formatNumber(estimate.after)}`;
  return [
    ['Attempt', `${attempt.plan_id}${attempt.agent ? `, by ${attempt.agent}` : ''}`],
    ['Hypothesis', attempt.hypothesis],
    ['Family', attempt.approach_family],
    ['Verdict', analysis ? `${analysis.category}. ${analysis.why}` : merged],
    ['Lesson', analysis?.lesson],
    ['Score', scores ?? (score !== null && formatNumber(score))],
    ['Gain', estimate && describeGain(estimate.gain, estimate.interval, estimate.before)],
    ...planRows(plan ?? {}),
    ['Summary', attempt.summary],
    ['Auditor', attempt.audit && `${attempt.audit.verdict}. ${attempt.audit.reason}`],
    ['Samples', describeSamples(attempt)],
    ['Cost', cost === null ? 'unknown' : cost !== undefined && dollars(cost)],
    ['Tag', attempt.tag],
  ];
}

function planRows(plan: Partial<Plan>): Row[] {
  const { steps, expected_outcome: outcome, architect_review: architect, critic_review: critic } = plan;
  const concerns = architect?.structural_concerns.map((concern) => `- ${concern}`) ?? [];
  return [
    ['Steps', steps?.map(({ step, file, change }) => `${step}. ${file}: ${change}`).join('\n')],
    ['Expected', outcome && [outcome.estimated_impact, outcome.rationale].filter(Boolean).join('. ')],
    ['Architect', architect && [`${architect.verdict}. ${architect.feedback}`, ...concerns].join('\n')],
    ['Review', critic && [critic.verdict, critic.rejection_reason].filter(Boolean).join('. ')],
  ];
}

/** One line for each command and commit, in the order of the runs. */
function describeSamples({ samples, commit }: AttemptDetail): string {
  const lines = new Map<string, string[]>();
  for (const sample of samples) {
    const key = `${sample.command.padEnd(9)} ${(sample.commit === commit ? 'this' : sample.commit.slice(0, 8)).padEnd(8)}`;
    const result = sample.ok ? (sample.command === 'guard' ? 'passed' : formatNumber(sample.score)) : sample.failure;
    lines.set(key, [...(lines.get(key) ?? []), result]);
  }
  return [...lines].map(([key, results]) => `${key}  ${results.join(' ')}`).join('\n');
}
