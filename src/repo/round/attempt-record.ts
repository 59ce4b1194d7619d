// What the history keeps of one attempt.
import { diffsOf } from '../../git/diff.js';
import type { Sample } from '../../measure/runner.js';
import { gainOf } from '../../measure/score.js';
import type { Loser } from '../../measure/verdict/types.js';
import { maskSecrets } from '../../system/environment.js';
import { crashLines, excerpt } from '../../system/excerpt.js';
import { clip, indent, printable, sha256 } from '../../system/text.js';
import type { AttemptRecord, Category, LostAttemptRecord } from '../state/records.js';
import type { Attempt } from './attempt.js';
import type { Round } from './context.js';
import { LESSONS } from './lessons.js';

const LONGEST_NOTES = 6000;
const LONGEST_REASON = 3000;
/** A change with a longer diff is never recognised as one that was tried before. */
const LONGEST_COMPARED_DIFF = 2 ** 20;

/** `samples` are the runs that were made for the attempt, those of the versions that it was compared with included. */
export function attemptRecordOf(attempt: Attempt, samples: readonly Sample[] = []): AttemptRecord {
  const { kind, planId, plan, position, agent, summary, commit, audit, cost, notes, cutOff, commitMessage } = attempt;
  return {
    plan_id: planId,
    score: null,
    approach_family: plan ? clip(plan.approach_family, 100) : kind === 'tuner' ? 'optimization/tuner' : 'other',
    hypothesis: clip(plan?.hypothesis ?? '', 2000),
    sub_scores: {},
    entrant: position,
    agent: maskSecrets(agent),
    job: attempt.job,
    parent: attempt.parent?.attempt.plan_id,
    summary: summary && clip(summary, 2000),
    commit_message: commitMessage && clip(maskSecrets(commitMessage), 2000),
    notes: notes && clip(printable(maskSecrets(notes)), LONGEST_NOTES),
    unfinished: attempt.unfinished || undefined,
    cut_off: cutOff && clip(maskSecrets(cutOff), 500),
    other_tries: attempt.otherTries?.length ? attempt.otherTries : undefined,
    output: outputOf(attempt, samples),
    commit,
    audit,
    cost_usd: cost,
  };
}

/** The end of what its own last run printed. The holdout's output must not reach agents. */
function outputOf({ commit, measured = commit }: Attempt, samples: readonly Sample[]): string | undefined {
  const own = samples.filter((sample) => sample.commit === measured && sample.command !== 'holdout');
  return own.findLast(({ output }) => output)?.output;
}

/** The record of each attempt that was not kept. */
export async function lostRecordsOf(
  round: Round,
  attempts: readonly Attempt[],
  losers: readonly Loser[],
): Promise<LostAttemptRecord[]> {
  const commits = attempts.flatMap(({ commit }) => commit ?? []);
  const diffs = await diffsOf(round.session.topic.repo, commits, LONGEST_COMPARED_DIFF);
  return attempts.map((attempt) => {
    const measured = losers.find(({ id }) => id === attempt.planId);
    const rejection = attempt.rejection ?? measured;
    if (!rejection) throw new Error(`${attempt.planId} neither won nor lost`);
    const record = {
      ...attemptRecordOf(attempt, measured?.samples),
      ...(measured && { score: measured.score, sub_scores: measured.sub_scores, estimate: measured.estimate }),
    };
    const { category } = rejection;
    const error = errorBesideScore(round, category, record.output);
    const printedError = error === 'new';
    const why = error
      ? `${rejection.why} It printed an error, although it gave a score:\n${indent(excerpt(record.output ?? ''))}`
      : rejection.why;
    const { what, lesson } = LESSONS[category];
    const diff = diffs.get(attempt.commit ?? '');
    return {
      ...record,
      printed_error: printedError || undefined,
      beat_parent: beatsUnfinishedParent(round, attempt, record.score) || undefined,
      change_id: diff?.complete ? sha256(diff.text.replace(/^(index|@@) .*/gm, '')).slice(0, 16) : undefined,
      failure_analysis: {
        what,
        why: clip(maskSecrets(why), LONGEST_REASON),
        category,
        lesson: printedError ? LESSONS.logic_error.lesson : lesson,
      },
    };
  });
}

/** An evaluator may catch a crash, and print a poor score for it. A baseline of pawl 0.1.0 has no output to compare with. */
function errorBesideScore({ session }: Round, category: Category, output = ''): 'new' | 'perhaps new' | undefined {
  if (category !== 'regression' && category !== 'no_gain') return undefined;
  const withoutDigits = (line: string): string => line.replace(/\d+/g, '');
  const known = session.measured.baseline.samples.flatMap((sample) => sample.output ?? []);
  const usual = known.flatMap(crashLines).map(withoutDigits);
  if (crashLines(output).every((line) => usual.includes(withoutDigits(line)))) return undefined;
  return known.length > 0 ? 'new' : 'perhaps new';
}

/** Each score counts against its own round's incumbent, so that other changes' gains do not pass for the line's. */
function beatsUnfinishedParent({ session, settings }: Round, { parent }: Attempt, score: number | null): boolean {
  if (!parent?.attempt.unfinished || score === null) return false;
  const { attempt, record } = parent;
  const direction = settings.benchmark_direction;
  if (attempt.score === null || record.baseline_score === null) return true;
  const before = attempt.verdict === 'merged' ? 0 : gainOf(direction, record.baseline_score, attempt.score);
  const { score: incumbent } = session.measured.incumbent;
  return gainOf(direction, incumbent, score) > before + 1e-9 * Math.abs(incumbent);
}
