import { type DecisionRecord, latestDecisions, queuedDecisions } from '../store/decision-log.js';

const FAILURES_TO_DROP = 3;
/** Skills, suites and models change, so a failure does not count for ever. */
const REMEMBERED_MS = 30 * 86_400_000;

/** What earlier runs on a skill have shown. */
export interface Memory {
  /** Categories that have failed three times since they last worked. */
  dropped: string[];
  /** How often each category was kept because of tasks or by a person. */
  successes: Map<string, number>;
  /** Edits that failed, or that a person rejected or undid. Oldest first. */
  rejected: DecisionRecord[];
  /** The other edits that wait for a person. Oldest first. */
  queued: DecisionRecord[];
}

export function memoryOf(records: readonly DecisionRecord[], now = Date.now()): Memory {
  const failures = new Map<string, number>();
  const successes = new Map<string, number>();
  const rejected: DecisionRecord[] = [];
  for (const record of latestDecisions(records)) {
    const { category } = record.candidate;
    const recent = now - Date.parse(record.time) < REMEMBERED_MS;
    if (record.decision === 'keep' && (record.basis === 'tasks' || record.basis === 'person')) {
      successes.set(category, (successes.get(category) ?? 0) + 1);
      failures.delete(category);
    }
    if (recent && record.failed) failures.set(category, (failures.get(category) ?? 0) + 1);
    const wasUndone = record.decision === 'rolled_back' && record.basis !== 'repair';
    if (recent && (record.failed || record.decision === 'revert' || wasUndone)) rejected.push(record);
  }
  const dropped = [...failures].flatMap(([category, count]) => (count >= FAILURES_TO_DROP ? category : []));
  const queued = queuedDecisions(records).filter((record) => !rejected.includes(record));
  return { dropped, successes, rejected, queued };
}
