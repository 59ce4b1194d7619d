import { openRunner } from '../../api/repo.js';
import { diagnose } from '../../repo/doctor.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeChecks } from '../../report/format.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson, wrap } from '../terminal/output.js';
import { showProgress } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

export async function doctor(flags: TopicFlags & { yes?: boolean; live?: boolean }): Promise<void> {
  const topic = await openTopic(flags, note);
  const checks = await interruptible((signal) =>
    diagnose(topic, { consent: consentFrom(flags.yes), live: flags.live, openRunner, onEvent: showProgress(), signal }),
  );
  const ok = checks.every(({ status }) => status !== 'failed');
  if (flags.json) printJson({ ok, checks });
  else print(wrap(describeChecks(checks), process.stdout));
  if (!ok) process.exitCode = 1;
}
