import { describeCases } from '../../measure/verdict/case-table.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import { formatNumber, indent, oneLine, pluralize } from '../../system/text.js';
import { type AttemptRecord, keptIn, type LostAttemptRecord, type RoundRecord } from '../state/records.js';

const WINS = 12;
const RECENT_LOSERS = 12;
const OLDER_LOSERS = 24;
const REVERTS = 6;
const CASE_TABLES = 3;
const FAMILIES = 12;

/** Rejections that say nothing about the idea itself. */
const UNINFORMATIVE = ['agent_error', 'infrastructure'];

/**
 * The history for a prompt. Its size is bounded, so that a late round costs no more than an early one. Rounds up to
 * `rescoredAfter` had another benchmark or metric, so their figures are left out.
 */
export function digestOf(history: readonly RoundRecord[], rescoredAfter = 0): string {
  if (history.length === 0) return 'Nothing has been tried yet.';
  const merged = history.flatMap((round) => keptIn(round).map((attempt) => ({ round: round.iteration, attempt })));
  const wins = merged.filter(({ attempt }) => !attempt.reverted);
  const reverts = merged.flatMap(({ round, attempt }) =>
    attempt.reverted ? `${line(round, attempt, 120)}\n  Because: ${oneLine(attempt.reverted.because, 300)}` : [],
  );
  const losers = history.flatMap((round) =>
    round.losers
      .filter(({ failure_analysis }) => !UNINFORMATIVE.includes(failure_analysis.category))
      .map((attempt) => ({ round: round.iteration, attempt })),
  );
  const earlierMetric = history.find(({ iteration }) => iteration === rescoredAfter)?.metric;
  const lastMeasured = [...wins, ...losers]
    .filter(({ round, attempt }) => round > rescoredAfter && attempt.estimate?.cases)
    .sort((a, b) => a.round - b.round)
    .slice(-CASE_TABLES);
  const older = losers.slice(0, -RECENT_LOSERS).slice(-OLDER_LOSERS);
  const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? ['', title, ...lines] : []);
  return [
    `${pluralize(history.length, 'round')} so far: ${pluralize(wins.length, 'change')} kept, ${losers.length} not.`,
    ...(rescoredAfter > 0
      ? [
          `Up to round ${rescoredAfter}, changes were judged by another score${earlierMetric ? ` (${oneLine(earlierMetric, 60)})` : ''}, so their figures are left out.`,
        ]
      : []),
    ...section(
      'Kept, and already in the code (latest last):',
      wins
        .slice(-WINS)
        .map(({ round, attempt }) => `${line(round, attempt, 240)} ${round > rescoredAfter ? result(attempt) : ''}`),
    ),
    ...section('Merged, and then taken out by the user. Do not bring these back:', reverts.slice(-REVERTS)),
    ...section(
      'Not kept, earlier:',
      older.map(
        ({ round, attempt }) => `${line(round, attempt, 120)} (${oneLine(attempt.failure_analysis.category, 30)})`,
      ),
    ),
    ...section(
      'Not kept, recently:',
      losers
        .slice(-RECENT_LOSERS)
        .map(({ round, attempt }) =>
          round > rescoredAfter
            ? `${line(round, attempt, 240)}\n${analysis(attempt)}`
            : `${line(round, attempt, 240)} (${oneLine(attempt.failure_analysis.category, 30)})`,
        ),
    ),
    ...section(
      'The cases of the latest changes that were measured in full:',
      lastMeasured.map(
        ({ round, attempt }) =>
          `${line(round, attempt, 120)}\n${indent(describeCases(attempt.estimate ?? {}, 8) ?? '')}`,
      ),
    ),
    ...section('Kept of tried, by family:', [tally(wins, losers)]),
  ].join('\n');
}

function line(round: number, attempt: AttemptRecord, limit: number): string {
  return `- Round ${round} [${oneLine(attempt.approach_family, 40)}] ${oneLine(attempt.hypothesis, limit)}`;
}

function result({ estimate, score }: AttemptRecord): string {
  if (estimate) return `(${formatScores(estimate)})`;
  return score === null ? '' : `(score ${formatNumber(score)})`;
}

function analysis({ failure_analysis: { category, why, lesson } }: LostAttemptRecord): string {
  return `  ${oneLine(category, 30)}: ${oneLine(why, 400)} Lesson: ${oneLine(lesson, 160)}`;
}

function tally(wins: readonly { attempt: AttemptRecord }[], losers: readonly { attempt: AttemptRecord }[]): string {
  const family = ({ attempt }: { attempt: AttemptRecord }): string => attempt.approach_family.split('/')[0] ?? '';
  const tried = new Map<string, number>();
  for (const name of [...wins, ...losers].map(family)) tried.set(name, (tried.get(name) ?? 0) + 1);
  return [...tried]
    .sort((a, b) => b[1] - a[1])
    .slice(0, FAMILIES)
    .map(([name, total]) => `${oneLine(name, 30)} ${wins.filter((win) => family(win) === name).length} of ${total}`)
    .join(', ');
}
