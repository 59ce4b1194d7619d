import { runRepo } from '../../api/repo.js';
import type { RepoEvent } from '../../repo/events.js';
import { findTopic } from '../../repo/state/topic.js';
import { describeSummary } from '../../report/repo/summary.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, printJsonLine, printSummary } from '../terminal/output.js';
import { showProgress } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

export async function run(flags: TopicFlags & { rounds?: number; yes?: boolean }): Promise<void> {
  const topic = await findTopic(flags, note);
  const progress = showProgress();
  const onEvent = (event: RepoEvent): void => {
    if (flags.json) printJsonLine({ time: new Date().toISOString(), ...event });
    if (!flags.json || event.type === 'warning') progress(event);
    // The reason for an error is left out here, since it is printed on stderr afterwards.
    if (!flags.json && event.type === 'run_finished') {
      const { summary } = event;
      printSummary(describeSummary(summary.status === 'error' ? { ...summary, reason: null } : summary, topic.flags));
    }
  };
  await interruptible((signal) => runRepo({ ...flags, consent: consentFrom(flags.yes), onEvent, signal }));
}
