// `pawl finish --linear`: makes a branch of plain commits on today's `target_branch`, and checks it.
import { treeOf } from '../../git/commits.js';
import { isByPawl } from '../../git/log.js';
import { withoutCommits } from '../../git/replay.js';
import { type Committer, commitAsUser, readCommitter, signedOff } from '../../git/user-commits.js';
import { PawlError } from '../../system/errors.js';
import { indent } from '../../system/text.js';
import { addsBenchmark, remoteWarnings } from '../branch/base.js';
import { editsOf } from '../branch/change.js';
import { originalOf, type Position } from '../branch/position.js';
import type { OpenBranch } from '../run/between-runs.js';
import { type AblatedChange, type AblationContext, prune } from './ablation.js';
import { type KeptChange, keptChange } from './changes.js';
import { checkTree, type FinalTree, type Original, prepareOriginal, weighChanges } from './check-tree.js';
import { commitMessage } from './commit-message.js';
import type { OutputReference } from './final-correctness.js';
import type { CheckedBranch } from './last-check.js';
import { moveLinearBranch, replaceableTip } from './linear-branch.js';
import { passingSeries } from './linear-faults.js';
import { describeLeftOut, Replayer, type Series } from './linear-series.js';

export interface LinearOptions {
  prune?: boolean | undefined;
  signoff?: boolean | undefined;
}

interface Linear {
  open: OpenBranch;
  position: Position;
  replayer: Replayer;
}

interface CheckedSeries {
  series: Series;
  outcome: FinalTree;
  changes: AblatedChange[];
  ablation: AblationContext;
}

export async function checkLinearBranch(
  open: OpenBranch,
  position: Position,
  options: LinearOptions,
): Promise<CheckedBranch> {
  const { topic, emit } = open;
  const { target } = position;
  if (!target)
    throw new PawlError(
      '--linear builds on target_branch, which names no branch. Set it with `pawl init --set target_branch=NAME`.',
    );
  const branch = `${open.branch}-linear`;
  await replaceableTip(open, branch);
  const committer = await workingCommitter(open);
  const linear = { open, position, replayer: await Replayer.open(topic, position, target) };
  const whole = await linear.replayer.replay();
  await requireChanges(linear, whole);
  for (const message of await remoteWarnings(topic.repo, position)) emit({ type: 'warning', message });

  emit({ type: 'notice', message: `Measuring ${branch} against ${target.name}.` });
  const original = await originalOnTarget(linear, whole);
  let checked = await checkSeries(linear, original);
  if (options.prune && (await leaveOutIdle(linear, checked))) checked = await checkSeries(linear, original);

  const made = await commitSeries(open, checked, committer, options);
  const final = (draft: string): string => made.get(draft) ?? draft;
  const { series, outcome, changes } = checked;
  const commit = final(series.tip);
  await moveLinearBranch(open, branch, commit);
  const others = series.drafts.filter(({ source }) => !source.change);
  return {
    ...outcome,
    branch,
    commit,
    base: target.commit,
    base_rewritten: false,
    original: original.commit,
    changes: changes.map((change) => ({ ...change, commit: final(change.commit), commits: change.commits.map(final) })),
    pruned: null,
    linear: {
      branch,
      commit,
      target: target.name,
      source: { branch: open.branch, commit: open.tip },
      signed: committer.signs,
      other_commits: others.map((draft) => ({ commit: final(draft.commit), subject: draft.source.subject })),
      left_out: series.leftOut,
    },
  };
}

/** A key that cannot sign should show now, and not after hours of measuring. */
async function workingCommitter({ topic: { repo }, tip, context }: OpenBranch): Promise<Committer> {
  const committer = await readCommitter(repo);
  const trial = { tree: await treeOf(repo, tip), parent: tip, message: 'A trial of the signing key' };
  if (committer.signs) await commitAsUser(repo, committer, trial, context.signal);
  return committer;
}

