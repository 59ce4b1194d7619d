import { type Baseline, takeBaseline } from '../../measure/baseline.js';
import { type Check, examine, explainFailedRun } from '../../measure/doctor.js';
import { impliedDirection } from '../../measure/formats/read-score.js';
import type { Referee } from '../../measure/verdict.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { refereeFor } from '../measuring.js';
import type { Topic } from '../state/topic.js';
import { type Draft, NO_DIRECTION } from './draft.js';

type Parts = Omit<Referee, 'bench' | 'rules'>;

/** Takes the baseline and tests the benchmark. Pins in the draft what that shows: the format, and `python_path`. */
export async function tryBenchmark(
  topic: Topic,
  draft: Draft,
  parts: Parts,
): Promise<{ baseline: Baseline; checks: Check[] }> {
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
    const sealedByPawl =
      failed.some(({ name }) => name === 'checkout') &&
      settings.editable_files.length === 0 &&
      !('sealed_files' in draft.chosen);
    const hint = sealedByPawl
      ? ['If instead the program to improve is a file that the command names, it was sealed: add --scope FILE.']
      : [];
    throw new PawlError([...failed.map(({ message }) => message), ...hint].join('\n'));
  }
  if (pythonPath.join() === settings.python_path.join()) return { baseline, checks };
  settings.python_path = pythonPath;
  return { baseline: await measure(topic, refereeFor(settings, parts), start.commit), checks };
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
