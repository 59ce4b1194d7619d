// `.pawl/try`: takes an agent's edit through the cheap checks of the tournament. It runs with the agent's rights, in the
// worktree's own repository, and nothing that it finds is recorded.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { commitTree, treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { snapshotOnto } from '../../git/pool/snapshot.js';
import { createLocalRunner } from '../../measure/local/local-runner.js';
import { OutputChecks, type Probe } from '../../measure/outputs/output-checks.js';
import { warmCacheOf } from '../../measure/sandbox/warm-cache.js';
import { formatScore, gainOf } from '../../measure/score.js';
import { checkConflictMarkers, checkSeals } from '../../measure/seals/check-diff.js';
import { describeCases } from '../../measure/verdict/case-table.js';
import { summarisePairs } from '../../measure/verdict/estimate.js';
import {
  type FailedRun,
  levelOf,
  type Pair,
  runAgainstRecord,
  seriesOf,
  takePairs,
} from '../../measure/verdict/pairs.js';
import { withCases } from '../../measure/verdict/proof.js';
import { runGuard } from '../../measure/verdict/regression-checks.js';
import { describeFailure, formatChange } from '../../measure/verdict/rejections.js';
import type { MeasureContext, Method, ScoredCommit } from '../../measure/verdict/types.js';
import { crashLines } from '../../system/excerpt.js';
import { formatNumber, indent, oneLine, pluralize } from '../../system/text.js';
import type { Settings } from '../config/settings.js';
import { freshSeed, measureContextFor } from '../measure-context.js';
import { attemptLimits } from '../worktrees.js';

export const TRY_SETTINGS = 'settings.json';

export interface TrySettings {
  /** The top of the agent's worktree. */
  top: string;
  settings: Settings;
  /** This commit and `original`, which the output command compares with, lack the hidden files. */
  incumbent: ScoredCommit;
  original: string;
  hasHiddenFiles: boolean;
  exact: boolean;
  method: Method | undefined;
  probes: Probe[];
}

/** `unknown`: a check fails here without the edit too. */
export type TryResult = 'passed' | 'failed' | 'unknown';

interface TryOptions {
  benchmark: boolean;
  print(line: string): void;
  signal: AbortSignal;
}

interface Trial extends TrySettings {
  context: MeasureContext;
  edit: string;
  print(line: string): void;
}

/** A noisy benchmark gets further pairs until this time has passed. */
const PAIRS_MS = 15_000;
const MOST_PAIRS = 6;
const MOST_SUB_SCORES = 20;

export async function tryEdit(folder: string, { benchmark, print, signal }: TryOptions): Promise<TryResult> {
  const given = JSON.parse(readFileSync(join(folder, TRY_SETTINGS), 'utf8')) as TrySettings;
  const { top, incumbent, method } = given;
  // The agent's own sandbox may allow no other inside it.
  const settings: Settings = { ...given.settings, sandbox: given.settings.sandbox === 'off' ? 'off' : 'auto' };
  const repo = { top, commonDir: join(top, '.git') };
  const tree = await snapshotOnto(
    repo,
    incumbent.commit,
    settings.shared_paths.map((path) => join(settings.subfolder, path)),
    attemptLimits(settings),
  );
  if (tree === (await treeOf(repo, incumbent.commit))) print('You have changed nothing yet.');
  const edit = await commitTree(repo, { tree, parents: [incumbent.commit], message: 'Edit' });
  const runner = createLocalRunner({
    repo,
    folder: join(folder, 'checkouts'),
    lock: join(folder, 'lock'),
    warmCache: warmCacheOf(dirname(top)),
    machineLock: false,
    slots: 3,
    maxCopyBytes: 0,
  });
  const onEvent: MeasureContext['onEvent'] = (event) => event.type === 'warning' && print(event.message);
  const context = measureContextFor(settings, { runner, method, seed: freshSeed(), onEvent, signal });
  const trial = { ...given, context, edit, print };
  const results = [await seals(trial, repo)];
  for (const step of [guard, outputs, ...(benchmark ? [score] : [])])
    if (!results.includes('failed')) results.push(await step(trial));
  if (given.hasHiddenFiles) print('Some files are hidden from you, so the harness may check more than this.');
  return results.includes('failed') ? 'failed' : results.includes('unknown') ? 'unknown' : 'passed';
}

async function seals({ settings, incumbent, edit, print }: Trial, repo: Repo): Promise<TryResult> {
  const { subfolder, sealed_files: sealed, editable_files: editable } = settings;
  const broken = await checkSeals(repo, incumbent.commit, edit, { subfolder, sealed, editable });
  print(broken ? `Seals: FAILED. ${broken.why}` : 'Seals: passed.');
  const markers = await checkConflictMarkers(repo, incumbent.commit, edit);
  if (markers) print(`Merge: FAILED. ${markers}`);
  return broken || markers ? 'failed' : 'passed';
}

