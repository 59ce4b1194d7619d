import { roundDollars } from '../usage.js';
import type { SpendingTotals } from './spending.js';
import type { CallLimits } from './types.js';
import type { ProviderUnavailable } from './unavailable.js';

export type LimitKind = 'cost' | 'calls' | 'time';

/** Permission to start one try. Release it once the try's cost is recorded. */
export interface Reservation {
  reserved: number | null;
  /** What is left of the cap for this try. */
  allowance: number;
  /** Takes the try's cost so far. Returns what is left of the cap, after all that the running tries have spent. */
  spent(dollars: number): number;
  release(): void;
}

const PATIENCE_MS = 3_600_000;
/** A waiting call checks again this often, since a limit may have changed. */
const RECHECK_MS = 1000;

/** Decides when a try may start: within the limits, and not during a pause. */
export class CallLimiter {
  private readonly running = new Set<{ reserved: number; spent: number; unknownCost: boolean }>();
  private readonly waiting = new Set<() => void>();
  private pausedUntil = 0;
  private unavailable: ProviderUnavailable | undefined;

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
    return deadline !== undefined && Date.now() >= deadline ? 'time' : undefined;
  }

  /** Waits until a try of this agent can start, or returns the limit that forbids it. */
  async waitForReservation(agent: string, onWait?: () => void): Promise<Reservation | LimitKind> {
    for (let waited = false; ; waited = true) {
      this.signal?.throwIfAborted();
      if (this.unavailable) throw this.unavailable;
      const limit = this.exhausted();
      if (limit) return limit;
      const pause = this.pausedUntil - Date.now();
      const reservation = pause > 0 ? undefined : this.reserve(agent);
      if (reservation) return reservation;
      if (!waited) onWait?.();
      await this.waitForChange(pause > 0 ? Math.min(pause, RECHECK_MS) : RECHECK_MS);
    }
  }

  /**
   * Pauses all new tries, for a call that has been waiting `since` then. If that is too long, this throws `tooLong`, and so
   * does every call that wants to start a try.
   */
  pause(seconds: number, since: number, tooLong: () => ProviderUnavailable): void {
    const { deadline, patienceMs = PATIENCE_MS } = this.limits();
    const until = Date.now() + seconds * 1000;
    if (until >= (deadline ?? since + patienceMs)) this.unavailable ??= tooLong();
    if (this.unavailable) throw this.unavailable;
    this.pausedUntil = Math.max(this.pausedUntil, until);
  }

  private fitsCostCap(committed: number): boolean {
    const { maxCostUsd } = this.limits();
    return committed < maxCostUsd && roundDollars(committed + (this.totals.maxCallCost ?? 0)) <= maxCostUsd;
  }

  private reserve(agent: string): Reservation | undefined {
    const { maxCostUsd, maxCalls } = this.limits();
    const { maxCallCost } = this.totals;
    const others = [...this.running];
    const next = { reserved: maxCallCost ?? 0, spent: 0, unknownCost: !this.totals.knows(agent) };
    // A try of unknown cost may exceed the cap, so only one such try runs at a time.
    if (next.unknownCost && others.some((other) => other.unknownCost)) return undefined;
    const held = others.map((other) => Math.max(other.reserved, other.spent, next.reserved));
    const committed = held.reduce((sum, amount) => sum + amount, this.totals.committed());
    if (!this.fitsCostCap(committed) || this.totals.calls + others.length >= maxCalls) return undefined;
    this.running.add(next);
    const release = (): void => {
      this.running.delete(next);
      for (const wake of [...this.waiting]) wake();
    };
    const spent = (dollars: number): number => {
      next.spent = dollars;
      const all = [...this.running].reduce((sum, each) => sum + each.spent, this.totals.committed());
      return roundDollars(this.limits().maxCostUsd - all);
    };
    return { reserved: maxCallCost, allowance: roundDollars(maxCostUsd - committed), spent, release };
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
