import { roundDollars } from '../prices.js';
import type { CallRecord } from './ledger.js';
import { readCalls } from './ledger.js';
import type { Spending, Tally } from './types.js';

/** What the cap allows for a call that was cut off before any call had returned. It is never shown as a cost. */
const UNKNOWN_COST_GUESS_USD = 1;

interface Account {
  calls: number;
  cost: number;
  unpriced: number;
  /** Calls cut off while no cost was known. Each is charged the dearest call, once there is one. */
  unknownCost: number;
}

const newAccount = (): Account => ({ calls: 0, cost: 0, unpriced: 0, unknownCost: 0 });

/** The provider turned the try away, or it never started. */
function wasRefused({ outcome }: CallRecord): boolean {
  return outcome === 'rate_limit' || outcome === 'auth' || outcome === 'missing';
}

function wasCutOff({ outcome }: CallRecord): boolean {
  return outcome === 'unfinished' || outcome === 'killed' || outcome === 'timeout';
}

/** What one try is charged; null when unknown. A try that was cut off may have reported only part of its cost. */
export function chargeFor(call: CallRecord): number | null {
  if (wasRefused(call)) return call.cost_usd ?? 0;
  if (wasCutOff(call) && call.reserved_usd !== null) return Math.max(call.cost_usd ?? 0, call.reserved_usd);
  return call.cost_usd;
}

/** Running totals over finished tries, in constant time and space for each. */
export class SpendingTotals {
  /** The cost of the dearest try; null while none is known. */
  maxCallCost: number | null = null;
  private readonly total = newAccount();
  private readonly roles = new Map<string, Account>();
  private readonly returned = new Set<string>();
  /** The reservations of tries that crashed without saying what they had spent. */
  private crashedReservations = 0;

  add(call: CallRecord): void {
    const charge = chargeFor(call);
    if (wasRefused(call) && charge === 0) return;
    const role = this.roles.get(call.role) ?? newAccount();
    this.roles.set(call.role, role);
    for (const account of [this.total, role]) {
      account.calls++;
      if (charge !== null) account.cost += charge;
      else if (wasCutOff(call)) account.unknownCost++;
      else account.unpriced++;
    }
    if (charge === null && call.outcome === 'other') this.crashedReservations += call.reserved_usd ?? 0;
    if (call.cost_usd !== null) this.maxCallCost = Math.max(this.maxCallCost ?? 0, call.cost_usd);
    if (call.outcome === 'answered' || call.outcome === 'invalid') this.returned.add(call.agent);
  }

  get calls(): number {
    return this.total.calls;
  }

  /** Whether a whole call of this agent has been seen, so that its cost, if it tells any, is in `dearest`. */
  knows(agent: string): boolean {
    return this.returned.has(agent);
  }

  /** What counts against the cap: the known costs, and an allowance for the doubtful ones. */
  committed(): number {
    const guess = this.maxCallCost ?? (this.returned.size === 0 ? UNKNOWN_COST_GUESS_USD : 0);
    return roundDollars(this.total.cost + this.crashedReservations + this.total.unknownCost * guess);
  }

  tally({ calls, cost, unpriced, unknownCost }: Account = this.total): Tally {
    const unpriced_calls = unpriced + (this.maxCallCost === null ? unknownCost : 0);
    const known = calls === 0 || unpriced_calls < calls;
    return {
      calls,
      cost_usd: known ? roundDollars(cost + unknownCost * (this.maxCallCost ?? 0)) : null,
      unpriced_calls,
    };
  }

  spending(): Spending {
    const by_role = Object.fromEntries([...this.roles].map(([role, account]) => [role, this.tally(account)]));
    return { ...this.tally(), by_role };
  }
}

/** The totals of the ledger in `folder`. A call that is still running counts at its reservation. */
export function readSpending(folder: string): Spending {
  const totals = new SpendingTotals();
  for (const call of readCalls(folder)) totals.add(call);
  return totals.spending();
}

/** What was spent between two readings of the totals; null if the cost of any of those calls is unknown. */
export function costBetween(start: Tally, end: Tally): number | null {
  return end.unpriced_calls > start.unpriced_calls ? null : roundDollars((end.cost_usd ?? 0) - (start.cost_usd ?? 0));
}
