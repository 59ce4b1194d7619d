import { openRunner } from '../../api/runner.js';
import { diagnose } from '../../repo/doctor.js';
import { openTopic } from '../../repo/state/topic.js';
import { describeChecks } from '../../report/checks.js';
import { interruptible } from '../interrupt.js';
import { print, printJson } from '../output.js';
import { wrap } from '../wrap.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './flags.js';
import { showProgress } from './progress.js';

export async function doctor(flags: TopicFlags & { yes?: boolean }): Promise<void> {
  const topic = await openTopic(flags);
  const checks = await interruptible((signal) =>
    diagnose(topic, { consent: consentFrom(flags.yes), openRunner, onEvent: showProgress(), signal }),
  );
  const ok = checks.every(({ status }) => status !== 'failed');
  if (flags.json) printJson({ ok, checks });
  else print(wrap(describeChecks(checks), process.stdout));
  if (!ok) process.exitCode = 1;
}
