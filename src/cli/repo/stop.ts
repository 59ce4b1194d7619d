import { openTopic } from '../../repo/state/topic.js';
import { stopLoop } from '../../repo/stop.js';
import { pluralize } from '../../system/text.js';
import { note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function stop(flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags, note);
  const result = await stopLoop(topic);
  if (flags.json) return printJson(result);
  print(result.stopped ? `Stopped. \`pawl run${topic.flags}\` resumes.` : 'No loop is running.');
  if (result.survivors > 0)
    print(`Ended ${pluralize(result.survivors, 'command')} that a killed run had left running.`);
}
