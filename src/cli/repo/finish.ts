import { type FinishResult, finishTopic } from '../../api/finish-repo.js';
import { openRunner } from '../../api/repo.js';
import { hasWrongOutput } from '../../repo/finish/last-check.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeFinalCheck } from '../../report/repo/final-check.js';
import { afterWrongOutput } from '../../report/repo/summary.js';
import { UsageError } from '../../system/errors.js';
import { indent } from '../../system/text.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson, printSummary } from '../terminal/output.js';
import { showProgress } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

type FinishFlags = TopicFlags & Partial<Record<'prune' | 'linear' | 'signoff' | 'pr' | 'yes', boolean>>;

export async function finish(flags: FinishFlags): Promise<void> {
  const { prune, linear, signoff } = flags;
  if (signoff && !linear) throw new UsageError('--signoff applies to the commits that --linear makes. Add --linear.');
  const topic = await openTopic(flags, note);
  const onChecked = (checked: FinishResult): void => {
    if (!flags.json) printSummary(`\n${describeFinalCheck(checked)}\n`);
  };
  const options = {
    prune,
    linear,
    signoff,
    pr: flags.pr ? ('asked' as const) : undefined,
    consent: consentFrom(flags.yes),
    openRunner,
    emit: showProgress(),
    onChecked,
  };
  const finished = await interruptible((signal) => finishTopic(topic, { ...options, signal }));
  if (flags.json) return printJson(finished);
  print(`The description is in ${finished.description}.`);
  if (prune && !linear && !finished.pruned)
    print('No change can be left out without loss, so there is no pruned branch.');
  if (flags.pr) print(`${finished.pr_updated ? 'Updated' : 'Opened'} the pull request: ${finished.pr_url}`);
  else print(nextSteps(finished, topic.flags));
}

function nextSteps(finished: FinishResult, flags: string): string {
  const offered = finished.pruned ?? finished;
  const { commands, changes, base, commit } = finished;
  if (hasWrongOutput(offered)) return `Do not merge it as it is. Next: ${afterWrongOutput(finished, flags)}`;
  if (base === commit) return 'There is nothing to merge: target_branch has all of this branch.';
  if (changes.length === 0) return `Next: pawl log${flags}, to see why no kept change is on the branch`;
  if (finished.base_rewritten) return `Do not merge it as it is. Next: pawl finish --linear${flags}`;
  if (offered.verdict === 'worse' || offered.verdict === 'same')
    return `It gains nothing as it is. Next: pawl finish --linear --prune${flags}, to try it without the changes that do not pay`;
  const steps = {
    'To merge it here:': [`git merge ${offered.branch}`],
    [commands.length > 1 ? 'Or to open a pull request:' : 'Or to push it, and ask for a review there:']: commands,
    'For plain commits in your name, on the newest target_branch:': finished.linear
      ? []
      : [`pawl finish --linear${flags}`],
    'To free the worktrees:': [`pawl clean${flags}`],
  };
  return Object.entries(steps)
    .flatMap(([purpose, lines]) => (lines.length > 0 ? `${purpose}\n${indent(lines.join('\n'))}` : []))
    .join('\n');
}
