import type { Spending, Tally } from './calls.js';
import { dollars } from './prices.js';
import type { CallRecord } from './records.js';

/** What the cap allows for a call that was cut off before any call had returned. It is never shown as a cost. */
const BLIND_GUESS_USD = 1;

interface Account {
  calls: number;
  cost: number;
  unpriced: number;
  /** Calls cut off while no cost was known. Each is charged the dearest call, once there is one. */
  blind: number;
}

const newAccount = (): Account => ({ calls: 0, cost: 0, unpriced: 0, blind: 0 });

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
export class Books {
  /** The cost of the dearest try; null while none is known. */
  dearest: number | null = null;
  private readonly total = newAccount();
  private readonly roles = new Map<string, Account>();
  private readonly returned = new Set<string>();
  /** The reservations of tries that crashed without saying what they had spent. */
  private doubtful = 0;

  add(call: CallRecord): void {
    const charge = chargeFor(call);
    if (wasRefused(call) && charge === 0) return;
    const role = this.roles.get(call.role) ?? newAccount();
    this.roles.set(call.role, role);
    for (const account of [this.total, role]) {
      account.calls++;
      if (charge !== null) account.cost += charge;
      else if (wasCutOff(call)) account.blind++;
      else account.unpriced++;
    }
    if (charge === null && call.outcome === 'other') this.doubtful += call.reserved_usd ?? 0;
    if (call.cost_usd !== null) this.dearest = Math.max(this.dearest ?? 0, call.cost_usd);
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
    const guess = this.dearest ?? (this.returned.size === 0 ? BLIND_GUESS_USD : 0);
    return dollars(this.total.cost + this.doubtful + this.total.blind * guess);
  }

  tally({ calls, cost, unpriced, blind }: Account = this.total): Tally {
    const unpriced_calls = unpriced + (this.dearest === null ? blind : 0);
    const known = calls === 0 || unpriced_calls < calls;
    return { calls, cost_usd: known ? dollars(cost + blind * (this.dearest ?? 0)) : null, unpriced_calls };
  }

  spending(): Spending {
    const by_role = Object.fromEntries([...this.roles].map(([role, account]) => [role, this.tally(account)]));
    return { ...this.tally(), by_role };
  }
}
