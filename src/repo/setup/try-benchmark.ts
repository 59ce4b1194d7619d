import { listTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { type Baseline, takeBaseline } from '../../measure/baseline/baseline.js';
import type { Check } from '../../measure/doctor/check.js';
import { baselineChecks, checkBenchmark } from '../../measure/doctor/doctor.js';
import { explainFailedRun } from '../../measure/doctor/explain-failure.js';
import { checkOutputCommand } from '../../measure/doctor/output-command.js';
import { impliedDirection } from '../../measure/formats/read-score.js';
import { isSourceFile } from '../../measure/parse-command.js';
import type { Runner } from '../../measure/runner.js';
import { allowingFirstDownload } from '../../measure/sandbox/first-download.js';
import { fromSubfolder } from '../../measure/sandbox/shared-paths.js';
import { warmingFrom } from '../../measure/sandbox/warm-cache.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import type { MeasureContext } from '../../measure/verdict/types.js';
import { PawlError, UsageError } from '../../system/errors.js';
import type { Settings } from '../config/settings.js';
import { measureContextFor } from '../measure-context.js';
import type { Topic } from '../state/topic.js';
import { NO_DIRECTION, type SetupDraft } from './draft.js';
import { fitLimits } from './forecast.js';

/** One for set-up and one for each command. With no limit, output with a new name in each run would retry forever. */
const MOST_RETRIES = 4;
const FIRST_RUN_SECONDS = 6 * 3600;

type Parts = Omit<MeasureContext, 'bench' | 'rules'>;

export interface CheckedBaseline {
  baseline: Baseline;
  checks: Check[];
}

/** The benchmark, the guard or the output command is not fit for use. */
export class FailedChecks extends PawlError {
  constructor(readonly checks: Check[]) {
    super(checks.flatMap(({ status, message }) => (status === 'failed' ? message : [])).join('\n\n'));
  }
}

/** Takes the baseline and tests the benchmark. Sets the draft's format, `python_path` and `output_paths` to match. */
export async function tryBenchmark(topic: Topic, draft: SetupDraft, parts: Parts): Promise<CheckedBaseline> {
  const { settings, start, chosen, notes } = draft;
  const runner = allowingFirstDownload(
    warmingFrom(start.commit, parts.runner),
    topic.repo,
    [start.commit],
    parts.onEvent,
  );
  // Pawl makes no exceptions to seals that the user chose.
  if ('sealed_files' in chosen || 'output_paths' in chosen) return measureAndCheck(topic, draft, { ...parts, runner });
  const discovering = discoveringOutputPaths(runner, topic.repo, start.commit, settings);
  const checked = await measureAndCheck(topic, draft, { ...parts, runner: discovering });
  if (settings.output_paths.length > 0) {
    notes.push(
      `Your commands write to sealed paths: ${namePaths(settings.output_paths)}. Runs may, and no change to them is committed (output_paths).`,
    );
  }
  return checked;
}

async function measureAndCheck(topic: Topic, draft: SetupDraft, parts: Parts): Promise<CheckedBaseline> {
  const { settings, start } = draft;
  const { baseline, checks } = await measureAndCheckBenchmark(topic, draft, parts);
  // `check_benchmark` does not turn this off: an output command that varies would reject every candidate.
  const context = measureContextFor(settings, parts);
  checks.push(...(await checkOutputCommand(topic.repo, context, start.commit, settings.editable_files)));
  if (checks.some(({ status }) => status === 'failed')) throw new FailedChecks(checks);
  return { baseline, checks };
}

async function measureAndCheckBenchmark(topic: Topic, draft: SetupDraft, parts: Parts): Promise<CheckedBaseline> {
  const { settings, start } = draft;
  // Until it is known how long a run takes, the default time limit must not cut a slow benchmark off.
  if (!('benchmark_timeout_s' in draft.chosen)) settings.benchmark_timeout_s = FIRST_RUN_SECONDS;
  if (draft.directionOpen) await settleDirection(topic, draft, parts);
  const baseline = await measure(topic, measureContextFor(settings, parts), start.commit);
  settings.benchmark_format = baseline.format;
  draft.notes.push(...fitLimits(settings, draft.chosen, baseline));
  if (!settings.check_benchmark) return { baseline, checks: [] };

  const context = measureContextFor(settings, parts);
  const { repo } = topic;
  const editable = settings.editable_files;
  const { checks, pythonPath } = await checkBenchmark({ repo, context, commit: start.commit, editable, baseline });
  const failed = checks.filter(({ status }) => status === 'failed');
  if (failed.length > 0) {
    const sealedByPawl = settings.editable_files.length === 0 && !('sealed_files' in draft.chosen);
    const hint = '\nIf instead the program to improve is a file that a command names, it was sealed: add --scope FILE.';
    throw new FailedChecks(
      failed.map((check) =>
        sealedByPawl && check.name === 'checkout' ? { ...check, message: check.message + hint } : check,
      ),
    );
  }
  if (pythonPath.join() === settings.python_path.join()) return { baseline, checks };
  settings.python_path = pythonPath;
  const retaken = await measure(topic, measureContextFor(settings, parts), start.commit);
  const fresh = baselineChecks(context, retaken);
  return { baseline: retaken, checks: checks.map((check) => fresh.find(({ name }) => name === check.name) ?? check) };
}

async function measure({ repo }: Topic, context: MeasureContext, commit: string): Promise<Baseline> {
  const taken = await takeBaseline(context, commit);
  if (!('failed' in taken)) return taken;
  const message = await explainFailedRun(repo, context, taken.failed);
  throw new FailedChecks([{ name: 'benchmark', status: 'failed', message }]);
}

/** Finds the format and the unit with one run, so that a missing --direction is reported before a whole baseline is taken. */
async function settleDirection({ repo }: Topic, { settings, start }: SetupDraft, parts: Parts): Promise<void> {
  const context = measureContextFor(settings, parts);
  const [sample] = await parts.runner.run(
    { bench: context.bench, runs: [{ commit: start.commit, command: 'benchmark', seed: parts.seed }] },
    parts.signal,
  );
  if (sample && !sample.ok) throw new PawlError(await explainFailedRun(repo, context, sample));
  const implied = sample?.direction ?? (sample?.format && impliedDirection(sample.format));
  if (!implied) throw new UsageError(`pawl init also needs:\n  ${NO_DIRECTION}`);
  settings.benchmark_direction = implied;
}

/**
 * Builds and tests write into sealed folders, and `./configure` rewrites a Makefile. That is output, not tampering.
 * This runner adds the sealed paths that the user's own `commit` writes to `settings.output_paths`, and tries again.
 */
function discoveringOutputPaths(runner: Runner, repo: Repo, commit: string, settings: Settings): Runner {
  let retries = 0;
  const run: Runner['run'] = async (job, signal) => {
    const samples = await runner.run({ ...job, bench: { ...job.bench, output_paths: settings.output_paths } }, signal);
    const written = samples.flatMap((sample) => (!sample.ok && sample.commit === commit && sample.written) || []);
    if (written.length === 0 || retries++ >= MOST_RETRIES) return samples;
    const tracked = (await listTree(repo, commit)).map(({ path }) => path);
    // Tracked source files never count as output: a run that may rewrite a test could make that test pass.
    if (written.some((path) => isSourceFile(path) && tracked.includes(path))) return samples;
    const patterns = written.map((path) => patternFor(path, tracked, settings.subfolder));
    settings.output_paths = [...new Set([...settings.output_paths, ...patterns])];
    return run(job, signal);
  };
  return { distributed: runner.distributed, width: () => runner.width(), close: () => runner.close(), run };
}

/** The path's topmost folder with no tracked files. Digits in its name become `*`, unless a tracked file matches. */
function patternFor(path: string, tracked: readonly string[], subfolder: string): string {
  const parts = path.split('/');
  const prefixes = parts.map((_, at) => parts.slice(0, at + 1).join('/'));
  const top = prefixes.find((prefix) => !tracked.some((file) => file.startsWith(`${prefix}/`))) ?? path;
  const exact = fromSubfolder(subfolder, top);
  const wildcard = exact.replace(/(?<=^|\/)[^/]*[a-z][^/]*$/i, (name) => name.replace(/\d+/g, '*'));
  return tracked.some(pathMatcher([wildcard], subfolder)) ? exact : wildcard;
}
