import { attemptsIn, finishedRound, matchesAttemptName, readAttempts, shortName } from '../../repo/attempt-details.js';
import { readHistory } from '../../repo/state/history.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeAttempt } from '../../report/repo/history.js';
import { UsageError } from '../../system/errors.js';
import { fitProse, note, print, printJson } from '../terminal/output.js';
import type { TopicFlags } from './topic-flags.js';

export async function show(round: number, entrant: string | undefined, flags: TopicFlags): Promise<void> {
  const topic = await openTopic(flags, note);
  const record = finishedRound(readHistory(topic), round);
  const attempts = (await readAttempts(topic, [record]))
    .flat()
    .filter((attempt) => entrant === undefined || matchesAttemptName(attempt, entrant));
  if (attempts.length === 0 && entrant !== undefined) {
    const names = attemptsIn(record).map(({ plan_id }) => shortName(plan_id));
    throw new UsageError(`Round ${round} has no entrant "${entrant}". It has ${names.join(', ')}.`);
  }
  if (flags.json) return printJson({ round, attempts });
  const fit = (prose: string): string => fitProse(prose, process.stdout);
  print(attempts.map((attempt) => describeAttempt(attempt, fit)).join(`\n\n${'─'.repeat(60)}\n`));
}
