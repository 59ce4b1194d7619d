import { oneLine, pluralize } from '../system/text.js';
import { openConnection, type RedisConnection } from './connection.js';
import { listMembers, withQueue } from './membership.js';
import { findSecret, hasTags } from './settings.js';

interface WorkerStatus {
  name: string;
  tags: string[];
  busy: boolean;
  /** Whether it has the wanted tags. */
  matches: boolean;
  /** Whether it has the same `PAWL_QUEUE_SECRET`; null if none is set here. */
  trusted: boolean | null;
}

/** The queue as `pawl status --json` shows it. The jobs are those of every connected coordinator. */
export interface QueueStatus {
  /** Without its user and password. */
  url: string;
  reachable: boolean;
  /** Why it is not reachable. */
  error?: string;
  workers: WorkerStatus[];
  waiting: number;
  active: number;
}

/** Reads the status once, and changes nothing. Does not throw if the queue cannot be reached. */
export async function queueStatus(url: string, tags?: readonly string[] | null): Promise<QueueStatus> {
  const connection = openConnection(url);
  try {
    await connection.attempted;
    await connection.checkServer();
    const workers = await listWorkers(connection, tags ?? []);
    return { url: connection.shown, reachable: true, workers, ...(await countJobs(connection)) };
  } catch (thrown) {
    const error = connection.explain(thrown);
    return { url: connection.shown, reachable: false, error, workers: [], waiting: 0, active: 0 };
  } finally {
    connection.close();
  }
}

async function listWorkers(connection: RedisConnection, wanted: readonly string[]): Promise<WorkerStatus[]> {
  const secret = findSecret();
  const { trusted, unverified } = await listMembers(connection, secret, 'worker');
  return [...trusted, ...unverified]
    .map((worker) => ({
      name: worker.name,
      tags: worker.tags,
      busy: worker.busy,
      matches: hasTags(worker, wanted),
      trusted: secret === undefined ? null : trusted.includes(worker),
    }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

async function countJobs(connection: RedisConnection): Promise<{ waiting: number; active: number }> {
  const total = { waiting: 0, active: 0 };
  for (const { id } of (await listMembers(connection, undefined, 'loop')).unverified) {
    const counts = await withQueue(connection, id, (queue) => queue.getJobCounts('waiting', 'active'));
    total.waiting += counts.waiting ?? 0;
    total.active += counts.active ?? 0;
  }
  return total;
}

/** The status for a terminal: one line for the queue, and one for each worker. */
export function describeQueue({ url, reachable, error, workers, waiting, active }: QueueStatus): string {
  if (!reachable) return `${url} cannot be reached: ${error}`;
  const rows = workers.map(({ name, tags, busy, matches, trusted }) => {
    const facts = [
      busy ? 'busy' : 'idle',
      tags.length > 0 && `tagged ${tags.join(' ')}`,
      !matches && 'lacks a wanted tag',
      trusted === false && 'has another PAWL_QUEUE_SECRET or pawl release',
    ];
    return `  ${oneLine(`${name}: ${facts.filter(Boolean).join(', ')}`)}`;
  });
  const summary = `${pluralize(workers.length, 'worker')}, ${pluralize(active, 'job')} running, ${waiting} waiting`;
  return [`${url}: ${summary}`, ...rows].join('\n');
}
