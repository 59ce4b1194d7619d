import { type Entry, standing, waiting } from '../journal.js';

const FAILURES_TO_DROP = 3;
/** Skills, suites and models change, so a failure does not count for ever. */
const REMEMBERED_MS = 30 * 86_400_000;

/** What earlier runs on a skill have shown. */
export interface Memory {
  /** Categories that have failed three times since they last worked. */
  dropped: string[];
  /** How often each category was kept on tasks or by a person. */
  successes: Map<string, number>;
  /** Edits that failed, or that a person turned down or undid. Oldest first. */
  rejected: Entry[];
  /** The other edits that wait for a person. Oldest first. */
  queued: Entry[];
}

export function recall(entries: readonly Entry[], now = Date.now()): Memory {
  const failures = new Map<string, number>();
  const successes = new Map<string, number>();
  const rejected: Entry[] = [];
  for (const entry of standing(entries)) {
    const { category } = entry.candidate;
    const recent = now - Date.parse(entry.time) < REMEMBERED_MS;
    if (entry.decision === 'keep' && (entry.basis === 'tasks' || entry.basis === 'person')) {
      successes.set(category, (successes.get(category) ?? 0) + 1);
      failures.delete(category);
    }
    if (recent && entry.failed) failures.set(category, (failures.get(category) ?? 0) + 1);
    if (recent && (entry.failed || (entry.decision === 'rolled_back' && entry.basis !== 'repair')))
      rejected.push(entry);
  }
  const dropped = [...failures].flatMap(([category, amount]) => (amount >= FAILURES_TO_DROP ? category : []));
  return { dropped, successes, rejected, queued: waiting(entries).filter((entry) => !rejected.includes(entry)) };
}
