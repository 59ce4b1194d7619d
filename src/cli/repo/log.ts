import { readHistory } from '../../repo/state/history.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeRound } from '../../report/repo/history.js';
import { note, print, printJson, wrap } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function log(flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags, note);
  const history = readHistory(topic);
  if (flags.json) return printJson(history.map(({ noise: _, ...record }) => record));
  const rounds = wrap(history.map(describeRound).join('\n\n'), process.stdout);
  print(rounds || `No round has finished yet. Start with \`pawl run${topic.flags}\`.`);
}
