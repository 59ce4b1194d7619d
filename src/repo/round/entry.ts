import type { Answer } from '../../agents/calls.js';
import type { Plan } from '../state/plans.js';
import type { Category } from '../state/records.js';

/** One entrant on its way through a round. */
export interface Entry {
  /** From 1. */
  position: number;
  /** `planner_a`, or `tuner`. */
  name: string;
  planId: string;
  agent: string;
  plan?: Plan;
  summary?: string;
  audit?: { verdict: string; reason: string };
  /** Absent until it has changed something. */
  commit?: string;
  /** Set once it is out. */
  loss?: { category: Category; why: string };
  /** Whether a cap, and no fault of its own, put it out. */
  unpaid?: boolean;
  /** null once any of its calls has an unknown cost. */
  cost: number | null;
}

export function newEntry(round: number, position: number, name: string, agent: string): Entry {
  return { position, name, planId: `round_${round}_${name}`, agent, cost: 0 };
}

export function plannerName(position: number): string {
  return `planner_${String.fromCharCode(96 + position)}`;
}

/** The name of the worktree in which an entrant edits. */
export function agentSlot(position: number): string {
  return `agent-${position}`;
}

export function stillIn(entries: readonly Entry[]): Entry[] {
  return entries.filter(({ loss }) => loss === undefined);
}

/** The loss that a failed call means. */
export function lossFrom(role: string, answer: Answer<unknown> & { ok: false }): NonNullable<Entry['loss']> {
  if (answer.kind === 'budget')
    return { category: 'infrastructure', why: `The ${role} was not called: ${answer.message}` };
  return { category: answer.kind, why: `The ${role} failed: ${answer.message}` };
}
