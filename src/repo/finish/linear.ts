// `pawl finish --linear`: makes a branch of plain commits on today's `target_branch`, and checks it.
import { treeOf } from '../../git/commits.js';
import { isByPawl } from '../../git/log.js';
import { withoutCommits } from '../../git/replay.js';
import { type Committer, commitAsUser, readCommitter, signedOff } from '../../git/user-commits.js';
import { OutputChecks } from '../../measure/outputs/output-checks.js';
import { NoScoreError } from '../../measure/verdict/compare.js';
import { runJob, shuffledRuns } from '../../measure/verdict/pairs.js';
import { runGuard } from '../../measure/verdict/regression-checks.js';
import { describeFailure } from '../../measure/verdict/rejections.js';
import { maskSecrets } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { indent, oneLine } from '../../system/text.js';
import { editsOf } from '../branch/contents.js';
import { originalOf, type Position } from '../branch/position.js';
import type { OpenBranch } from '../run/between-runs.js';
import { holdCommit } from '../state/held-commits.js';
import { type AblatedChange, prune } from './ablation.js';
import { type KeptChange, keptChange } from './changes.js';
import { checkTree, type FinalTree, type Original, prepareOriginal, weighChanges } from './check-tree.js';
import { commitMessage } from './commit-message.js';
import type { OutputReference } from './final-correctness.js';
import { type CheckedBranch, hasWrongOutput } from './last-check.js';
import { moveLinearBranch, replaceableTip } from './linear-branch.js';
import {
  describeLeftOut,
  type LeftOut,
  leftOut,
  notReplayed,
  replaySteps,
  type Series,
  type Step,
  stepsOf,
} from './linear-series.js';

export interface LinearOptions {
  prune?: boolean | undefined;
  signoff?: boolean | undefined;
}

interface Linear {
  open: OpenBranch;
  position: Position;
  target: { name: string; commit: string };
  steps: Step[];
  /** The steps that a check has ruled out. */
  excluded: Map<Step, LeftOut>;
}

export async function checkLinearBranch(
  open: OpenBranch,
  position: Position,
  options: LinearOptions,
): Promise<CheckedBranch> {
  const { topic, store, settings, context, emit, tip } = open;
  const { target } = position;
  if (!target)
    throw new PawlError(
      '--linear builds on target_branch, which names no branch. Set it with `pawl init --set target_branch=NAME`.',
    );
  const branch = `${open.branch}-linear`;
  await replaceableTip(open, branch);
  const committer = await readCommitter(topic.repo);
  // A key that cannot sign should show now, and not after hours of measuring.
  const trial = { tree: await treeOf(topic.repo, tip), parent: tip, message: 'A trial of the signing key' };
  if (committer.signs) await commitAsUser(topic.repo, committer, trial, context.signal);

  const linear: Linear = { open, position, target, steps: stepsOf(position), excluded: new Map() };
  const first = await replayChanges(linear);
  const unreplayed = await notReplayed(topic.repo, position, target, first);
  emit({ type: 'notice', message: `Measuring ${branch} against ${target.name}.` });
  const start = { fork: target.commit, tip: first.tip, commits: position.commits };
  const original = await prepareOriginal(
    open,
    await originalOf(topic.repo, settings, start, store.baseline),
    first.tip,
  );
  let checked = await checkSeries(linear, original, first);
  const { ablation, changes } = await weighChanges(open, original, checked.series.tip, checked.outcome, checked.kept);
  const { removed } = options.prune ? await prune(ablation, changes) : { removed: [] as string[] };
  const idle = checked.series.drafts.filter(({ commit }) => removed.includes(commit));
  for (const { step } of idle) linear.excluded.set(step, leftOut(step, 'idle', 'It no longer pays.'));
  const whole = checked;
  if (idle.length > 0) checked = await checkSeries(linear, original, await replayChanges(linear));
  const weighed =
    checked === whole
      ? changes
      : (await weighChanges(open, original, checked.series.tip, checked.outcome, checked.kept)).changes;

  const made = await commitSeries(linear, checked, weighed, committer, options);
  const commit = made.get(checked.series.tip) ?? target.commit;
  await moveLinearBranch(open, branch, commit);
  const final = (id: string): string => made.get(id) ?? id;
  return {
    ...checked.outcome,
    ...{ branch, commit, base: target.commit, original: original.commit, base_rewritten: false, pruned: null },
    changes: weighed.map((change) => ({ ...change, commit: final(change.commit), commits: change.commits.map(final) })),
    linear: {
      ...{ branch, commit, target: target.name, source: { branch: open.branch, commit: tip }, signed: committer.signs },
      other_commits: checked.series.drafts.flatMap(({ step, commit }) =>
        step.change ? [] : { commit: final(commit), subject: step.source.subject },
      ),
      left_out: [...unreplayed, ...checked.series.leftOut, ...linear.excluded.values()],
    },
  };
}

/** The series without the excluded steps, and without the kept changes that `isWanted` turns down. */
async function replay(linear: Linear, isWanted: (step: Step) => boolean = () => true): Promise<Series> {
  const { open, target, steps, excluded } = linear;
  const wanted = steps.filter((step) => !excluded.has(step) && (!step.change || isWanted(step)));
  const series = await replaySteps(open.topic.repo, target, wanted);
  await holdCommit(open.topic, 'finish', series.tip);
  return series;
}