async function originalOnTarget({ open, position, replayer }: Linear, series: Series): Promise<Original> {
  const start = { fork: replayer.target.commit, tip: series.tip, commits: position.commits };
  const commit = await originalOf(open.topic.repo, open.settings, start, open.store.baseline);
  const own = await replayer.replay(({ change }) => !change);
  const instead = { commit: own.tip, meaning: `${replayer.target.name} with your own commits` };
  return prepareOriginal(open, commit, own.drafts.length > 0 ? instead : undefined);
}

async function checkSeries(linear: Linear, original: Original): Promise<CheckedSeries> {
  const { open, replayer } = linear;
  const series = await passingSeries(open, replayer, original.commit);
  const kept = await requireChanges(linear, series);
  const outcome = await checkTree(open, original, outputReference(linear, series, original), series.tip, kept);
  return { series, outcome, ...(await weighChanges(open, original, series.tip, outcome, kept)) };
}

/** The kept changes in a series. One that the user has squashed is inside a commit of theirs. Throws if there is none. */
async function requireChanges(
  { open, position, replayer }: Linear,
  { drafts, tip, leftOut }: Series,
): Promise<KeptChange[]> {
  const { repo } = open.topic;
  const kept: KeptChange[] = [];
  for (const change of position.changes) {
    const draft = drafts.find(({ source }) => source.change === change);
    const isSquashed =
      change.place === 'branch' && change.commits.length === 0 && drafts.some(({ source }) => !source.change);
    if (draft) kept.push(keptChange(change, [draft.commit]));
    else if (isSquashed && (await withoutCommits(repo, tip, editsOf(change))) !== (await treeOf(repo, tip)))
      kept.push(keptChange(change));
  }
  if (kept.length > 0) return kept;
  const { name } = replayer.target;
  const lines = [
    `No kept change is left to put on ${name}, so no branch was made.`,
    indent(describeLeftOut(leftOut)),
    leftOut.some(({ reason }) => reason === 'conflict') &&
      `Rebase ${open.branch} onto ${name}, resolve the conflicts, and run the command again.`,
  ];
  throw new PawlError(lines.filter(Boolean).join('\n'));
}

/** The user's newest commit, if kept changes follow it and none is inside it. Each change was compared with its parent. */
function outputReference({ position }: Linear, { drafts, tip }: Series, original: Original): OutputReference {
  const users = drafts.findLast(({ source }) => !source.change && !addsBenchmark(source))?.commit;
  const hasSquash = position.changes.some(({ place, commits }) => place === 'branch' && commits.length === 0);
  if (users && users !== tip && !hasSquash) return { commit: users, isConclusive: true };
  return { commit: original.commit, isConclusive: !users };
}

/** Returns whether any change was left out. */
async function leaveOutIdle({ replayer }: Linear, { series, ablation, changes }: CheckedSeries): Promise<boolean> {
  const { removed } = await prune(ablation, changes);
  const idle = series.drafts.filter(({ commit }) => removed.includes(commit));
  for (const { source } of idle) replayer.leaveOut(source, 'idle', 'It no longer pays.');
  return idle.length > 0;
}

/** Makes the user's commit for each draft. Returns their ids, by those of the drafts. */
async function commitSeries(
  { topic: { repo }, settings, context }: OpenBranch,
  { series, outcome, changes }: CheckedSeries,
  committer: Committer,
  { signoff }: LinearOptions,
): Promise<Map<string, string>> {
  const made = new Map<string, string>();
  for (const { source, parent, commit } of series.drafts) {
    const weighed = changes.find((change) => change.commit === commit);
    const text = source.change && weighed ? commitMessage(source.change, weighed, outcome, settings) : source.message;
    const fields = {
      tree: await treeOf(repo, commit),
      parent: made.get(parent) ?? parent,
      message: signoff ? await signedOff(repo, committer, text) : text,
      author: source.change || isByPawl(source) ? undefined : source.author,
    };
    made.set(commit, await commitAsUser(repo, committer, fields, context.signal));
  }
  return made;
}
