// The ledger: one JSON Lines file with a line before each try of a call, and a line after it.
import { join } from 'node:path';
import { z } from 'zod';
import { appendJsonl, readJsonl } from '../../system/jsonl.js';
import { FAILURE_KINDS } from '../agent.js';

const VERSION = 1;
const amount = z.number().nonnegative();

const startSchema = z.object({
  /** Counts the ledger's tries from 1. */
  number: z.int().min(1),
  id: z.string(),
  role: z.string(),
  agent: z.string(),
  /** 1 for the first try of a call, and 2 for the second. */
  attempt: z.int().min(1),
  started_at: z.string(),
  /** The cost of the most expensive call so far; null while no cost is known. */
  reserved_usd: amount.nullable(),
});

const resultSchema = z.object({
  number: z.int().min(1),
  outcome: z.enum(['answered', 'killed', ...FAILURE_KINDS]),
  seconds: amount.nullable(),
  /** As the agent reported it, or as its tokens are priced; null when unknown. */
  cost_usd: amount.nullable(),
  /** Set if the cost rests on the high price for an unknown model. */
  estimated: z.boolean().optional(),
  /** Set if the try did paid work that its figures leave out. */
  incomplete: z.boolean().optional(),
  input_tokens: amount.optional(),
  cached_input_tokens: amount.optional(),
  output_tokens: amount.optional(),
});

const lineSchema = z.discriminatedUnion('type', [
  startSchema.extend({ type: z.literal('launch') }),
  resultSchema.extend({ type: z.literal('result') }),
]);

/** What the ledger says before a try starts. */
export type TryStart = z.infer<typeof startSchema>;
/** What the ledger says after a try has ended. */
export type TryResult = z.infer<typeof resultSchema>;

/** One try. `unfinished` means that it is running, or that pawl was killed and has not started since. */
export interface TryRecord extends TryStart, Omit<TryResult, 'outcome'> {
  outcome: TryResult['outcome'] | 'unfinished';
}

function ledgerFile(folder: string): string {
  return join(folder, 'ledger.jsonl');
}

export function recordStart(folder: string, start: TryStart): void {
  appendJsonl(ledgerFile(folder), { format_version: VERSION, type: 'launch', ...start });
}

export function recordResult(folder: string, result: TryResult): void {
  appendJsonl(ledgerFile(folder), { format_version: VERSION, type: 'result', ...result });
}

/** Every try, in the order in which they started. Only the ledger's writer passes `onTorn`. */
export function readCalls(folder: string, onTorn?: (warning: string) => void): TryRecord[] {
  const calls = new Map<number, TryRecord>();
  for (const { type: _, ...line } of readJsonl(ledgerFile(folder), { schema: lineSchema, version: VERSION, onTorn })) {
    if ('outcome' in line) Object.assign(calls.get(line.number) ?? {}, line);
    else calls.set(line.number, { ...line, outcome: 'unfinished', seconds: null, cost_usd: null });
  }
  return [...calls.values()];
}
