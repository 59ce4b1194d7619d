import type * as z from 'zod';
import type { Agent } from '../agent.js';
import type { Prices } from '../prices.js';

export interface CallLimits {
  maxCostUsd: number;
  maxCalls: number;
  /** For one try. */
  timeoutMs: number;
  prices?: Prices | undefined;
  /** Epoch milliseconds after which nothing is launched and no rate limit is waited out. */
  deadline?: number | undefined;
}

export interface CallRequest<T> {
  /**
   * Names the call for good, like a relative path: `round_3/planner_a`. If an earlier process finished a call with this
   * id, its answer comes back and nothing is launched.
   */
  id: string;
  agent: Agent;
  role: string;
  prompt: string;
  reply: z.ZodType<T>;
  cwd: string;
  canEdit: boolean;
  context: Record<string, unknown>;
  /** Makes `cwd` ready. Runs before every try, and not for an answer from an earlier process. */
  prepare?: () => Promise<void>;
  /** Launch even if the call was finished before, because its edits are gone. */
  again?: boolean;
  timeoutMs?: number | undefined;
}

/** `cost_usd` covers all tries, and is null when unknown. `budget`: a limit forbade the launch. */
export type CallResult<T> =
  | { ok: true; value: T; cost_usd: number | null }
  | { ok: false; kind: 'agent_error' | 'timeout' | 'budget'; message: string; cost_usd: number | null };

export interface Tally {
  calls: number;
  /** The sum of the known costs; null when there were calls and no cost is known. */
  cost_usd: number | null;
  unpriced_calls: number;
}

export interface Spending extends Tally {
  by_role: Record<string, Tally>;
}

export type CallEvent =
  | { type: 'call_started'; id: string; role: string; agent: string; attempt: number }
  | { type: 'call_finished'; id: string; role: string; seconds: number; error: string | null; spent: Tally }
  | { type: 'rate_limited'; id: string; wait_s: number; message: string }
  | { type: 'warning'; message: string };

export interface ClientOptions {
  /** Holds the ledger and each call's prompt and reply. Limits count all that this folder has seen. */
  folder: string;
  /** Read before each launch, so a limit may be lowered mid-run. */
  limits: () => CallLimits;
  onEvent: (event: CallEvent) => void;
  signal?: AbortSignal | undefined;
}

/** The only way to an agent: validates, retries, waits out rate limits, keeps to the limits and records. */
export interface AgentClient {
  /** Throws a `PawlError` for a failed log-in or a missing program, and the signal's reason when aborted. */
  ask<T>(call: CallRequest<T>): Promise<CallResult<T>>;
  /** Sets aside the replies stored under this id, or below it, so that no process takes them up again. */
  forget(id: string): void;
  spending(): Spending;
  /** The limit that would forbid the next launch. */
  exhausted(): 'cost' | 'calls' | 'time' | undefined;
}
