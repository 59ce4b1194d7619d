import { resolveCommit, shallowCloneRemedy } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { findRepo } from '../git/repo.js';
import { takeBaseline } from '../measure/baseline/baseline.js';
import { affordablePairs, describeMethod, isFrugal, secondsPerRun } from '../measure/baseline/method.js';
import { explainFailedRun } from '../measure/doctor/explain-failure.js';
import { avoidOwnCheckout } from '../measure/doctor/measures-worktree.js';
import { openTemporaryRunner } from '../measure/local/temporary-runner.js';
import { OUTPUT_SEEDS, OutputComparer, outputSeeds } from '../measure/outputs/compare-outputs.js';
import type { MeasureEvent, Runner, Sample } from '../measure/runner.js';
import { allowingFirstDownload } from '../measure/sandbox/first-download.js';
import { findCachePaths, findSharedPaths } from '../measure/sandbox/shared-paths.js';
import { warmingFrom } from '../measure/sandbox/warm-cache.js';
import { formatScore } from '../measure/score.js';
import { describeCases } from '../measure/verdict/case-table.js';
import { type Comparison, compareCommits, NoScoreError } from '../measure/verdict/compare.js';
import { describeMemory } from '../measure/verdict/memory.js';
import { levelOf } from '../measure/verdict/pairs.js';
import { describeRatio, formatChange } from '../measure/verdict/rejections.js';
import type { MeasureContext } from '../measure/verdict/types.js';
import { benchOf, type Settings } from '../repo/config/settings.js';
import { freshSeed } from '../repo/measure-context.js';
import { PHASES } from '../report/repo/event-lines.js';
import { PawlError, UsageError } from '../system/errors.js';
import { formatNumber, indent, oneLine, pluralize } from '../system/text.js';
import { type CompareFlags, compareSettings, requireDirection } from './compare-settings.js';
import { interruptible } from './terminal/interrupt.js';
import { note, print, printJson } from './terminal/output.js';

/** If a run takes longer, A runs three times alone and not five. */
const SLOW_SECONDS = 3;

