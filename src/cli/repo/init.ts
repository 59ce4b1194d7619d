import { existsSync } from 'node:fs';
import { openRunner } from '../../api/repo.js';
import { formatScore } from '../../measure/score.js';
import { HARNESS_RULES, parseHarness } from '../../repo/config/harness.js';
import { readRawSettings } from '../../repo/config/settings.js';
import { type InitResult, initialise } from '../../repo/setup/init.js';
import type { InitOptions } from '../../repo/setup/options.js';
import { findTopic, type Topic } from '../../repo/state/topic.js';
import { describeChecks, labelled } from '../../report/format.js';
import { readText } from '../../system/files.js';
import { parseAssignments } from '../flag-values.js';
import { canAsk } from '../terminal/ask.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson, wrap } from '../terminal/output.js';
import { showProgressWarningOnce } from '../terminal/run-progress.js';
import { consentFrom } from './consent.js';
import type { TopicFlags } from './topic-flags.js';

type InitFlags = TopicFlags & Omit<InitOptions, 'settings'> & { set?: string[]; yes?: boolean };

export async function init(flags: InitFlags): Promise<void> {
  const options = {
    ...flags,
    settings: parseAssignments(flags.set ?? []),
    consent: consentFrom(flags.yes),
    onEvent: showProgressWarningOnce(),
  };
  const topic = await findTopic(flags, note);
  const hadHarness = existsSync(topic.paths.harness_path);
  const terminal = canAsk() ? await import('../terminal/setup-dialogue.js') : undefined;
  const setUp = await interruptible((signal) => initialise({ ...options, signal }, openRunner, terminal?.dialogue));
  const hasPlanners = readRawSettings(topic.paths.settings_path)?.agent !== 'tuner';
  if (hasPlanners && !hadHarness && !flags.yes) {
    await terminal?.confirmHarness(topic.paths.harness_path);
    topic.backup.save(topic.paths.harness_path);
  }
  if (flags.json) printJson(setUp);
  else print(wrap(describeSetUp(topic, setUp, hasPlanners), process.stdout));
}

function describeSetUp({ paths, flags }: Topic, setUp: InitResult, hasPlanners: boolean): string {
  const { checks, notes, baseline_score, branch } = setUp;
  const { h001, h002, h003 } = parseHarness(readText(paths.harness_path) ?? '');
  const rules = Object.entries(HARNESS_RULES).filter((_, index) => [h001, h002, h003][index]);
  const facts = labelled([
    ['Baseline', baseline_score !== null && formatScore(baseline_score, setUp.unit)],
    ['Branch', branch],
    ['Rules', hasPlanners && (rules.map((rule) => rule.join(' ')).join('\n') || 'none')],
    ['Config', `${paths.config_dir} (settings.json, goal.md, harness.md)`],
    [
      'Next',
      `pawl run${flags}${hasPlanners ? `\nTo try the agent first with one small call: pawl doctor --live${flags}` : ''}`,
    ],
  ]);
  // Warnings have been shown already.
  return [describeChecks(checks.filter(({ status }) => status !== 'warning')), notes.join('\n'), facts]
    .filter(Boolean)
    .join('\n\n');
}
