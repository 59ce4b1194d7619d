import { initRepo } from '../../api/init-repo.js';
import { parseHarness } from '../../repo/config/harness.js';
import type { SetUp } from '../../repo/setup/init.js';
import type { InitOptions } from '../../repo/setup/options.js';
import { findTopic, type Topic } from '../../repo/state/topic.js';
import { describeChecks } from '../../report/checks.js';
import { labelled } from '../../report/repo-summary.js';
import { readText } from '../../system/files.js';
import { figure } from '../../system/text.js';
import { interruptible } from '../interrupt.js';
import { parseAssignments } from '../options.js';
import { print, printJson } from '../output.js';
import type { TopicFlags } from './commands.js';
import { consentFrom } from './consent.js';
import { showProgress } from './progress.js';

type InitFlags = TopicFlags & Omit<InitOptions, 'settings'> & { set?: string[]; yes?: boolean };

export async function init(flags: InitFlags): Promise<void> {
  const options = {
    ...flags,
    settings: parseAssignments(flags.set ?? []),
    consent: consentFrom(flags.yes),
    onEvent: showProgress(),
  };
  const setUp = await interruptible((signal) => initRepo({ ...options, signal }));
  if (flags.json) printJson(setUp);
  else print(describeSetUp(await findTopic(flags), setUp));
}

function describeSetUp({ paths, flags }: Topic, { checks, notes, baseline_score, branch }: SetUp): string {
  const { h001, h002, h003 } = parseHarness(readText(paths.harness_path) ?? '');
  const rules = [
    h001 && 'H001 one hypothesis a plan',
    h002 && 'H002 no family wins three rounds running',
    h003 && 'H003 one plan a family',
  ];
  const facts = labelled([
    ['Baseline', baseline_score !== null && figure(baseline_score)],
    ['Branch', branch],
    ['Rules', rules.filter(Boolean).join('; ') || 'none'],
    ['Config', `${paths.config_dir} (settings.json, goal.md, harness.md)`],
    ['Next', `pawl run${flags}`],
  ]);
  // Warnings have been shown already.
  return [describeChecks(checks.filter(({ status }) => status !== 'warning')), notes.join('\n'), facts]
    .filter(Boolean)
    .join('\n\n');
}
