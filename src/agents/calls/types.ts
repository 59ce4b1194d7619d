import type * as z from 'zod';
import type { Agent, ToolStep } from '../agent.js';
import type { Prices } from '../prices.js';

export interface CallLimits {
  maxCostUsd: number;
  maxCalls: number;
  /** For one try. */
  timeoutMs: number;
  prices?: Prices | undefined;
  /** Epoch milliseconds after which no try starts. A limit or an outage that lasts beyond it is not waited for. */
  deadline?: number | undefined;
  /** With no deadline, how long one call waits for those. Default: an hour. */
  patienceMs?: number | undefined;
}

export interface CallRequest<T> {
  /**
   * The call's permanent name, like a relative path: `round_3/planner_a`. If an earlier process finished a call with
   * this id, that answer is returned and no agent starts.
   */
  id: string;
  agent: Agent;
  role: string;
  prompt: string;
  reply: z.ZodType<T>;
  cwd: string;
  canEdit: boolean;
  canRun?: boolean | undefined;
  /** For a role that the agent may not know. A failed log-in or a missing program then fails only this call. */
  optional?: boolean | undefined;
  context: Record<string, unknown>;
  /**
   * Makes `cwd` ready. Runs before every try, and not for an answer from an earlier process. If it does not simply reset
   * the folder, it returns what the prompt must say of that.
   */
  prepare?: () => Promise<string | undefined> | Promise<void>;
  /** Gives no second try, for a call whose failure is itself a result. */
  once?: boolean | undefined;
  /** Is told when a try has to wait for another call, or for its provider. */
  onWait?: () => void;
  /** Start the agent even if the call was finished before. For a call whose edits were lost. */
  again?: boolean;
  timeoutMs?: number | undefined;
}

/** `cost_usd` covers all tries, and is null when unknown. `budget`: a limit kept a try from starting. `steps` are the last try's. */
export type CallResult<T> = { steps?: ToolStep[] | undefined } & (
  | { ok: true; value: T; cost_usd: number | null }
  | {
      ok: false;
      kind: 'agent_error' | 'timeout' | 'budget';
      message: string;
      cost_usd: number | null;
      /** Set if the provider's server failed, and not the agent. */
      outage?: boolean | undefined;
    }
);

export interface Tally {
  calls: number;
  /** The sum of the known costs; null when there were calls and no cost is known. */
  cost_usd: number | null;
  unpriced_calls: number;
  /** How many calls were counted at the high price for an unknown model, if any were. */
  estimated_calls?: number | undefined;
}

export interface Spending extends Tally {
  by_role: Record<string, Tally>;
}

export type CallEvent =
  | { type: 'call_started'; id: string; role: string; agent: string; attempt: number }
  | { type: 'call_finished'; id: string; role: string; seconds: number; error: string | null; spent: Tally }
  /** All calls wait. With `outage`, the cause is a failing server and not a limit. */
  | { type: 'rate_limited'; id: string; wait_s: number; message: string; outage?: boolean }
  | { type: 'warning'; message: string };

export interface ClientOptions {
  /** Holds the ledger and each call's prompt and reply. Every call in this ledger counts against the limits. */
  folder: string;
  /** Read before each try, so a limit may be lowered mid-run. */
  limits: () => CallLimits;
  onEvent: (event: CallEvent) => void;
  signal?: AbortSignal | undefined;
}

/** All calls go through this. It validates, retries, waits out limits and outages, enforces the caps and records. */
export interface AgentClient {
  /**
   * Throws a `PawlError` for a failed log-in, no credit or a missing program, `ProviderUnavailable` for a wait that is too
   * long, and the signal's reason when aborted.
   */
  ask<T>(call: CallRequest<T>): Promise<CallResult<T>>;
  /** Marks the replies stored at or below this id as void, so that no process reuses them. */
  forget(id: string): void;
  spending(): Spending;
  /** The agents whose calls have failed in this process and have never been answered, each with its last failure. */
  neverAnswered(): { agent: string; message: string }[];
  /** The limit that would forbid the next try. */
  exhausted(): 'cost' | 'calls' | 'time' | undefined;
}
