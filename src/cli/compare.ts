import { resolveCommit } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { findRepo } from '../git/repo.js';
import { explainFailedRun } from '../measure/doctor/explain-failure.js';
import { avoidOwnCheckout } from '../measure/doctor/measures-worktree.js';
import { openTemporaryRunner } from '../measure/local/temporary-runner.js';
import type { MeasureEvent, Runner } from '../measure/runner.js';
import { findSharedPaths } from '../measure/sandbox/shared-paths.js';
import { type Comparison, compareCommits, findFormat, NoScoreError } from '../measure/verdict/compare.js';
import { formatChange } from '../measure/verdict/rejections.js';
import type { MeasureContext, VerdictRules } from '../measure/verdict/types.js';
import { benchOf, type Settings } from '../repo/config/settings.js';
import { freshSeed } from '../repo/measure-context.js';
import { PawlError, UsageError } from '../system/errors.js';
import { formatNumber, pluralize } from '../system/text.js';
import { type CompareFlags, compareSettings, requireDirection } from './compare-settings.js';
import { interruptible } from './terminal/interrupt.js';
import { note, print, printJson } from './terminal/output.js';

export async function compare(nameA: string, nameB: string, flags: CompareFlags): Promise<void> {
  const { repo, subfolder } = await findRepo(flags.repo);
  const { settings, given } = compareSettings(flags, subfolder);
  const a = await commitNamed(repo, nameA);
  const b = await commitNamed(repo, nameB);
  if (!given.includes('shared_paths')) {
    settings.shared_paths = await findSharedPaths(repo, subfolder, settings.setup_command);
  }
  const warn = (message: string): void => onEvent({ type: 'warning', message });
  // Only for local runs: workers have their own installs.
  if (settings.queue_url === null) settings.python_path = await avoidOwnCheckout(repo, benchOf(settings), b, warn);

  const result = await interruptible(async (signal) => {
    const runner = await openRunner(repo, settings);
    const context = { runner, bench: benchOf(settings), rules: settings, seed: freshSeed(), onEvent, signal };
    try {
      if (!given.includes('benchmark_direction')) await inferDirection(context, a);
      return await compareCommits(context, a, b);
    } catch (error) {
      if (!(error instanceof NoScoreError)) throw error;
      throw new PawlError(`${error.headline} ${await explainFailedRun(repo, context, error.sample)}`);
    } finally {
      await runner.close();
    }
  });

  if (flags.json) printJson({ ...result, direction: settings.benchmark_direction });
  else print(describe(result, [nameA, nameB], settings));
  if (flags.strict && result.verdict === 'worse') process.exitCode = 1;
}

async function commitNamed(repo: Repo, revision: string): Promise<string> {
  const commit = await resolveCommit(repo, revision);
  if (commit) return commit;
  throw new UsageError(
    `"${revision}" names no commit in ${repo.top}. Give a branch, a tag or a commit, such as HEAD~1.`,
  );
}

async function openRunner(repo: Repo, settings: Settings): Promise<Runner> {
  if (settings.queue_url === null) return openTemporaryRunner(repo, settings.worktree_root, onEvent);
  const { openQueueRunner } = await import('../remote/coordinator/queue-runner.js');
  return openQueueRunner({ repo, url: settings.queue_url, tags: settings.worker_tags, onEvent });
}

/** Sets the direction from the format. If the format is `auto`, one run is needed to find it. */
async function inferDirection(context: MeasureContext, commit: string): Promise<void> {
  context.bench.benchmark_format = await findFormat(context, commit);
  context.rules.benchmark_direction = requireDirection(context.bench.benchmark_format);
}

function onEvent(event: MeasureEvent): void {
  if (event.type === 'warning') note(`Warning: ${event.message}`);
  else if (event.phase === 'guard') note('Running the guard on B');
  else note(`Measuring pair ${event.done / 2 + 1} of at most ${event.of / 2}`);
}

function describe({ verdict, a, b, gain, interval, pairs }: Comparison, names: string[], rules: VerdictRules): string {
  const width = Math.max(...names.map((name) => name.length));
  const sides = [a, b].map(
    ({ commit, score }, index) =>
      `${'AB'[index]}  ${names[index]?.padEnd(width)}  ${commit.slice(0, 10)}  ${formatNumber(score)}`,
  );
  if (a.commit === b.commit) return [...sides, '', 'A and B are the same commit.'].join('\n');
  const [low, high] = interval;
  const size = formatChange(gain, a.score);
  const headline = {
    better: `B is better than A, by ${size}.`,
    worse: `B is worse than A, by ${size}.`,
    same: gain === 0 ? 'B is the same as A.' : `B is the same as A: they differ by ${size}, too little to count.`,
    inconclusive: 'Inconclusive: no difference was proved. More pairs (--set max_pairs=N) can find a smaller one.',
  }[verdict];
  const range =
    low < high
      ? `95% interval of B's gain: ${formatNumber(low, 3)} to ${formatNumber(high, 3)}`
      : 'No noise in the gain';
  const direction = rules.benchmark_direction.replaceAll('_', ' ');
  return [...sides, '', headline, `${range} (${pluralize(pairs, 'pair')}; ${direction}).`].join('\n');
}