async function guard(trial: Trial): Promise<TryResult> {
  const { context, incumbent, edit, print } = trial;
  if (context.bench.guard_command === null) return 'passed';
  const failed = await runGuard(context, edit, []);
  if (failed && (await runGuard(context, incumbent.commit, [])))
    return cannotRun(trial, 'Guard', describeFailure(failed));
  print(failed ? `Guard: FAILED. ${describeFailure(failed)}` : 'Guard: passed.');
  return failed ? 'failed' : 'passed';
}

async function outputs(trial: Trial): Promise<TryResult> {
  const { context, incumbent, original, edit, probes, print } = trial;
  if (context.bench.same_output_command === null && probes.length === 0) return 'passed';
  const checks = new OutputChecks(context, { command: original, probes: incumbent.commit }, probes);
  const rejection = await checks.rejectionOf(edit);
  if (rejection?.category === 'infrastructure') return cannotRun(trial, 'Outputs', rejection.why);
  const { seeds, probes: matched } = checks.matched;
  if (!rejection && matched < probes.length) return cannotRun(trial, 'Outputs', 'A probe was skipped.');
  const compared = [seeds > 0 && pluralize(seeds, 'seed'), matched > 0 && pluralize(matched, 'probe')].filter(Boolean);
  print(rejection ? `Outputs: FAILED. ${rejection.why}` : `Outputs: the same on ${compared.join(' and ')}.`);
  return rejection ? 'failed' : 'passed';
}

async function score(trial: Trial): Promise<TryResult> {
  const { context, incumbent, exact, print } = trial;
  const pairs = await measure(trial);
  if ('failed' in pairs) {
    if (pairs.side === 'before') return cannotRun(trial, 'Score', describeFailure(pairs.failed));
    print(`Score: FAILED. ${describeFailure(pairs.failed)}`);
    return 'failed';
  }
  const summary = summarisePairs(context, pairs, incumbent);
  const estimate = withCases(context, summary.estimate, pairs);
  const { before, after, unit } = estimate;
  const gain = gainOf(context.rules.benchmark_direction, before, after);
  const change = gain === 0 ? 'a tie' : `${gain > 0 ? 'better' : 'worse'} by ${formatChange(gain, before, unit)}`;
  const rough = exact
    ? ''
    : ` That is rough: it is from ${pluralize(pairs.length, 'pair')} of runs on a shared machine.`;
  const [own, other] = [after, before].map((value) => formatScore(value, unit, exact ? 12 : 4));
  print(`Score: ${own} with your edit, and ${other} for the incumbent: ${change}.${rough}`);
  const details = describeCases(estimate, MOST_SUB_SCORES) ?? changedSubScores(incumbent, summary.sub_scores);
  if (details) print(indent(details));
  const output = pairs.at(-1)?.after.output ?? '';
  if (gain <= 0 && crashLines(output).length > 0) print(`It printed an error:\n${indent(output)}`);
  return 'passed';
}

/** The incumbent runs too, unless its recorded score is exact or a run is long. Hidden files may be part of that score. */
function measure({ context, incumbent, edit, exact, hasHiddenFiles, method }: Trial): Promise<Pair[] | FailedRun> {
  const candidate = { id: 'edit', commit: edit, samples: [] };
  if (!hasHiddenFiles && (method?.frugal || (exact && !method?.timing)))
    return runAgainstRecord(context, incumbent, candidate, 'try');
  const level = levelOf(context, { deterministic: exact }, incumbent.score);
  const series = { ...seriesOf('try', incumbent, candidate), most: exact ? 1 : MOST_PAIRS, level };
  const end = Date.now() + PAIRS_MS;
  return takePairs(context, series, () => Date.now() > end);
}

function changedSubScores({ sub_scores: before }: ScoredCommit, after: Record<string, number>): string {
  const changed = Object.entries(after).filter(([name, value]) => before[name] !== value);
  const lines = changed
    .slice(0, MOST_SUB_SCORES)
    .map(
      ([name, value]) => `${oneLine(name, 60)}: ${formatNumber(before[name] ?? Number.NaN)} → ${formatNumber(value)}`,
    );
  return [...lines, ...(changed.length > lines.length ? [`and ${changed.length - lines.length} more`] : [])].join('\n');
}

function cannotRun({ hasHiddenFiles, print }: Trial, step: string, fault: string): TryResult {
  const cause = hasHiddenFiles
    ? 'It cannot run without the hidden files, which only the harness has'
    : 'It does not work here, even without your edit';
  print(`${step}: not checked. ${cause}. ${fault}`);
  return 'unknown';
}
