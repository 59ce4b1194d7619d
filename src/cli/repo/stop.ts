import { openTopic } from '../../repo/state/topic.js';
import { stopLoop } from '../../repo/stop.js';
import { count } from '../../system/text.js';
import { print, printJson } from '../output.js';
import type { TopicFlags } from './flags.js';

export async function stop(flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags);
  const result = await stopLoop(topic);
  if (flags.json) return printJson(result);
  print(result.stopped ? `Stopped. \`pawl run${topic.flags}\` resumes.` : 'No loop is running.');
  if (result.survivors > 0) print(`Ended ${count(result.survivors, 'command')} that a killed run had left running.`);
}
