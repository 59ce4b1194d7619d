import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { writeJson } from '../system/files.js';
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

function totalsFile(folder: string): string {
  return join(folder, 'totals.json');
}

function ledgerStamp(folder: string): string | undefined {
  const stats = statSync(ledgerFile(folder), { throwIfNoEntry: false });
  return stats && `${stats.size} ${stats.mtimeMs}`;
}

/** Spares `readSpending` the reading of a long ledger, until that changes. No call may be running. */
export function noteSpending(folder: string, spending: Spending): void {
  const ledger = ledgerStamp(folder);
  if (ledger) writeJson(totalsFile(folder), { format_version: VERSION, ledger, spending }, { durable: false });
}

function notedSpending(folder: string): Spending | undefined {
  try {
    const { format_version, ledger, spending } = JSON.parse(readFileSync(totalsFile(folder), 'utf8'));
    return format_version === VERSION && ledger === ledgerStamp(folder) ? spending : undefined;
  } catch {
    // It is a cache.
    return undefined;
  }
}

/** The totals of a ledger, for showing. A call that is still running counts at its reservation. */
export function readSpending(folder: string): Spending {
  const noted = notedSpending(folder);
  if (noted) return noted;
  const books = new Books();
  for (const call of readCalls(folder)) books.add(call);
  return books.spending();
}
