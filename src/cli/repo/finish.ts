import { type FinishResult, finishTopic } from '../../api/finish-repo.js';
import { openRunner } from '../../api/repo.js';
import { hasWrongOutput } from '../../repo/finish/last-check.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeFinalCheck } from '../../report/repo/final-check.js';
import { afterWrongOutput } from '../../report/repo/summary.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import { showProgress } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

export async function finish(flags: TopicFlags & { prune?: boolean; pr?: boolean; yes?: boolean }): Promise<void> {
  const topic = await openTopic(flags, note);
  const onChecked = (checked: FinishResult): void => {
    if (!flags.json) print(`${describeFinalCheck(checked)}\n\nThe description is in ${checked.description}.`);
  };
  const options = {
    prune: flags.prune,
    pr: flags.pr ? ('asked' as const) : undefined,
    consent: consentFrom(flags.yes),
    openRunner,
    emit: showProgress(),
    onChecked,
  };
  const finished = await interruptible((signal) => finishTopic(topic, { ...options, signal }));
  if (flags.json) return printJson(finished);
  if (flags.prune && !finished.pruned) print('No change can be left out without loss, so there is no pruned branch.');
  if (flags.pr) print(`Opened the pull request: ${finished.pr_url}`);
  else if (hasWrongOutput(finished.pruned ?? finished))
    print(`Do not merge it as it is. Next: ${afterWrongOutput(finished, topic.flags)}`);
  else if (finished.changes.length > 0)
    print(
      `To merge it here:\n  git merge ${(finished.pruned ?? finished).branch}\nOr to open a pull request:\n  ${finished.commands.join('\n  ')}\nTo free the worktrees:\n  pawl clean${topic.flags}`,
    );
}
