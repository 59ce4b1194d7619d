import type { Repo } from '../git/git.js';
import { openTemporaryRunner } from '../measure/local/temporary-runner.js';
import type { MeasureEvent, Runner } from '../measure/runner.js';
import { compareVersions } from '../repo/compare.js';
import type { Settings } from '../repo/config/settings.js';
import { type ComparisonReport, comparisonJson, comparisonMarkdown, describeComparison } from '../report/compare.js';
import { PHASES } from '../report/repo/event-lines.js';
import { type CompareFlags, compareSettings } from './compare-settings.js';
import { interruptible } from './terminal/interrupt.js';
import { note, print, printJson } from './terminal/output.js';

export async function compare(a: string, b: string | undefined, flags: CompareFlags): Promise<void> {
  const report = await runComparison(a, b, flags);
  if (flags.json) printJson(comparisonJson(report));
  else print(flags.markdown ? comparisonMarkdown(report) : describeComparison(report));
  if (flags.strict && failsStrict(report)) process.exitCode = 1;
}

export function failsStrict({ result }: ComparisonReport): boolean {
  return result.verdict === 'worse' || result.verdict === 'output_changed';
}

/** Shows the progress on stderr. With no `b`, it measures the working copy. */
export async function runComparison(a: string, b: string | undefined, flags: CompareFlags): Promise<ComparisonReport> {
  const { repo, settings, given } = await compareSettings(flags);
  const warnings = new Set<string>();
  const onEvent = (event: MeasureEvent): void => {
    if (event.type === 'warning') warnings.add(event.message);
    showProgress(event);
  };
  const openRunner = (): Promise<Runner> => runnerFor(repo, settings, onEvent, b === undefined);
  if (settings.same_output_command !== null) note('Comparing outputs');
  const result = await interruptible((signal) =>
    compareVersions({ repo, a, b, settings, given, openRunner, onEvent, signal }),
  );
  return { result, names: [a, b ?? 'working copy'], settings, warnings: [...warnings] };
}

async function runnerFor(
  repo: Repo,
  settings: Settings,
  onEvent: (event: MeasureEvent) => void,
  isWorkingCopy: boolean,
): Promise<Runner> {
  if (settings.queue_url === null)
    return openTemporaryRunner(repo, settings.worktree_root, { onEvent, createCacheFolders: !isWorkingCopy });
  const { openQueueRunner } = await import('../remote/coordinator/queue-runner.js');
  return openQueueRunner({ repo, url: settings.queue_url, tags: settings.worker_tags, onEvent });
}

function showProgress(event: MeasureEvent): void {
  if (event.type === 'warning') note(`Warning: ${event.message}`);
  else if (event.phase === 'guard') note('Running the guard on B');
  else if (event.phase === 'confirm') note(`Measuring pair ${event.done / 2 + 1} of at most ${event.of / 2}`);
  else if (event.done === 0) note(event.phase === 'baseline' ? 'Measuring A alone' : PHASES[event.phase]);
}
