import { openRunner } from '../../api/repo.js';
import { revertKeptChange } from '../../repo/revert.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeSummary } from '../../report/repo/summary.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import { showProgress } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

export async function revert(
  round: number,
  entrant: string | undefined,
  flags: TopicFlags & { because: string; yes?: boolean },
): Promise<void> {
  const topic = await openTopic(flags, note);
  const options = {
    round,
    entrant,
    because: flags.because,
    consent: consentFrom(flags.yes),
    openRunner,
    emit: showProgress(),
  };
  const result = await interruptible((signal) => revertKeptChange(topic, { ...options, signal }));
  if (flags.json) return printJson(result);
  const { plan_id, commit } = result.reverted;
  const done = commit
    ? `Reverted ${plan_id} by commit ${commit.slice(0, 10)}.`
    : `${plan_id} was off the branch already, and is now recorded as reverted.`;
  print(`${done} Later agents will be told why.\n\n${describeSummary(result, topic.flags)}`);
}
