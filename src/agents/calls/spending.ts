import { roundDollars } from '../usage.js';
import { readCalls, type TryRecord } from './ledger.js';
import type { Spending, Tally } from './types.js';

/** Counted against the cap for a call that was cut off before any call had returned. Never shown as a cost. */
const UNKNOWN_COST_GUESS_USD = 1;

interface Counts {
  calls: number;
  cost: number;
  unpriced: number;
  estimated: number;
  /** Calls that were cut off while no cost was known. Each is charged `maxCallCost`, once that is known. */
  unknownCost: number;
}

const zeroCounts = (): Counts => ({ calls: 0, cost: 0, unpriced: 0, estimated: 0, unknownCost: 0 });

/** The provider refused the try, or it never started. */
function wasRefused({ outcome, incomplete }: TryRecord): boolean {
  return !incomplete && ['rate_limit', 'outage', 'auth', 'no_credit', 'missing'].includes(outcome);
}

function wasCutOff({ outcome, incomplete }: TryRecord): boolean {
  return incomplete || outcome === 'unfinished' || outcome === 'killed' || outcome === 'timeout';
}

/** What one try is charged; null when unknown. A try that was cut off may have reported only part of its cost. */
export function chargeFor(call: TryRecord): number | null {
  if (wasRefused(call)) return call.cost_usd ?? 0;
  if (wasCutOff(call) && call.reserved_usd !== null) return Math.max(call.cost_usd ?? 0, call.reserved_usd);
  return call.cost_usd;
}

/** Running totals over finished tries, in constant time and space for each. */
export class SpendingTotals {
  /** The cost of the most expensive try; null while none is known. */
  maxCallCost: number | null = null;
  private readonly total = zeroCounts();
  private readonly roles = new Map<string, Counts>();
  private readonly answers = new Map<string, number>();
  /** The reservations of tries that crashed without saying what they had spent. */
  private crashedReservations = 0;

  add(call: TryRecord): void {
    const charge = chargeFor(call);
    if (wasRefused(call) && charge === 0) return;
    const role = this.roles.get(call.role) ?? zeroCounts();
    this.roles.set(call.role, role);
    for (const counts of [this.total, role]) {
      counts.calls++;
      if (call.estimated) counts.estimated++;
      if (charge !== null) counts.cost += charge;
      else if (wasCutOff(call)) counts.unknownCost++;
      else counts.unpriced++;
    }
    if (charge === null && call.outcome === 'other' && !call.incomplete)
      this.crashedReservations += call.reserved_usd ?? 0;
    if (call.cost_usd !== null) this.maxCallCost = Math.max(this.maxCallCost ?? 0, call.cost_usd);
    if (call.outcome === 'answered' || call.outcome === 'invalid')
      this.answers.set(call.agent, this.answersOf(call.agent) + 1);
  }

  get calls(): number {
    return this.total.calls;
  }

  /** Whether a call of this agent has completed, so that `maxCallCost` includes its cost, if it reports one. */
  knows(agent: string): boolean {
    return this.answers.has(agent);
  }

  /** How many of this agent's calls have completed, with a valid reply or not. */
  answersOf(agent: string): number {
    return this.answers.get(agent) ?? 0;
  }

  /** What counts against the cap: the known costs, plus estimates for tries that crashed or were cut off. */
  committed(): number {
    const guess = this.maxCallCost ?? (this.answers.size === 0 ? UNKNOWN_COST_GUESS_USD : 0);
    return roundDollars(this.total.cost + this.crashedReservations + this.total.unknownCost * guess);
  }

  tally({ calls, cost, unpriced, estimated, unknownCost }: Counts = this.total): Tally {
    const unpriced_calls = unpriced + (this.maxCallCost === null ? unknownCost : 0);
    const known = calls === 0 || unpriced_calls < calls;
    const cost_usd = known ? roundDollars(cost + unknownCost * (this.maxCallCost ?? 0)) : null;
    return { calls, cost_usd, unpriced_calls, ...(estimated > 0 && { estimated_calls: estimated }) };
  }

  spending(): Spending {
    const by_role = Object.fromEntries([...this.roles].map(([role, counts]) => [role, this.tally(counts)]));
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
