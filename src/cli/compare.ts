import { resolveCommit } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { findRepo } from '../git/repo.js';
import { explainFailedRun } from '../measure/doctor/explain-failure.js';
import { avoidOwnCheckout } from '../measure/doctor/measures-worktree.js';
import { openTemporaryRunner } from '../measure/local/temporary-runner.js';
import { OUTPUT_SEEDS, OutputComparer, outputSeeds } from '../measure/outputs/compare-outputs.js';
import type { MeasureEvent, Runner } from '../measure/runner.js';
import { findSharedPaths } from '../measure/sandbox/shared-paths.js';
import { type Comparison, compareCommits, findFormat, NoScoreError } from '../measure/verdict/compare.js';
import { describeMemory } from '../measure/verdict/memory.js';
import { formatChange } from '../measure/verdict/rejections.js';
import type { MeasureContext } from '../measure/verdict/types.js';
import { benchOf, type Settings } from '../repo/config/settings.js';
import { freshSeed } from '../repo/measure-context.js';
import { PawlError, UsageError } from '../system/errors.js';
import { formatNumber, indent, pluralize } from '../system/text.js';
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
      return (await changedOutput(context, a, b)) ?? (await compareCommits(context, a, b));
    } catch (error) {
      if (!(error instanceof NoScoreError)) throw error;
      throw new PawlError(`${error.headline} ${await explainFailedRun(repo, context, error.sample)}`);
    } finally {
      await runner.close();
    }
  });

  if (flags.json) printJson({ ...result, direction: settings.benchmark_direction });
  else if (result.verdict === 'output_changed') print(describeChangedOutput(result));
  else print(describe(result, [nameA, nameB], settings));
  if (flags.strict && ['worse', 'output_changed'].includes(result.verdict)) process.exitCode = 1;
}

interface ChangedOutput {
  verdict: 'output_changed';
  a: { commit: string };
  b: { commit: string };
  seed: number;
  difference: string;
}

/** Undefined if the outputs agree, or there is no output command. */
async function changedOutput(context: MeasureContext, a: string, b: string): Promise<ChangedOutput | undefined> {
  if (context.bench.same_output_command === null) return undefined;
  note('Comparing outputs');
  const comparison = await new OutputComparer(context, a, outputSeeds(context)).compare(b);
  if (comparison.result === 'same') return undefined;
  if (comparison.result === 'unusable')
    throw new PawlError(
      `The output command does not work on A. ${comparison.fault}\nCorrect --same-output. Its files must be committed in both revisions.`,
    );
  if (comparison.result === 'failed') throw new NoScoreError('B', comparison.sample);
  const { seed, difference } = comparison;
  return { verdict: 'output_changed', a: { commit: a }, b: { commit: b }, seed, difference };
}

function describeChangedOutput({ seed, difference }: ChangedOutput): string {
  return `B changes the output (output_changed), so it was not timed. With PAWL_SEED=${seed}:\n${indent(difference)}`;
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

function describe(
  { verdict, a, b, gain, interval, pairs, memory }: Comparison,
  names: string[],
  rules: Settings,
): string {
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
  const checks = [
    ...(rules.same_output_command ? [`The output is the same on ${OUTPUT_SEEDS} seeds.`] : []),
    ...(memory ? [`Peak memory: ${describeMemory(memory)}.`] : []),
  ];
  return [...sides, '', headline, `${range} (${pluralize(pairs, 'pair')}; ${direction}).`, ...checks].join('\n');
}
