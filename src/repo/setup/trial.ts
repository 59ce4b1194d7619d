import { type Baseline, takeBaseline } from '../../measure/baseline.js';
import { baselineChecks, type Check, examine, explainFailedRun } from '../../measure/doctor.js';
import { impliedDirection } from '../../measure/formats/read-score.js';
import { namePaths } from '../../measure/seals.js';
import type { Referee } from '../../measure/verdict.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { refereeFor } from '../measuring.js';
import type { Topic } from '../state/topic.js';
import { type Draft, NO_DIRECTION } from './draft.js';
import { learningOutput } from './own-output.js';

type Parts = Omit<Referee, 'bench' | 'rules'>;

interface Trial {
  baseline: Baseline;
  checks: Check[];
}

/** Takes the baseline and tests the benchmark. Pins in the draft what that shows: the format, `python_path` and `output_paths`. */
export async function tryBenchmark(topic: Topic, draft: Draft, parts: Parts): Promise<Trial> {
  const { settings, start, chosen, notes } = draft;
  // Seals that the user chose mean what they say.
  if ('sealed_files' in chosen || 'output_paths' in chosen) return measureAndCheck(topic, draft, parts);
  const runner = learningOutput(parts.runner, topic.repo, start.commit, settings);
  const trial = await measureAndCheck(topic, draft, { ...parts, runner });
  if (settings.output_paths.length > 0) {
    notes.push(
      `Your commands write to sealed paths: ${namePaths(settings.output_paths)}. Runs may, and no change to them is committed (output_paths).`,
    );
  }
  return trial;
}

async function measureAndCheck(topic: Topic, draft: Draft, parts: Parts): Promise<Trial> {
  const { settings, start } = draft;
  if (draft.directionOpen) await settleDirection(topic, draft, parts);
  const baseline = await measure(topic, refereeFor(settings, parts), start.commit);
  settings.benchmark_format = baseline.format;
  if (!settings.check_benchmark) return { baseline, checks: [] };

  const referee = refereeFor(settings, parts);
  const { checks, pythonPath } = await examine({
    repo: topic.repo,
    referee,
    commit: start.commit,
    editable: settings.editable_files,
    baseline,
  });
  const failed = checks.filter(({ status }) => status === 'failed');
  if (failed.length > 0) {
    const sealedByPawl = settings.editable_files.length === 0 && !('sealed_files' in draft.chosen);
    const hint = '\nIf instead the program to improve is a file that a command names, it was sealed: add --scope FILE.';
    const faults = failed.map(({ name, message }) => message + (sealedByPawl && name === 'checkout' ? hint : ''));
    throw new PawlError(faults.join('\n\n'));
  }
  if (pythonPath.join() === settings.python_path.join()) return { baseline, checks };
  settings.python_path = pythonPath;
  const retaken = await measure(topic, refereeFor(settings, parts), start.commit);
  const fresh = baselineChecks(referee, retaken);
  return { baseline: retaken, checks: checks.map((check) => fresh.find(({ name }) => name === check.name) ?? check) };
}

async function measure({ repo }: Topic, referee: Referee, commit: string): Promise<Baseline> {
  const taken = await takeBaseline(referee, commit);
  if ('failed' in taken) throw new PawlError(await explainFailedRun(repo, referee, taken.failed));
  return taken;
}

/** One run shows the format, so that a missing --direction costs no whole baseline. */
async function settleDirection({ repo }: Topic, { settings, start }: Draft, parts: Parts): Promise<void> {
  const referee = refereeFor(settings, parts);
  const [sample] = await parts.runner.run(
    { bench: referee.bench, runs: [{ commit: start.commit, command: 'benchmark', seed: parts.seed }] },
    parts.signal,
  );
  if (sample && !sample.ok) throw new PawlError(await explainFailedRun(repo, referee, sample));
  const implied = sample?.format && impliedDirection(sample.format);
  if (!implied) throw new UsageError(`pawl init also needs:\n  ${NO_DIRECTION}`);
  settings.benchmark_direction = implied;
}
