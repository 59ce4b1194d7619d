import { findTopic, makeFolders } from '../../repo/state/topic.js';
import { labelled } from '../../report/format.js';
import { note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function paths(flags: TopicFlags & { ensureDirs?: boolean }): Promise<void> {
  const topic = await findTopic(flags, note);
  if (flags.ensureDirs) makeFolders(topic);
  const all = { project_root: topic.repo.top, topic_slug: topic.slug, ...topic.paths };
  if (flags.json) printJson(all);
  else print(labelled(Object.entries(all)));
}
