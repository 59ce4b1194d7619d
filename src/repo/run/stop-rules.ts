import { formatScore, gainOf } from '../../measure/score.js';
import { pluralize } from '../../system/text.js';
import type { Settings } from '../config/settings.js';
import type { Status } from '../state/topic-status.js';
import type { Counters } from '../state/totals.js';

export interface Stop {
  status: Status;
  /** What happened, and which setting would let the run go on. */
  reason: string;
}

interface Progress extends Counters {
  rounds: number;
  best: number;
  unit?: string | undefined;
  exhausted: 'cost' | 'calls' | 'time' | undefined;
}

/** The first stop rule that holds. */
export function stopRule(settings: Settings, progress: Progress): Stop | undefined {
  const { rounds, best, plateau, circuitBreaker, exhausted } = progress;
  const { target_value: target, benchmark_direction: direction } = settings;
  if (target !== null && gainOf(direction, target, best) >= 0) {
    const reason = `The score has reached the target of ${formatScore(target, progress.unit)}.`;
    return { status: 'target_reached', reason: `${reason} To go on, change target_value.` };
  }
  if (plateau >= settings.plateau_window) {
    const reason = `The last ${pluralize(plateau, 'merge')} each gained under ${settings.plateau_threshold}.`;
    return { status: 'plateau', reason: `${reason} To go on, raise plateau_window or lower plateau_threshold.` };
  }
  if (rounds >= settings.max_iterations) {
    const reason = `The limit of ${pluralize(settings.max_iterations, 'round')} is reached.`;
    return { status: 'max_iterations', reason: `${reason} To go on, raise max_iterations.` };
  }
  if (circuitBreaker >= settings.circuit_breaker_threshold) {
    const reason = `${pluralize(circuitBreaker, 'round')} in a row kept nothing.`;
    return { status: 'circuit_breaker', reason: `${reason} To go on, raise circuit_breaker_threshold.` };
  }
  return exhausted && budgetStop(settings, exhausted);
}

export function budgetStop(settings: Settings, limit: 'cost' | 'calls' | 'time'): Stop {
  const reasons = {
    cost: `Another call could pass the cap of $${settings.max_cost_usd}. To go on, raise max_cost_usd.`,
    calls: `The cap of ${pluralize(settings.max_agent_calls, 'agent call')} is reached. To go on, raise max_agent_calls.`,
    time: `This run has used its ${pluralize(settings.max_hours, 'hour')} (max_hours). Run again to go on.`,
  };
  return { status: 'budget_exhausted', reason: reasons[limit] };
}