/** As `replay`. Throws if nothing is left to commit. */
async function replayChanges(linear: Linear): Promise<Series> {
  const series = await replay(linear);
  if ((await keptIn(linear, series)).length > 0) return series;
  const all = [...series.leftOut, ...linear.excluded.values()];
  const reasons = all.length > 0 ? `\n${indent(describeLeftOut(all))}` : '';
  const remedy = all.some(({ reason }) => reason === 'conflict')
    ? `\nRebase ${linear.open.branch} onto ${linear.target.name}, resolve the conflicts, and run the command again.`
    : '';
  throw new PawlError(
    `No kept change is left to put on ${linear.target.name}, so no branch was made.${reasons}${remedy}`,
  );
}

/** The kept changes in a series. One that the user has squashed is inside a commit of theirs. */
async function keptIn({ open, position }: Linear, { drafts, tip }: Series): Promise<KeptChange[]> {
  const { repo } = open.topic;
  const kept: KeptChange[] = [];
  for (const change of position.changes.filter(({ place }) => place === 'branch')) {
    const draft = drafts.find(({ step }) => step.change === change);
    const isSquashed = change.commits.length === 0 && drafts.length > 0;
    if (draft) kept.push(keptChange(change, [draft.commit]));
    else if (isSquashed && (await withoutCommits(repo, tip, editsOf(change))) !== (await treeOf(repo, tip)))
      kept.push(keptChange(change));
  }
  return kept;
}

interface CheckedSeries {
  series: Series;
  kept: KeptChange[];
  outcome: FinalTree;
}

/** A change can apply cleanly and still be wrong on the new base. Then it is left out, and the rest is checked. */
async function checkSeries(linear: Linear, original: Original, series: Series): Promise<CheckedSeries> {
  const bare = await replay(linear, () => false);
  const hasUserCommits = bare.drafts.length === series.drafts.filter(({ step }) => !step.change).length;
  const reference = { commit: bare.tip, hasUserCommits };
  const check = async (one: Series): Promise<CheckedSeries> => {
    const kept = await keptIn(linear, one);
    return { series: one, kept, outcome: await checkTree(linear.open, original, reference, one.tip, kept) };
  };
  try {
    const checked = await check(series);
    if (!hasWrongOutput(checked.outcome)) return checked;
  } catch (error) {
    const isOwnFault = error instanceof NoScoreError && error.sample.commit === series.tip;
    if (!isOwnFault || error.sample.failure === 'infrastructure') throw error;
  }
  await excludeFailingChanges(linear, reference);
  return check(await replayChanges(linear));
}

/** Adds the kept changes one by one, and excludes each that makes a check fail. */
async function excludeFailingChanges(linear: Linear, reference: OutputReference): Promise<void> {
  const { open, target, steps, excluded } = linear;
  const { context, config, emit } = open;
  emit({ type: 'notice', message: `The changes fail a check on ${target.name}, so they are tried one by one.` });
  const outputs = new OutputChecks(context, { command: reference.commit, probes: reference.commit }, config.probes);
  const faultOf = async (commit: string): Promise<string | undefined> => {
    const failed =
      (await runGuard(context, commit, [])) ??
      (await runJob(context, shuffledRuns(context, 'benchmark', [commit], 'linear'))).find((run) => !run.ok);
    if (failed?.failure === 'infrastructure') throw new NoScoreError('B', failed);
    if (failed) return describeFailure(failed);
    return reference.hasUserCommits && commit !== reference.commit
      ? (await outputs.rejectionOf(commit))?.why
      : undefined;
  };
  const before = await faultOf(reference.commit);
  if (before)
    throw new PawlError(
      `${target.name} fails a check without any kept change, so no branch was made. Mend that first. ${before}`,
    );
  for (const [index, step] of steps.entries()) {
    if (!step.change || excluded.has(step)) continue;
    const series = await replay(linear, (other) => steps.indexOf(other) <= index);
    if (!series.drafts.some((draft) => draft.step === step)) continue;
    emit({ type: 'notice', message: `Trying: ${oneLine(step.change.hypothesis, 80)}` });
    const fault = await faultOf(series.tip);
    if (fault) excluded.set(step, leftOut(step, 'fails', maskSecrets(`It fails on ${target.name}. ${fault}`)));
  }
}

/** Makes the user's commit for each draft. Returns their ids, by those of the drafts. */
async function commitSeries(
  { open: { topic, settings, context }, target }: Linear,
  { series, outcome }: CheckedSeries,
  weighed: readonly AblatedChange[],
  committer: Committer,
  { signoff }: LinearOptions,
): Promise<Map<string, string>> {
  const { repo } = topic;
  const made = new Map<string, string>();
  let parent = target.commit;
  for (const {
    step: { source, change },
    commit,
  } of series.drafts) {
    const figures = weighed.find((one) => one.commit === commit);
    const text = change && figures ? commitMessage(change, figures, outcome, settings) : source.message;
    const message = signoff ? await signedOff(repo, committer, text) : text;
    const author = change || isByPawl(source) ? undefined : source.author;
    parent = await commitAsUser(
      repo,
      committer,
      { tree: await treeOf(repo, commit), parent, message, author },
      context.signal,
    );
    made.set(commit, parent);
  }
  return made;
}
