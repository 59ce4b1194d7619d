import { runRepo } from '../../api/run-repo.js';
import type { RepoEvent } from '../../repo/events.js';
import { findTopic } from '../../repo/state/topic.js';
import { describeSummary } from '../../report/repo-summary.js';
import { interruptible } from '../interrupt.js';
import { printJsonLine } from '../output.js';
import { keepHeapSmall } from '../small-heap.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './flags.js';
import { showProgress } from './progress.js';
import { printSummary } from './summary.js';

export async function run(flags: TopicFlags & { rounds?: number; yes?: boolean }): Promise<void> {
  keepHeapSmall();
  const topic = await findTopic(flags);
  const progress = showProgress();
  const onEvent = (event: RepoEvent): void => {
    if (flags.json) printJsonLine({ time: new Date().toISOString(), ...event });
    if (!flags.json || event.type === 'warning') progress(event);
    // An error's own message follows on stderr.
    if (!flags.json && event.type === 'run_finished') {
      const { summary } = event;
      printSummary(describeSummary(summary.status === 'error' ? { ...summary, reason: null } : summary, topic.flags));
    }
  };
  await interruptible((signal) => runRepo({ ...flags, consent: consentFrom(flags.yes), onEvent, signal }));
}
