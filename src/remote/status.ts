import { count, oneLine } from '../system/text.js';
import { type Link, openLink } from './link.js';
import { callRoll, withQueue } from './presence.js';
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

/** The queue as `pawl status --json` shows it. The jobs are those of every loop that is connected. */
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

/** Looks once, and changes nothing. A queue that cannot be reached is a value. */
export async function queueStatus(url: string, tags?: readonly string[] | null): Promise<QueueStatus> {
  const link = openLink(url);
  try {
    await link.attempted;
    return {
      url: link.shown,
      reachable: true,
      workers: await listWorkers(link, tags ?? []),
      ...(await countJobs(link)),
    };
  } catch (error) {
    return { url: link.shown, reachable: false, error: link.explain(error), workers: [], waiting: 0, active: 0 };
  } finally {
    link.close();
  }
}

async function listWorkers(link: Link, wanted: readonly string[]): Promise<WorkerStatus[]> {
  const secret = findSecret();
  const { trusted, strangers } = await callRoll(link, secret, 'worker');
  return [...trusted, ...strangers]
    .map((worker) => ({
      name: worker.name,
      tags: worker.tags,
      busy: worker.busy,
      matches: hasTags(worker, wanted),
      trusted: secret === undefined ? null : trusted.includes(worker),
    }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

async function countJobs(link: Link): Promise<{ waiting: number; active: number }> {
  const total = { waiting: 0, active: 0 };
  for (const { id } of (await callRoll(link, undefined, 'loop')).strangers) {
    const { waiting = 0, active = 0 } = await withQueue(link, id, (queue) => queue.getJobCounts('waiting', 'active'));
    total.waiting += waiting;
    total.active += active;
  }
  return total;
}

/** The same for a terminal: one line for the queue, and one for each worker. */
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
  const summary = `${count(workers.length, 'worker')}, ${count(active, 'job')} running, ${waiting} waiting`;
  return [`${url}: ${summary}`, ...rows].join('\n');
}
