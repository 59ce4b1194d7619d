import { roundDollars } from '../prices.js';
import type { SpendingTotals } from './spending.js';
import type { CallLimits } from './types.js';

export type LimitKind = 'cost' | 'calls' | 'time';

/** Leave to launch one try. Release it once the try is in the books. */
export interface Reservation {
  reserved: number | null;
  /** What is left of the cap for this try. */
  allowance: number;
  release(): void;
}

const FIRST_PAUSE_S = 2;
const LONGEST_PAUSE_S = 900;
/** A waiting call looks again this often, since a limit may be changed meanwhile. */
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
    if (!this.affords(this.totals.committed())) return 'cost';
    if (this.totals.calls >= maxCalls) return 'calls';
    return deadline !== undefined && Math.max(Date.now(), this.pausedUntil) >= deadline ? 'time' : undefined;
  }

  /** Waits until a try of this agent fits beside the running ones, or never can. */
  async waitForRoom(agent: string): Promise<Reservation | LimitKind> {
    for (;;) {
      this.signal?.throwIfAborted();
      const limit = this.exhausted();
      if (limit) return limit;
      const pause = this.pausedUntil - Date.now();
      const reservation = pause > 0 ? undefined : this.reserve(agent);
      if (reservation) return reservation;
      await this.change(pause > 0 ? Math.min(pause, RECHECK_MS) : RECHECK_MS);
    }
  }

  /** Holds back every launch after a call's `streak`-th rate limit in a row. Returns the seconds. */
  pause(asked: number | undefined, streak: number): number {
    const backOff = (first: number): number => Math.min(first * 2 ** (streak - 1), LONGEST_PAUSE_S);
    // An agent that keeps asking for no wait at all must not be relaunched in a tight loop.
    const seconds = asked === undefined ? backOff(FIRST_PAUSE_S) : Math.max(asked, Math.min(backOff(0.01), 5));
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + seconds * 1000);
    return seconds;
  }

  private affords(committed: number): boolean {
    const { maxCostUsd } = this.limits();
    return committed < maxCostUsd && roundDollars(committed + (this.totals.maxCallCost ?? 0)) <= maxCostUsd;
  }

  private reserve(agent: string): Reservation | undefined {
    const { maxCostUsd, maxCalls } = this.limits();
    const { maxCallCost } = this.totals;
    const others = [...this.running];
    const claim = { reserved: maxCallCost ?? 0, unknownCost: !this.totals.knows(agent) };
    // A call whose cost cannot be foreseen may pass the cap, so only one such runs at a time.
    if (claim.unknownCost && others.some((other) => other.unknownCost)) return undefined;
    const committed = others.reduce(
      (sum, other) => sum + Math.max(other.reserved, claim.reserved),
      this.totals.committed(),
    );
    if (!this.affords(committed) || this.totals.calls + others.length >= maxCalls) return undefined;
    this.running.add(claim);
    const release = (): void => {
      this.running.delete(claim);
      for (const wake of [...this.waiting]) wake();
    };
    return { reserved: maxCallCost, allowance: roundDollars(maxCostUsd - committed), release };
  }

  /** Resolves when a try ends, the signal fires or the time is up. */
  private change(milliseconds: number): Promise<void> {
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
