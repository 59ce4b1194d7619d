import { readSettings } from '../../repo/config/settings.js';
import { readStanding } from '../../repo/standing.js';
import { openTopic, type Topic } from '../../repo/state/topic.js';
import { describeSummary } from '../../report/repo/summary.js';
import { readText } from '../../system/files.js';
import { note, printJson, printSummary } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function status(flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags, note);
  const standing = await readStanding(topic);
  const { summary, mergedInto, warnings } = standing;
  const queue = await readQueue(topic);
  if (flags.json)
    return printJson({ ...summary, merged: mergedInto !== undefined, warnings, queue: queue?.status ?? null });
  const text = describeSummary(summary, topic.flags, standing);
  printSummary(queue ? `${text}\n\n${queue.text}` : text);
}

async function readQueue({ paths }: Topic): Promise<{ status: object; text: string } | undefined> {
  // The settings are checked only if they name a queue, so that a mistake in them does not hide the status.
  if (!/"rediss?:/.test(readText(paths.settings_path) ?? '')) return undefined;
  const { queue_url, worker_tags } = readSettings(paths.settings_path).settings;
  if (!queue_url) return undefined;
  const { queueStatus, describeQueue } = await import('../../remote/status.js');
  const found = await queueStatus(queue_url, worker_tags);
  return { status: found, text: describeQueue(found) };
}
