import { type Direction, formatScore, gainOf } from '../../measure/score.js';
import { describeCases } from '../../measure/verdict/case-table.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import { excerpt } from '../../system/excerpt.js';
import { indent, oneLine, pluralize } from '../../system/text.js';
import { type AttemptRecord, keptIn, type LostAttemptRecord, type RoundRecord } from '../state/records.js';

const WINS = 10;
const RECENT_LOSERS = 8;
const OLDER_LOSERS = 16;
const REVERTS = 6;
const CASE_TABLES = 3;
const FAMILIES = 12;
/** How many notes are taken from the latest attempts, from the latest winners, and from the best losers. */
const NOTES = { latest: 3, winners: 1, losers: 2 };

/** Rejections that say nothing about the idea itself. */
const UNINFORMATIVE = ['agent_error', 'infrastructure'];

interface Entry<T = AttemptRecord> {
  record: RoundRecord;
  attempt: T;
}

/**
 * The history for a prompt. Its size is bounded, so that a late round costs no more than an early one. Rounds up to
 * `rescoredAfter` had another benchmark or metric, so their figures are left out.
 */
export function digestOf(
  history: readonly RoundRecord[],
  rescoredAfter = 0,
  direction: Direction = 'higher_is_better',
): string {
  if (history.length === 0) return 'Nothing has been tried yet.';
  const merged = history.flatMap((record) => keptIn(record).map((attempt) => ({ record, attempt })));
  const wins = merged.filter(({ attempt }) => !attempt.reverted);
  const reverts = merged.flatMap((entry) =>
    entry.attempt.reverted ? `${line(entry, 120)}\n  Because: ${oneLine(entry.attempt.reverted.because, 300)}` : [],
  );
  const losers = history.flatMap((record) =>
    record.losers
      .filter(({ failure_analysis }) => !UNINFORMATIVE.includes(failure_analysis.category))
      .map((attempt) => ({ record, attempt })),
  );
  const isCurrent = ({ record }: Entry): boolean => record.iteration > rescoredAfter;
  const earlierMetric = history.find(({ iteration }) => iteration === rescoredAfter)?.metric;
  const lastMeasured = inOrder(
    [...wins, ...losers].filter((entry) => isCurrent(entry) && entry.attempt.estimate?.cases),
  );
  const brief = (entry: Entry<LostAttemptRecord>, limit: number): string =>
    `${line(entry, limit)} (${oneLine(entry.attempt.failure_analysis.category, 30)})${repeats(entry, losers)}`;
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
      wins.slice(-WINS).map((entry) => `${line(entry, 200)} ${isCurrent(entry) ? result(entry) : ''}`),
    ),
    ...section('Merged, and then taken out by the user. Do not bring these back:', reverts.slice(-REVERTS)),
    ...section(
      'Not kept, earlier:',
      losers
        .slice(0, -RECENT_LOSERS)
        .slice(-OLDER_LOSERS)
        .map((entry) => brief(entry, 120)),
    ),
    ...section(
      'Not kept, recently:',
      losers.slice(-RECENT_LOSERS).map((entry) => brief(entry, 200) + (isCurrent(entry) ? `\n${reason(entry)}` : '')),
    ),
    ...section(
      'The start of the notes that earlier authors left. They are claims, and only the scores above were measured:',
      bestNotes(wins.filter(isCurrent), losers.filter(isCurrent), direction).map(
        ({ attempt }) => `- ${oneLine(attempt.plan_id, 40)}: ${oneLine(attempt.notes ?? '', 800)}`,
      ),
    ),
    ...section(
      'The cases of the latest changes that were measured in full:',
      lastMeasured
        .slice(-CASE_TABLES)
        .map((entry) => `${line(entry, 120)}\n${indent(describeCases(entry.attempt.estimate ?? {}, 8) ?? '')}`),
    ),
    ...section('Kept of tried, by family:', [tally(wins, losers)]),
  ].join('\n');
}

function inOrder(entries: readonly Entry[]): Entry[] {
  return entries.toSorted((a, b) => a.record.iteration - b.record.iteration);
}

function line({ attempt }: Entry, limit: number): string {
  return `- ${oneLine(attempt.plan_id, 40)} [${oneLine(attempt.approach_family, 40)}] ${oneLine(attempt.hypothesis, limit)}`;
}

function result({ attempt: { estimate, score }, record }: Entry): string {
  if (estimate) return `(${formatScores(estimate)})`;
  return score === null ? '' : `(score ${formatScore(score, record.unit)})`;
}

/** The reason's first line, and the decisive lines of the output that it quotes. */
function reason({ attempt }: Entry<LostAttemptRecord>): string {
  const [first = '', ...rest] = attempt.failure_analysis.why.split('\n');
  const lines = [
    attempt.cut_off && oneLine(attempt.cut_off, 100),
    oneLine(first, 300),
    excerpt(rest.join('\n'), 6, 450),
  ];
  return indent(lines.filter(Boolean).join('\n'));
}

function repeats({ attempt }: Entry, losers: readonly Entry[]): string {
  const same = losers.filter((other) => attempt.change_id && other.attempt.change_id === attempt.change_id);
  if (same.length < 2 || same.at(-1)?.attempt !== attempt) return '';
  return ` This same change was tried ${same.length === 2 ? 'twice' : `${same.length} times`}, each time on fresh runs.`;
}

function bestNotes(wins: readonly Entry[], losers: readonly Entry[], direction: Direction): Entry[] {
  const hasNotes = ({ attempt }: Entry): boolean => Boolean(attempt.notes);
  const latest = inOrder([...losers, ...wins].filter(hasNotes)).slice(-NOTES.latest);
  const isOther = (entry: Entry): boolean => hasNotes(entry) && !latest.includes(entry);
  const best = losers
    .filter((entry) => isOther(entry) && entry.attempt.score !== null)
    .sort((a, b) => gainOf(direction, b.attempt.score ?? 0, a.attempt.score ?? 0));
  return inOrder([...best.slice(-NOTES.losers), ...wins.filter(isOther).slice(-NOTES.winners), ...latest]);
}

function tally(wins: readonly Entry[], losers: readonly Entry[]): string {
  const family = ({ attempt }: Entry): string => attempt.approach_family.split('/')[0] ?? '';
  const tried = new Map<string, number>();
  for (const name of [...wins, ...losers].map(family)) tried.set(name, (tried.get(name) ?? 0) + 1);
  return [...tried]
    .sort((a, b) => b[1] - a[1])
    .slice(0, FAMILIES)
    .map(([name, total]) => `${oneLine(name, 30)} ${wins.filter((win) => family(win) === name).length} of ${total}`)
    .join(', ');
}
