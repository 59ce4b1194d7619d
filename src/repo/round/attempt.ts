import type { CallResult } from '../../agents/calls/types.js';
import { git, type Repo } from '../../git/git.js';
import type { Winner } from '../../measure/verdict/types.js';
import { oneLine } from '../../system/text.js';
import type { Parent } from '../rules/seats.js';
import type { Plan } from '../state/plans.js';
import type { Audit, Category, FollowUp, Job } from '../state/records.js';

/** What one entrant has done so far in a round. */
export interface Attempt {
  kind: 'model' | 'tuner';
  /** The commit that it is a change to. */
  base: string;
  job?: Job | undefined;
  /** The attempt that it follows up, and how. */
  parent?: (Parent & { job: FollowUp }) | undefined;
  /** From 1. */
  position: number;
  /** `planner_a`, or `tuner`. */
  name: string;
  planId: string;
  agent: string;
  plan?: Plan;
  summary?: string;
  audit?: Audit | undefined;
  /** Absent until it has changed something. */
  commit?: string | undefined;
  /** The commits of what the other tries of its call left, where that differs. */
  otherTries?: string[];
  /** The commit that entered the tournament. It differs from `commit` if the user has added commits since `base`. */
  measured?: string;
  /** Why its call gave no reply, if it left an edit all the same. */
  cutOff?: string | undefined;
  notes?: string | undefined;
  commitMessage?: string | undefined;
  unfinished?: boolean;
  /** Set once the attempt is rejected. */
  rejection?: { category: Category; why: string } | undefined;
  /** Whether a cap prevented one of its calls. */
  stoppedByCap?: boolean;
  /** null once any of its calls has an unknown cost. */
  cost: number | null;
}

export function newAttempt(
  round: number,
  start: Pick<Attempt, 'kind' | 'base' | 'job' | 'parent' | 'position' | 'agent'>,
): Attempt {
  const name = start.kind === 'tuner' ? 'tuner' : plannerName(start.position);
  return { ...start, name, planId: `round_${round}_${name}`, cost: 0 };
}

export function plannerName(position: number): string {
  return `planner_${String.fromCharCode(96 + position)}`;
}

/** The name of the worktree in which an entrant edits. */
export function agentSlot(position: number): string {
  return `agent-${position}`;
}

export function notRejected(attempts: readonly Attempt[]): Attempt[] {
  return attempts.filter(({ rejection }) => rejection === undefined);
}

/** Makes what another try left the attempt. The last try's reply does not describe that. */
export async function useOtherTry(repo: Repo, attempt: Attempt, commit: string): Promise<void> {
  attempt.otherTries = [...(attempt.otherTries ?? []), attempt.commit ?? commit].filter((other) => other !== commit);
  attempt.commit = commit;
  attempt.commitMessage = undefined;
  attempt.summary = 'This is what an earlier try left. The last try changed it further, and that version lost.';
  if (attempt.plan) attempt.plan.hypothesis = await git(repo.top, ['log', '-1', '--format=%s', commit, '--']);
}

/** The attempts that a winner is made of. Several can have won together, and then a model's comes first. */
export function attemptsOf({ id, secondChance }: Winner, attempts: readonly Attempt[]): Attempt[] {
  const changes = secondChance?.changes ?? [{ id }];
  const members = changes.flatMap((change) => attempts.filter(({ planId }) => planId === change.id));
  return members.sort((a, b) => Number(a.kind === 'tuner') - Number(b.kind === 'tuner'));
}

export function hypothesisOf(attempts: readonly Attempt[], limit: number): string {
  return attempts.map(({ plan }) => oneLine(plan?.hypothesis ?? '', Math.floor(limit / attempts.length))).join(' + ');
}

/** The rejection for an attempt whose call failed. */
export function rejectionForCall(
  role: string,
  answer: CallResult<unknown> & { ok: false },
): NonNullable<Attempt['rejection']> {
  if (answer.kind === 'budget')
    return { category: 'infrastructure', why: `The ${role} was not called: ${answer.message}` };
  return { category: answer.kind, why: `The ${role} failed: ${answer.message}` };
}
