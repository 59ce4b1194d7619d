import type { Repo } from '../../git/git.js';
import { clip, formatNumber, indent, tail } from '../../system/text.js';
import type { Baseline } from '../baseline/baseline.js';
import { describeMethod } from '../baseline/method.js';
import { noSandboxWarning, sandboxFault } from '../sandbox/sandbox.js';
import { formatScore } from '../score.js';
import type { MeasureContext } from '../verdict/types.js';
import { type Check, type CheckResult, runOnce } from './check.js';
import { type Editable, editableFiles, emptiedCommit } from './empty-files-probe.js';
import { explainFailedRun, ONLY_THE_SANDBOX, passesWithoutSandbox, sharedInstallWarning } from './explain-failure.js';
import { checkMeasuresWorktree, withPythonPath } from './measures-worktree.js';
import { describeNoise } from './noise-advice.js';

interface BenchmarkToCheck {
  repo: Repo;
  context: MeasureContext;
  commit: string;
  /** The `editable_files` patterns. */
  editable: string[];
  baseline: Baseline;
}

/**
 * Tests a benchmark before money is spent on it. The checks assume that `python_path` is set to the returned
 * `pythonPath`. If that value is new, the baseline measured the user's own checkout and must be taken again.
 */
export async function checkBenchmark(toCheck: BenchmarkToCheck): Promise<{ checks: Check[]; pythonPath: string[] }> {
  const { repo, commit, editable, baseline } = toCheck;
  const bench = { ...toCheck.context.bench, benchmark_format: baseline.format };
  const given = { ...toCheck.context, bench };
  const files = await editableFiles(repo, commit, bench, editable);
  const { pythonPath, ...reads } = await checkMeasuresWorktree({ repo, context: given, commit, baseline, files });
  const context = withPythonPath(given, pythonPath);
  const checks: Check[] = [
    ...baselineChecks(context, baseline),
    ...(await explainFailingStart(context, commit, baseline)),
    { name: 'checkout', ...reads },
    { name: 'guard', ...(await checkGuard(repo, context, commit, files)) },
    ...checkGuardedMetrics(context, baseline),
    ...(bench.holdout_command ? [{ name: 'holdout', ...(await checkHoldout(repo, context, commit)) }] : []),
    { name: 'sandbox', ...(await checkSandbox(repo, context, baseline)) },
  ];
  return { checks, pythonPath };
}

/** The checks that need only the baseline's runs. */
export function baselineChecks(context: MeasureContext, baseline: Baseline): Check[] {
  return [
    { name: 'benchmark', ...describeBaseline(baseline) },
    { name: 'noise', ...describeNoise(context, baseline) },
    ...(baseline.noise.deterministic
      ? []
      : [{ name: 'pairing', status: 'ok' as const, message: describeMethod(baseline.method) }]),
  ];
}

function describeBaseline({ scored, samples, format, method }: Baseline): CheckResult {
  const seconds = formatNumber(samples.reduce((sum, sample) => sum + sample.seconds, 0) / samples.length, 2);
  const suite = (method.cases?.length ?? 0) > 1 ? `, the geometric mean of ${method.cases?.length} cases,` : '';
  const message = `It scores ${formatScore(scored.score, method.unit)}${suite} in a fresh worktree (format ${format}, ${seconds} s a run).`;
  return { status: 'ok', message };
}

/** In `pass_fail`, a mistyped command scores 0 just as failing tests do, and no change could ever make it pass. */
async function explainFailingStart(context: MeasureContext, commit: string, baseline: Baseline): Promise<Check[]> {
  if (baseline.format !== 'pass_fail' || baseline.scored.score !== 0) return [];
  // Run it in another format, because `pass_fail` does not keep a failed run's output.
  const bench = { ...context.bench, benchmark_format: 'time' as const };
  const sample = await runOnce({ ...context, bench }, commit, 'benchmark');
  if (sample.ok) return [];
  const outputEnd = sample.output ? ` Its output ended with:\n${indent(tail(sample.output, 4, 400))}` : '';
  if (!/code 12[67]\./.test(sample.message)) {
    return [{ name: 'failure', status: 'ok', message: `${sample.message} That is the failure to fix.${outputEnd}` }];
  }
  const message = `${sample.message} So the shell could not start a program. Unless the agents are to write it, correct the command.${outputEnd}`;
  return [{ name: 'failure', status: 'warning', message }];
}

