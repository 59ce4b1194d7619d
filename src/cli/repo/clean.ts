import { type Cleaned, cleanTopic } from '../../repo/clean.js';
import { findTopic, otherTopics } from '../../repo/state/topic.js';
import { formatNumber, pluralize } from '../../system/text.js';
import { note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function clean(flags: TopicFlags & { all?: boolean }): Promise<void> {
  const topic = await findTopic(flags, note);
  const removed: Cleaned[] = [];
  for (const each of [topic, ...(flags.all ? otherTopics(topic) : [])]) removed.push(await cleanTopic(each));
  if (flags.json) return printJson({ removed });
  const lines = removed.filter(({ worktrees, bytes }) => worktrees + bytes > 0).map(describe);
  print(lines.join('\n') || 'There was nothing to remove.');
}

function describe({ worktrees, bytes, folder, saved }: Cleaned): string {
  const kept = saved.map((ref) => `\nUnfinished edits are kept as ${ref}.`).join('');
  return `Removed ${pluralize(worktrees, 'worktree')} with their caches (${formatNumber(bytes / 1e6, 2)} MB) from ${folder}.${kept}`;
}
