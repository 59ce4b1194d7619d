// `pawl compare`: measures a revision, or the working copy, against another revision.
import { posix } from 'node:path';
import { changedEntries, commitNamed, listTree, resolveCommit } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { isUnder } from '../git/pool/listing.js';
import { TooLargeError } from '../git/pool/snapshot.js';
import { withWorkingCopy } from '../git/pool/working-copy.js';
import { takeBaseline } from '../measure/baseline/baseline.js';
import { affordablePairs, isFrugal, secondsPerRun } from '../measure/baseline/method.js';
import { explainFailedRun } from '../measure/doctor/explain-failure.js';
import { avoidOwnCheckout } from '../measure/doctor/measures-worktree.js';
import { type Format, impliedDirection } from '../measure/formats/read-score.js';
import { OutputComparer, outputSeeds } from '../measure/outputs/compare-outputs.js';
import type { MeasureEvent, Runner, Sample } from '../measure/runner.js';
import { allowingFirstDownload } from '../measure/sandbox/first-download.js';
import { findCachePaths, findSharedPaths } from '../measure/sandbox/shared-paths.js';
import { isToolCache } from '../measure/sandbox/tool-caches.js';
import { warmingFrom } from '../measure/sandbox/warm-cache.js';
import type { Direction } from '../measure/score.js';
import { type Comparison, compareCommits, NoScoreError } from '../measure/verdict/compare.js';
import { levelOf } from '../measure/verdict/pairs.js';
import type { MeasureContext } from '../measure/verdict/types.js';
import { PawlError, UsageError } from '../system/errors.js';
import { formatNumber } from '../system/text.js';
import { benchOf, type Settings } from './config/settings.js';
import { freshSeed, measureContextFor } from './measure-context.js';
import { attemptLimits } from './worktrees.js';

/** If a run takes longer, A runs three times alone and not five. */
const SLOW_SECONDS = 3;

export interface CompareRequest {
  repo: Repo;
  a: string;
  /** Undefined for the working copy. */
  b: string | undefined;
  /** Those that are not `given` are filled in as they are found out. */
  settings: Settings;
  given: readonly string[];
  openRunner(): Promise<Runner>;
  onEvent(event: MeasureEvent): void;
  signal: AbortSignal;
}

interface ChangedOutput {
  verdict: 'output_changed';
  a: { commit: string };
  b: { commit: string };
  seed: number;
  difference: string;
}

export type Measured = Comparison & { pairing_reason: string; frugal: boolean };

/** What B holds, if it is the working copy. */
interface WorkingCopy {
  /** Null on a branch that has no commit yet. */
  head: string | null;
  /** The paths that differ from `head`. */
  uncommitted: string[];
}

export type CompareResult = (Measured | ChangedOutput) & { working_copy?: WorkingCopy };

export async function compareVersions(request: CompareRequest): Promise<CompareResult> {
  const { repo, settings, given } = request;
  const a = await commitNamed(repo, request.a);
  const b = request.b === undefined ? undefined : await commitNamed(repo, request.b);
  if (!given.includes('shared_paths'))
    settings.shared_paths = await findSharedPaths(repo, settings.subfolder, settings.setup_command);
  if (!given.includes('cache_paths')) settings.cache_paths = await findCachePaths(repo, settings.subfolder);
  return b === undefined ? compareWorkingCopy(request, a) : compareOnRunner(request, a, b);
}

async function compareWorkingCopy(request: CompareRequest, a: string): Promise<CompareResult> {
  const { repo, settings, onEvent } = request;
  const fromTop = (path: string): string => posix.join(settings.subfolder, path, '.');
  // Installs stay out even if they are not shared, as when set-up makes its own.
  const installs = await findSharedPaths(repo, '');
  const leftOut = ['.omc', ...installs, ...[...settings.shared_paths, ...settings.cache_paths].map(fromTop)];
  const options = {
    limits: attemptLimits(settings),
    isLeftOut: (path: string) => isUnder(leftOut, path) || isToolCache(path),
    warn: (message: string) => onEvent({ type: 'warning', message }),
  };
  const head = (await resolveCommit(repo, 'HEAD')) ?? null;
  try {
    return await withWorkingCopy(repo.top, options, async (b) => {
      const entries = await (head ? changedEntries(repo, head, b) : listTree(repo, b));
      const working_copy = { head, uncommitted: entries.map(({ path }) => path) };
      return { ...(await compareOnRunner(request, a, b)), working_copy };
    });
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    const setting = error.limit === 'maxBytes' ? 'max_attempt_mb' : 'max_attempt_files';
    throw new PawlError(
      `The uncommitted work is over the limit of ${settings[setting]} (${setting}). ${error.message}\nHave git ignore what is no part of your change, name data that both sides need in shared_paths, or raise the limit with --set ${setting}=N.`,
    );
  }
}

async function compareOnRunner(request: CompareRequest, a: string, b: string): Promise<Measured | ChangedOutput> {
  const { repo, settings, given, onEvent, signal } = request;
  // Only for local runs: workers have their own installs.
  if (settings.queue_url === null) {
    const warn = (message: string): void => onEvent({ type: 'warning', message });
    Object.assign(settings, await avoidOwnCheckout(repo, benchOf(settings), b, warn));
  }
  const runner = allowingFirstDownload(warmingFrom(a, await request.openRunner()), repo, [a, b], onEvent);
  const context = measureContextFor(settings, { runner, seed: freshSeed(), onEvent, signal });
  try {
    return (await changedOutput(context, a, b)) ?? (await measure(context, a, b, given));
  } catch (error) {
    if (!(error instanceof NoScoreError)) throw error;
    const isWorkingCopy = request.b === undefined && error.side === 'B';
    const headline = isWorkingCopy ? `B (the working copy) ${error.fault}.` : error.headline;
    throw new PawlError(`${headline} ${await explainFailedRun(repo, context, error.sample)}`);
  } finally {
    await runner.close();
  }
}

/** Undefined if the outputs agree, or there is no output command. */
async function changedOutput(context: MeasureContext, a: string, b: string): Promise<ChangedOutput | undefined> {
  if (context.bench.same_output_command === null) return undefined;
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

/** The direction that the score's unit or format implies. Throws if there is none, since a wrong guess would reverse the verdict. */
function requireDirection(format: Format, ofUnit: Direction | undefined): Direction {
  const direction = ofUnit ?? impliedDirection(format);
  if (direction) return direction;
  throw new UsageError(
    `A score in the format "${format}" does not say which way is better. Add --direction higher or --direction lower.`,
  );
}