async function checkGuard(repo: Repo, context: MeasureContext, commit: string, files: Editable): Promise<CheckResult> {
  if (!context.bench.guard_command) {
    if (context.bench.same_output_command)
      return {
        status: 'ok',
        message:
          'There is no guard, so only the output command tests a change. Set guard_command (--guard) if you have tests.',
      };
    const message =
      'There is no guard, so a change that scores better by breaking the code can be merged. Set guard_command (--guard) to your tests.';
    return { status: 'warning', message };
  }
  const sample = await runOnce(context, commit, 'guard');
  if (!sample.ok) {
    const cause = await explainFailedRun(repo, context, sample);
    const message = `The guard fails before any change, so it would reject every candidate.\n${cause}`;
    return { status: 'failed', message };
  }
  if (files.all.length === 0) return { status: 'ok', message: 'The guard passes.' };
  const sets = [files.code, files.wider].filter(({ length }, at) => length > (at === 0 ? 0 : files.code.length));
  for (const entries of sets) {
    const emptied = await runOnce(context, await emptiedCommit(repo, commit, entries), 'guard');
    if (emptied.ok) continue;
    if (emptied.failure === 'infrastructure') return { status: 'warning', message: emptied.message };
    return { status: 'ok', message: 'The guard passes, and fails with the editable files emptied.' };
  }
  const message =
    'The guard passes even with the editable files emptied, so it protects nothing. Make guard_command test that code, with tests that lie outside those files.';
  return { status: 'warning', message };
}

function checkGuardedMetrics({ rules }: MeasureContext, { scored }: Baseline): Check[] {
  const [guarded, printed] = [Object.keys(rules.guard_metrics), Object.keys(scored.sub_scores)];
  if (guarded.length === 0) return [];
  const missing = guarded.filter((name) => !printed.includes(name));
  if (missing.length === 0) return [{ name: 'metrics', status: 'ok', message: 'Every guarded metric is printed.' }];
  const has = printed.length > 0 ? `Its sub-scores are ${clip(printed.join(', '), 300)}` : 'It has no sub-scores';
  const message = `The benchmark does not print ${missing.join(', ')}, so guard_metrics would reject every candidate. ${has}. Correct guard_metrics, or print that too.`;
  return [{ name: 'metrics', status: 'failed', message }];
}

async function checkHoldout(repo: Repo, context: MeasureContext, commit: string): Promise<CheckResult> {
  const sample = await runOnce(context, commit, 'holdout');
  if (sample.ok) return { status: 'ok', message: `The holdout scores ${formatNumber(sample.score)}.` };
  return { status: 'failed', message: await explainFailedRun(repo, context, sample) };
}

async function checkSandbox(repo: Repo, context: MeasureContext, baseline: Baseline): Promise<CheckResult> {
  const { format, scored, samples } = baseline;
  const { bench, runner } = context;
  if (runner.distributed) return { status: 'skipped', message: 'Each worker uses the sandbox of its own machine.' };
  const overwriteWarning = sharedInstallWarning(repo, bench);
  const fault = bench.sandbox === 'off' ? 'the setting sandbox is "off".' : await sandboxFault();
  if (fault) {
    const message = noSandboxWarning(fault);
    return { status: 'warning', message: [message, overwriteWarning].filter(Boolean).join(' ') };
  }
  // In this format a failure is a score, so a failure that the sandbox causes would be taken for the baseline.
  const [sample] = format === 'pass_fail' && scored.score === 0 && !overwriteWarning ? samples : [];
  if (sample && (await passesWithoutSandbox(context, sample))) {
    return { status: 'failed', message: `The benchmark fails. ${ONLY_THE_SANDBOX}` };
  }
  const network = bench.sandbox_network ? 'may use the network' : 'have no network';
  return { status: 'ok', message: `Runs are sandboxed, and ${network}.` };
}
