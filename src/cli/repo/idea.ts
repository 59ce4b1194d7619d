import { addIdea, readIdeas } from '../../repo/config/ideas.js';
import { openTopic } from '../../repo/state/topic.js';
import { readText } from '../../system/files.js';
import { pluralize } from '../../system/text.js';
import { note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function idea(words: string[], flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags, note);
  await addIdea(topic, words.join(' '));
  topic.backup.save(topic.paths.idea_path);
  const ideas = readIdeas(topic);
  const path = topic.paths.idea_path;
  const waiting = pluralize(ideas.length, 'idea waits', 'ideas wait');
  if (flags.json) printJson({ path, ideas });
  else print(`Added. The next round's first planner gets it; ${waiting} in ${path}.`);
  if (/"agent"\s*:\s*"tuner"/.test(readText(topic.paths.settings_path) ?? ''))
    note('The tuner reads no ideas, so it waits until "agent" is a model.');
}
