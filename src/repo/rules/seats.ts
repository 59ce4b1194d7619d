// Decides which of a round's seats follow up an earlier attempt. Pure.
import { type Direction, gainOf } from '../../measure/score.js';
import { attemptsIn, type JudgedAttempt } from '../attempt-details.js';
import type { Seat } from '../state/checkpoint.js';
import { type FollowUp, isByTuner, type Job, type RoundRecord } from '../state/records.js';

/** How often a line of attempts may have each job. */
const MOST: Record<FollowUp, number> = { combine: 1, repair: 2, continue: 3 };
/** When seats are short, the jobs that are likeliest to gain come first. */
const ORDER: readonly Job[] = ['continue', 'combine', 'repair'];
const BROKEN = ['guard_failed', 'output_changed', 'logic_error', 'benchmark_parse_error', 'timeout', 'oom'];
const NEVER_FOLLOWED = ['sealed_file_violation', 'scope_error', 'audit_failed', 'holdout_failed', 'reverted'];
const ROUNDS_BEFORE_RESTART = 2;

/** A follow-up that ends like this, with no edit, has not taken place. */
const NEVER_BEGAN = ['infrastructure', 'agent_error', 'timeout'];

/** The follow-ups that the last round calls for, best first. `history` has the rounds that the present benchmark scored. */
export function possibleFollowUps(history: readonly RoundRecord[], direction: Direction): Seat[] {
  const last = history.at(-1);
  const gain = ({ score }: JudgedAttempt): number =>
    score === null ? -Number.MAX_VALUE : gainOf(direction, last?.baseline_score ?? 0, score);
  return (last ? attemptsIn(last) : [])
    .sort((a, b) => gain(b) - gain(a))
    .flatMap((attempt) => {
      const { commit, verdict, plan_id, score } = attempt;
      if (!commit) return NEVER_BEGAN.includes(verdict) ? sameAgain(attempt, history) : [];
      // One that is decided in turn has no score before its conflict.
      const job = jobFor(attempt, score === null || gain(attempt) > 0, history);
      return job ? [{ job, parent: plan_id }] : [];
    })
    .sort((a, b) => ORDER.indexOf(a.job) - ORDER.indexOf(b.job));
}

/** Such a follow-up is offered once more. */
function sameAgain({ job, parent }: JudgedAttempt, history: readonly RoundRecord[]): Seat[] {
  const isFirstOffer = findParent(parent, history)?.record === history.at(-2);
  return job && parent && isFirstOffer ? [{ job, parent }] : [];
}

/** The first seat is the one that tries something new, since the user's ideas go to it. */
export function chooseSeats(
  history: readonly RoundRecord[],
  followUps: readonly Seat[],
  seats: number,
  hasUserIdeas: boolean,
): Seat[] {
  const wanted: Seat[] = [...followUps];
  const recent = history.slice(-ROUNDS_BEFORE_RESTART);
  // Where attempts often break, repairs would otherwise take every seat for ever.
  if (recent.length === ROUNDS_BEFORE_RESTART && recent.every(({ winner }) => !winner))
    wanted.splice(Math.max(1, followUps.filter(({ job }) => job !== 'repair').length), 0, { job: 'restart' });
  const taken = wanted.slice(0, seats > 1 || hasUserIdeas ? seats - 1 : seats);
  return [...Array.from({ length: seats - taken.length }, (): Seat => ({ job: 'new' })), ...taken];
}

function jobFor(attempt: JudgedAttempt, gained: boolean, history: readonly RoundRecord[]): FollowUp | undefined {
  const { verdict, audit, unfinished, cut_off, printed_error } = attempt;
  if (isByTuner(attempt) || NEVER_FOLLOWED.includes(verdict) || audit?.verdict === 'cheats') return undefined;
  const line = lineOf(attempt, history);
  const fitting: (FollowUp | false | undefined)[] = [
    verdict === 'merge_conflict' && gained && 'combine',
    (BROKEN.includes(verdict) || printed_error) && 'repair',
    unfinished && 'continue',
    cut_off !== undefined && verdict !== 'merged' && verdict !== 'outranked' && 'repair',
  ];
  return fitting.find((job): job is FollowUp => !!job && line.filter((one) => one.job === job).length < MOST[job]);
}

/** An attempt, its parent, and so on. */
export function lineOf(attempt: JudgedAttempt, history: readonly RoundRecord[]): JudgedAttempt[] {
  const parent = findParent(attempt.parent, history);
  return [attempt, ...(parent ? lineOf(parent.attempt, history) : [])];
}

/** An earlier attempt, with the record of its round. */
export interface Parent {
  attempt: JudgedAttempt;
  record: RoundRecord;
}

export function findParent(planId: string | undefined, history: readonly RoundRecord[]): Parent | undefined {
  const record = planId ? history.findLast(({ iteration }) => planId.startsWith(`round_${iteration}_`)) : undefined;
  const attempt = record && attemptsIn(record).find(({ plan_id }) => plan_id === planId);
  return attempt && { attempt, record };
}
