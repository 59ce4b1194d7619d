import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { maskSecrets } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { ifPresent, isInside, writeAtomic, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import type { AgentReply } from '../agent.js';
import { recoverReply } from '../drivers/captured-output.js';
import { costOf } from '../prices.js';
import { maskStrings, replySchema } from '../reply.js';
import { roundDollars } from '../usage.js';
import { readCalls, recordResult, recordStart, type TryRecord, type TryResult, type TryStart } from './ledger.js';
import { chargeFor, SpendingTotals } from './spending.js';
import type { ClientOptions } from './types.js';

/** What earlier processes did under one id. */
interface EarlierTries {
  last: TryRecord;
  cost: number | null;
}

/** The sum of the costs that are known; null when none is. */
export function addCharge(cost: number | null, call: TryRecord): number | null {
  const charge = chargeFor(call);
  if (charge === null || (charge === 0 && call.cost_usd === null)) return cost;
  return roundDollars((cost ?? 0) + charge);
}

/** Stores the ledger, and each try's prompt and reply. Opening it records the tries that a kill left unfinished. */
export class CallLog {
  readonly totals = new SpendingTotals();
  /** Filled only by the constructor, so that a running agent cannot forge the answer to a later call. */
  private readonly past = new Map<string, EarlierTries>();
  private lastNumber = 0;

  constructor(private readonly options: ClientOptions) {
    for (const found of readCalls(options.folder, (message) => options.onEvent({ type: 'warning', message }))) {
      let call = found;
      if (found.outcome === 'unfinished') call = this.recover(found);
      else this.totals.add(found);
      this.lastNumber = Math.max(this.lastNumber, call.number);
      this.past.set(call.id, { last: call, cost: addCharge(this.past.get(call.id)?.cost ?? null, call) });
    }
    rmSync(join(options.folder, '.spool'), { recursive: true, force: true });
  }

  /** What earlier processes spent on an id, and the reply to their last try if it ran to its end. */
  earlier(id: string): { cost: number | null; attempt: number; reply?: AgentReply | undefined } {
    const past = this.past.get(id);
    if (!past) return { cost: null, attempt: 1 };
    const { last, cost } = past;
    const ended = ['answered', 'invalid', 'other', 'timeout'].includes(last.outcome);
    const remedy = 'Delete it, and the call will be made again.';
    const reply = ended ? readStored(this.file(last, 'reply.json'), replySchema, 1, remedy) : undefined;
    return { cost, attempt: last.attempt, reply };
  }

  forget(id: string): void {
    const folder = join(this.options.folder, id);
    const names = ifPresent(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
    for (const name of names.filter((path) => path.endsWith('.reply.json'))) {
      renameSync(join(folder, name), join(folder, name.replace(/reply\.json$/, 'void.json')));
    }
  }

  /** Records that a try is about to start. */
  begin(details: Omit<TryStart, 'number' | 'started_at'>, prompt: string): TryStart {
    const start = { number: ++this.lastNumber, ...details, started_at: new Date().toISOString() };
    writeAtomic(this.file(start, 'prompt.md'), maskSecrets(prompt), { durable: false });
    rmSync(this.spool(start), { recursive: true, force: true });
    recordStart(this.options.folder, start);
    this.past.delete(start.id);
    return start;
  }

  /** Records a reply. `fault` says why an output was not valid. */
  finish(start: TryStart, reply: AgentReply, seconds: number, fault?: string): TryRecord {
    const { input_tokens, cached_input_tokens, output_tokens, incomplete } = reply.usage ?? {};
    const cost = costOf(start.agent, reply.usage, this.options.limits().prices);
    const priced = { cost_usd: cost?.usd ?? null, estimated: cost?.estimated || undefined };
    const outcome = 'error' in reply ? reply.error.kind : fault ? 'invalid' : 'answered';
    const result = { number: start.number, outcome, seconds: Number(seconds.toFixed(3)), ...priced } as const;
    const stored = { format_version: 1, ...start, ...result, ...maskStrings(reply), fault };
    writeJson(this.file(start, 'reply.json'), stored);
    return this.record(start, {
      ...result,
      incomplete: incomplete || undefined,
      input_tokens,
      cached_input_tokens,
      output_tokens,
    });
  }

  /** Records a try whose end pawl did not see: with its reply if the spool has all of it, or else as killed. */
  recover(start: TryStart): TryRecord {
    const found = recoverReply(this.spool(start));
    if (!found) return this.record(start, { number: start.number, outcome: 'killed', seconds: null, cost_usd: null });
    const seconds = Math.max(0, (found.endedAt - Date.parse(start.started_at)) / 1000);
    return this.finish(start, found.reply, seconds);
  }

  spool({ number }: TryStart): string {
    return join(this.options.folder, '.spool', String(number));
  }

  private record(start: TryStart, result: TryResult): TryRecord {
    const call = { ...start, ...result };
    this.totals.add(call);
    recordResult(this.options.folder, result);
    rmSync(this.spool(start), { recursive: true, force: true });
    return call;
  }

  private file({ id, number }: TryStart, name: string): string {
    const path = join(this.options.folder, id, `${number}.${name}`);
    if (isInside(this.options.folder, path)) return path;
    throw new PawlError(`The call id ${JSON.stringify(id)} leads out of ${this.options.folder}. Use one without "..".`);
  }
}