export async function compare(nameA: string, nameB: string, flags: CompareFlags): Promise<void> {
  const { repo, subfolder } = await findRepo(flags.repo);
  const { settings, given } = compareSettings(flags, subfolder);
  const a = await commitNamed(repo, nameA);
  const b = await commitNamed(repo, nameB);
  if (!given.includes('shared_paths')) {
    settings.shared_paths = await findSharedPaths(repo, subfolder, settings.setup_command);
  }
  if (!given.includes('cache_paths')) settings.cache_paths = await findCachePaths(repo, subfolder);
  const warn = (message: string): void => onEvent({ type: 'warning', message });
  // Only for local runs: workers have their own installs.
  if (settings.queue_url === null) Object.assign(settings, await avoidOwnCheckout(repo, benchOf(settings), b, warn));

  const result = await interruptible(async (signal) => {
    const runner = allowingFirstDownload(warmingFrom(a, await openRunner(repo, settings)), repo, [a, b], onEvent);
    const context = { runner, bench: benchOf(settings), rules: settings, seed: freshSeed(), onEvent, signal };
    try {
      return (await changedOutput(context, a, b)) ?? (await measure(context, a, b, given));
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
  const remedy = (await shallowCloneRemedy(repo)) || ' Give a branch, a tag or a commit, such as HEAD~1.';
  throw new UsageError(`"${revision}" names no commit in ${repo.top}.${remedy}`);
}

async function openRunner(repo: Repo, settings: Settings): Promise<Runner> {
  if (settings.queue_url === null) return openTemporaryRunner(repo, settings.worktree_root, onEvent);
  const { openQueueRunner } = await import('../remote/coordinator/queue-runner.js');
  return openQueueRunner({ repo, url: settings.queue_url, tags: settings.worker_tags, onEvent });
}

type Measured = Comparison & { pairing_reason: string; frugal: boolean };

/** Runs A alone to learn the format, the method and the scale, and then compares. */
async function measure(context: MeasureContext, a: string, b: string, given: readonly string[]): Promise<Measured> {
  const { rules, bench } = context;
  const isEnough = (samples: readonly Sample[]): boolean => {
    const scored = samples.find((sample) => sample.ok);
    const format = scored?.format ?? bench.benchmark_format;
    if (!given.includes('benchmark_direction')) rules.benchmark_direction = requireDirection(format, scored?.direction);
    return a === b || isFrugal(rules, samples) || (samples.length >= 3 && secondsPerRun(samples) > SLOW_SECONDS);
  };
  const baseline = await takeBaseline(
    a === b ? { ...context, rules: { ...rules, pairing: 'sequential' } } : context,
    a,
    isEnough,
  );
  if ('failed' in baseline) throw new NoScoreError('A', baseline.failed);
  const { method, noise, scored, samples } = baseline;
  bench.benchmark_format = baseline.format;
  if (!given.includes('max_pairs')) rules.max_pairs = affordablePairs(samples);
  const known = { ...context, method };
  const result = await compareCommits(known, a, b, { level: levelOf(known, noise, scored.score) });
  // In the first pair, A may have run before B was set up.
  const later = result.a.samples.slice(1);
  const isLikeB = (score: number): boolean => score !== scored.score && score === result.b.samples.at(-1);
  if (noise.deterministic && later.length > 0 && later.every(isLikeB)) {
    throw new PawlError(
      `A scored ${formatNumber(scored.score)} until B was set up, and has scored like B since (${formatNumber(later[0] ?? 0)}). The two seem to share a build folder, so that A no longer measures as A. Build inside the checkout.`,
    );
  }
  return {
    ...result,
    pairing_reason: a === b ? 'A and B are one commit' : (result.in_turn?.replace(/^it /, 'B ') ?? method.reason),
    frugal: method.frugal,
  };
}

function onEvent(event: MeasureEvent): void {
  if (event.type === 'warning') note(`Warning: ${event.message}`);
  else if (event.phase === 'guard') note('Running the guard on B');
  else if (event.phase === 'confirm') note(`Measuring pair ${event.done / 2 + 1} of at most ${event.of / 2}`);
  else if (event.done === 0) note(event.phase === 'baseline' ? 'Measuring A alone' : PHASES[event.phase]);
}

function describe(result: Measured, names: string[], rules: Settings): string {
  const { verdict, a, b, gain, interval, pairs, spikes, memory, frugal, unit, worse_case } = result;
  const width = Math.max(...names.map((name) => name.length));
  const sides = [a, b].map(
    ({ commit, score }, index) =>
      `${'AB'[index]}  ${names[index]?.padEnd(width)}  ${commit.slice(0, 10)}  ${formatScore(score, unit)}`,
  );
  if (a.commit === b.commit) return [...sides, '', 'A and B are the same commit.'].join('\n');
  const [low, high] = interval;
  const size = formatChange(gain, a.score, unit);
  const headline = {
    better: `B is better than A, by ${size}.`,
    worse: worse_case
      ? `B is worse than A, because the case ${oneLine(worse_case)} is worse beyond regression_threshold.`
      : `B is worse than A, by ${size}.`,
    same: gain === 0 ? 'B is the same as A.' : `B is the same as A: they differ by ${size}, too little to count.`,
    inconclusive: result.doubt
      ? `Inconclusive: B measured better, but ${result.doubt}.`
      : `Inconclusive: no difference was proved. More pairs (--set ${frugal ? 'measuring=thorough' : 'max_pairs=N'}) can find a smaller one.`,
  }[verdict];
  const ratio = describeRatio(result);
  const range = ratio
    ? `B over A: ${ratio}`
    : low < high
      ? `95% interval of B's gain: ${formatScore(low, unit, 3)} to ${formatScore(high, unit, 3)}`
      : 'No noise in the gain';
  const direction = rules.benchmark_direction.replaceAll('_', ' ');
  const table = describeCases(result);
  const checks = [
    ...(low < high ? [describeMethod({ ...result, reason: result.pairing_reason })] : []),
    ...(rules.same_output_command ? [`The output is the same on ${OUTPUT_SEEDS} seeds.`] : []),
    ...(memory ? [`Peak memory: ${describeMemory(memory)}.`] : []),
  ];
  return [
    ...(table ? [table, ''] : []),
    ...sides,
    '',
    headline,
    `${range}, from ${pluralize(pairs, 'pair')}${spikes > 0 ? ` less ${pluralize(spikes, 'spike')}` : ''}; ${direction}.`,
    ...checks,
  ].join('\n');
}
