import type { CallResult } from '../../agents/calls/types.js';
import type { Plan } from '../state/plans.js';
import type { Audit, Category } from '../state/records.js';

/** What one entrant has done so far in a round. */
export interface Attempt {
  kind: 'model' | 'tuner';
  /** The commit that it starts from. */
  parent: string;
  /** From 1. */
  position: number;
  /** `planner_a`, or `tuner`. */
  name: string;
  planId: string;
  agent: string;
  plan?: Plan;
  summary?: string;
  audit?: Audit;
  /** Absent until it has changed something. */
  commit?: string;
  /** Set once the attempt is rejected. */
  rejection?: { category: Category; why: string };
  /** Whether a cap prevented one of its calls. */
  stoppedByCap?: boolean;
  /** null once any of its calls has an unknown cost. */
  cost: number | null;
}

export function newAttempt(round: number, start: Pick<Attempt, 'kind' | 'parent' | 'position' | 'agent'>): Attempt {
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

/** The rejection for an attempt whose call failed. */
export function rejectionForCall(
  role: string,
  answer: CallResult<unknown> & { ok: false },
): NonNullable<Attempt['rejection']> {
  if (answer.kind === 'budget')
    return { category: 'infrastructure', why: `The ${role} was not called: ${answer.message}` };
  return { category: answer.kind, why: `The ${role} failed: ${answer.message}` };
}
