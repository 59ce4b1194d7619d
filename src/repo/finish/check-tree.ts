// What the final check of a branch needs: the original, the scale of the scores, and a way to check one tree.
import { git } from '../../git/git.js';
import { takeBaseline } from '../../measure/baseline/baseline.js';
import { isFrugal } from '../../measure/baseline/method.js';
import { explainFailedRun } from '../../measure/doctor/explain-failure.js';
import { levelOf } from '../../measure/verdict/pairs.js';
import { PawlError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { benchmarkHash } from '../measure-context.js';
import type { OpenBranch } from '../run/between-runs.js';
import { holdCommit } from '../state/held-commits.js';
import {
  type AblatedChange,
  type AblationContext,
  compareWithOriginal,
  type FinalComparison,
  measureContribution,
} from './ablation.js';
import type { KeptChange } from './changes.js';
import { checkCorrectness, type FinalCorrectness, type OutputReference } from './final-correctness.js';

/** A commit that the user may merge: whether its gain is real, and what is known of whether it is right. */
export interface FinalTree extends FinalComparison {
  correctness: FinalCorrectness;
}

/** The commit that gains are measured against, with the context and the scale to measure them in. */
export interface Original {
  commit: string;
  context: OpenBranch['context'];
  /** Its score, if that is a noisy time or rate. */
  level: number | undefined;
}

/**
 * Measures `commit` alone, unless the baseline was taken on it. Old code may be unable to run a benchmark that the user has
 * changed since. Then `instead` takes its place, with a warning that says what that commit means.
 */
export async function prepareOriginal(
  open: OpenBranch,
  commit: string,
  instead?: { commit: string; meaning: string },
): Promise<Original> {
  const { topic, store, settings, context, emit } = open;
  const { baseline, latest } = store;
  if (baseline?.commit === commit && baseline.benchmark === benchmarkHash(settings) && latest)
    return { commit, context, level: levelOf(context, latest.noise, baseline.baseline_score) };
  await holdCommit(topic, 'finish', commit);
  const taken = await takeBaseline(context, commit, (samples) => isFrugal(settings, samples));
  if (!('failed' in taken)) {
    const known = { ...context, method: taken.method };
    return { commit, context: known, level: levelOf(known, taken.noise, taken.scored.score) };
  }
  const cause = await explainFailedRun(topic.repo, context, taken.failed);
  if (!instead || instead.commit === commit || taken.failed.failure === 'infrastructure')
    throw new PawlError(`The original, which is the code without the branch's changes, has no score. ${cause}`);
  const message = `The original cannot run today's benchmark, so the gain is measured from ${instead.meaning}. ${cause}`;
  emit({ type: 'warning', message });
  return prepareOriginal(open, instead.commit);
}

/** Measures a commit against the original on fresh runs, and compares their outputs. `kept` are the changes in it. */
export async function checkTree(
  open: OpenBranch,
  original: Original,
  reference: OutputReference,
  commit: string,
  kept: readonly KeptChange[],
): Promise<FinalTree> {
  const outcome = await compareWithOriginal(original.context, original, commit);
  const tree = { original: original.commit, commit, kept, memory: outcome.memory };
  return { ...outcome, correctness: await checkCorrectness(open, reference, tree) };
}

/** Measures the tree without each change in turn. `whole` is its comparison with the original. */
export async function weighChanges(
  { topic, emit }: OpenBranch,
  original: Original,
  tip: string,
  whole: FinalComparison,
  kept: readonly KeptChange[],
): Promise<{ ablation: AblationContext; changes: AblatedChange[] }> {
  const date = new Date(1000 * Number(await git(topic.repo.top, ['log', '-1', '--format=%ct', tip, '--'])));
  const level = original.level === undefined ? undefined : whole.final_score;
  const ablation = { topic, context: original.context, tip, date, level };
  const changes: AblatedChange[] = [];
  for (const [index, change] of kept.entries()) {
    const message = `Measuring without change ${index + 1} of ${kept.length}: ${oneLine(change.hypothesis, 80)}`;
    emit({ type: 'notice', message });
    changes.push(await measureContribution(ablation, change, { ...whole, original: original.commit }));
  }
  return { ablation, changes };
}
