import { existsSync } from 'node:fs';
import type { LastCheck } from '../../repo/finish/last-check.js';
import { openTopic, type Topic } from '../../repo/state/topic.js';
import { readSummary } from '../../repo/summary.js';
import { describeSummary } from '../../report/repo-summary.js';
import { readText } from '../../system/files.js';
import { printJson } from '../output.js';
import type { TopicFlags } from './flags.js';
import { printSummary } from './summary.js';

export async function status(flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags);
  const summary = await readSummary(topic);
  const queue = await readQueue(topic);
  if (flags.json) printJson({ ...summary, queue: queue?.status ?? null });
  else
    printSummary(
      [describeSummary(summary, topic.flags, await lastCheck(topic)), ...(queue ? [queue.text] : [])].join('\n\n'),
    );
}

async function lastCheck(topic: Topic): Promise<LastCheck | undefined> {
  if (!existsSync(topic.paths.final_check_path)) return undefined;
  return (await import('../../repo/finish/last-check.js')).readLastCheck(topic);
}

async function readQueue({ paths }: Topic): Promise<{ status: object; text: string } | undefined> {
  // Most topics have no queue, and `status` should not pay for checking every setting to learn that.
  if (!/"rediss?:/.test(readText(paths.settings_path) ?? '')) return undefined;
  const { queue_url, worker_tags } = (await import('../../repo/config/settings.js')).readSettings(
    paths.settings_path,
  ).settings;
  if (!queue_url) return undefined;
  const { queueStatus, describeQueue } = await import('../../remote/status.js');
  const found = await queueStatus(queue_url, worker_tags);
  return { status: found, text: describeQueue(found) };
}
