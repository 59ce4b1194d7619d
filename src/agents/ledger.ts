import { join } from 'node:path';
import { appendJournal, readJournal } from '../system/journal.js';
import { isRecord, type Schema } from '../system/json.js';
import { Books } from './books.js';
import type { Spending } from './calls.js';
import { type CallRecord, type Launch, launchShape, type Result, resultShape } from './records.js';

const VERSION = 1;
const entrySchema: Schema<Launch | Result> = {
  safeParse(line) {
    const type = isRecord(line) && line.type;
    if (type === 'launch') return launchShape.safeParse(line);
    return resultShape.safeParse(type === 'result' ? line : undefined);
  },
};

function ledgerFile(folder: string): string {
  return join(folder, 'ledger.jsonl');
}

export function recordLaunch(folder: string, launch: Launch): void {
  appendJournal(ledgerFile(folder), { format_version: VERSION, type: 'launch', ...launch });
}

export function recordResult(folder: string, result: Result): void {
  appendJournal(ledgerFile(folder), { format_version: VERSION, type: 'result', ...result });
}

/** Every try, in the order of launch. Only the ledger's writer passes `onTorn`. */
export function readCalls(folder: string, onTorn?: (warning: string) => void): CallRecord[] {
  const calls = new Map<number, CallRecord>();
  for (const entry of readJournal(ledgerFile(folder), { schema: entrySchema, version: VERSION, onTorn })) {
    if ('outcome' in entry) Object.assign(calls.get(entry.number) ?? {}, entry);
    else calls.set(entry.number, { ...entry, outcome: 'unfinished', seconds: null, cost_usd: null });
  }
  return [...calls.values()];
}

/** The totals of a ledger. A call that is still running counts at its reservation. */
export function readSpending(folder: string): Spending {
  const books = new Books();
  for (const call of readCalls(folder)) books.add(call);
  return books.spending();
}
