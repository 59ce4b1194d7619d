import { roundDollars } from '../prices.js';
import type { SpendingTotals } from './spending.js';
import type { CallLimits } from './types.js';

export type LimitKind = 'cost' | 'calls' | 'time';

/** Permission to start one try. Release it once the try's cost is recorded. */
export interface Reservation {
  reserved: number | null;
  /** What is left of the cap for this try. */
  allowance: number;
  release(): void;
}

const FIRST_PAUSE_S = 2;
const LONGEST_PAUSE_S = 900;
/** A waiting call checks again this often, since a limit may have changed. */
const RECHECK_MS = 1000;

/** Decides when a try may start: within the limits, and not during a rate limit. */
export class CallLimiter {
  private readonly running = new Set<{ reserved: number; unknownCost: boolean }>();
  private readonly waiting = new Set<() => void>();
  private pausedUntil = 0;

  constructor(
    private readonly totals: SpendingTotals,
    private readonly limits: () => CallLimits,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** The limit that forbids another try, however the running ones end. */
  exhausted(): LimitKind | undefined {
    const { maxCalls, deadline } = this.limits();
    if (!this.fitsCostCap(this.totals.committed())) return 'cost';
    if (this.totals.calls >= maxCalls) return 'calls';
    return deadline !== undefined && Math.max(Date.now(), this.pausedUntil) >= deadline ? 'time' : undefined;
  }

  /** Waits until a try of this agent can start, or returns the limit that forbids it. */
  async waitForReservation(agent: string, onWait?: () => void): Promise<Reservation | LimitKind> {
    for (let waited = false; ; waited = true) {
      this.signal?.throwIfAborted();
      const limit = this.exhausted();
      if (limit) return limit;
      const pause = this.pausedUntil - Date.now();
      const reservation = pause > 0 ? undefined : this.reserve(agent);
      if (reservation) return reservation;
      if (!waited) onWait?.();
      await this.waitForChange(pause > 0 ? Math.min(pause, RECHECK_MS) : RECHECK_MS);
    }
  }

  /** Pauses all new tries after a call's `streak`-th rate limit in a row. Returns the length in seconds. */
  pause(asked: number | undefined, streak: number): number {
    const backOff = (first: number): number => Math.min(first * 2 ** (streak - 1), LONGEST_PAUSE_S);
    // An agent that keeps asking for a wait of 0 must not be restarted in a tight loop.
    const seconds = asked === undefined ? backOff(FIRST_PAUSE_S) : Math.max(asked, Math.min(backOff(0.01), 5));
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + seconds * 1000);
    return seconds;
  }

  private fitsCostCap(committed: number): boolean {
    const { maxCostUsd } = this.limits();
    return committed < maxCostUsd && roundDollars(committed + (this.totals.maxCallCost ?? 0)) <= maxCostUsd;
  }

  private reserve(agent: string): Reservation | undefined {
    const { maxCostUsd, maxCalls } = this.limits();
    const { maxCallCost } = this.totals;
    const others = [...this.running];
    const next = { reserved: maxCallCost ?? 0, unknownCost: !this.totals.knows(agent) };
    // A try of unknown cost may exceed the cap, so only one such try runs at a time.
    if (next.unknownCost && others.some((other) => other.unknownCost)) return undefined;
    const held = others.map((other) => Math.max(other.reserved, next.reserved));
    const committed = held.reduce((sum, amount) => sum + amount, this.totals.committed());
    if (!this.fitsCostCap(committed) || this.totals.calls + others.length >= maxCalls) return undefined;
    this.running.add(next);
    const release = (): void => {
      this.running.delete(next);
      for (const wake of [...this.waiting]) wake();
    };
    return { reserved: maxCallCost, allowance: roundDollars(maxCostUsd - committed), release };
  }

  /** Resolves when a try ends, the signal fires or the time is up. */
  private waitForChange(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.waiting.delete(wake);
        this.signal?.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, milliseconds);
      this.waiting.add(wake);
      this.signal?.addEventListener('abort', wake);
    });
  }
}
