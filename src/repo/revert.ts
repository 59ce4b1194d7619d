// `pawl revert`: takes a kept change off the improvement branch, and corrects the record.
import { commitTree, resolveCommit, treeOf } from '../git/commits.js';
import { git } from '../git/git.js';
import { updateRefs } from '../git/refs.js';
import { withoutCommits } from '../git/replay.js';
import { fingerprintOf, readSharedFiles } from '../measure/sandbox/shared-paths.js';
import { NoScoreError } from '../measure/verdict/compare.js';
import { levelOf } from '../measure/verdict/pairs.js';
import { describeFailure } from '../measure/verdict/rejections.js';
import { maskSecrets } from '../system/environment.js';
import { PawlError, UsageError } from '../system/errors.js';
import { clip, oneLine } from '../system/text.js';
import { finishedRound, matchesAttemptName, shortName } from './attempt-details.js';
import { editsOf } from './branch/change.js';
import { type MeasuringOptions, type OpenBranch, withOpenBranch } from './run/between-runs.js';
import { refuseIfCheckedOut } from './run/branch.js';
import { locateBranch, recount } from './run/recount.js';
import { measureIfChanged } from './run/remeasure.js';
import { checkpointForRound } from './state/checkpoint.js';
import { holdCommit } from './state/held-commits.js';
import {
  type AttemptRecord,
  changesIn,
  keptIn,
  type Recount,
  type Revert,
  type RoundRecord,
  stillKept,
} from './state/records.js';
import type { Topic } from './state/topic.js';
import { writeTopicStatus } from './state/topic-status.js';
import { readSummary, type Summary } from './summary.js';

interface RevertOptions extends MeasuringOptions {
  round: number;
  entrant: string | undefined;
  because: string;
}

export interface RevertResult extends Summary {
  reverted: Revert & { round: number; plan_id: string; hypothesis: string };
}

const LONGEST_REASON = 2000;

/** The branch moves only once it has passed the guard and been measured without the change. */
export async function revertKeptChange(topic: Topic, options: RevertOptions): Promise<RevertResult> {
  const because = maskSecrets(options.because.trim());
  if (because === '' || because.length > LONGEST_REASON)
    throw new UsageError(`--because needs a reason of 1 to ${LONGEST_REASON} characters. Later agents read it.`);
  return withOpenBranch(topic, options, async (open) => {
    const { store, settings, branch, tip } = open;
    const record = finishedRound(store.history, options.round);
    const attempt = attemptToRevert(record, options.entrant);
    if (checkpointForRound(topic, store.rounds + 1)?.decision)
      throw new PawlError(
        `Round ${store.rounds + 1} was cut off while it was being recorded. Run \`pawl run${topic.flags} --rounds 1\` first.`,
      );
    await refuseIfCheckedOut(topic, settings, branch);
    const members = keptIn(record).filter(
      ({ merge_commit }) => attempt.together && merge_commit === attempt.merge_commit,
    );
    const hypothesis = attempt.together ? members.map((member) => member.hypothesis).join(' + ') : attempt.hypothesis;
    if (attempt.together)
      open.emit({
        type: 'notice',
        message: `${attempt.together.join(', ')} were merged as one change, so all go out.`,
      });
    const commit = await commitWithout(open, record, { ...attempt, hypothesis }, because);
    const shared = fingerprintOf(readSharedFiles(topic.repo, settings.subfolder, settings.shared_paths));
    await measureIfChanged(open, tip, shared);
    const counted = await recountAt(open, commit ?? tip);

    if (commit) await updateRefs(topic.repo, [{ ref: `refs/heads/${branch}`, to: commit, from: tip }], 'revert');
    attempt.reverted = { because, commit, ...counted };
    for (const member of members) member.reverted = attempt.reverted;
    store.updateRound(record);
    await measureIfChanged(
      { ...open, context: { ...open.context, onEvent: undefined }, emit: () => {} },
      commit ?? tip,
      shared,
      counted.total.after,
    ).finally(() => saveStatus(open));
    const { plan_id, reverted } = attempt;
    return { ...readSummary(topic), reverted: { round: record.iteration, plan_id, hypothesis, ...reverted } };
  });
}

function attemptToRevert(record: RoundRecord, entrant: string | undefined): AttemptRecord {
  const kept = keptIn(record);
  const names = (attempts: AttemptRecord[]): string => attempts.map(({ plan_id }) => shortName(plan_id)).join(', ');
  const named = entrant === undefined ? changesIn(record) : kept.filter((one) => matchesAttemptName(one, entrant));
  const [attempt, another] = named.filter(({ reverted }) => !reverted || reverted.by_hand);
  if (attempt && !another) return attempt;
  const round = `Round ${record.iteration}`;
  if (another) throw new UsageError(`${round} kept ${names(kept)}. Name the one to revert.`);
  if (named.length > 0) throw new UsageError(`${round}: ${names(named)} has been reverted already.`);
  throw new UsageError(
    kept.length > 0
      ? `${round} kept no change of "${entrant}". It kept ${names(kept)}.`
      : `${round} kept nothing, so there is nothing to revert.`,
  );
}

/** The commit that takes the change out; null if it is out already. */
async function commitWithout(
  open: OpenBranch,
  { iteration }: RoundRecord,
  { merge_commit, hypothesis, plan_id }: AttemptRecord,
  because: string,
): Promise<string | null> {
  const { topic, store, branch, tip } = open;
  const { repo } = topic;
  const { changes } = await locateBranch({ ...open, emit: () => {} }, tip);
  const change = changes.find(({ attempts: [first] }) => first && first.merge_commit === merge_commit);
  if (change?.place === 'gone' && change.commits.length === 0) return null;
  const edits = change ? editsOf(change) : [];
  const merge = edits[0] && (await resolveCommit(repo, edits[0]));
  if (!merge)
    throw new PawlError(`The merge of ${plan_id} is not in this repository. Take the change out of ${branch} by hand.`);
  const marker = `This reverts commit ${merge}`;
  const tree = await withoutCommits(repo, tip, edits);
  if (tree === (await treeOf(repo, tip))) return null;
  if (!tree) {
    if (await git(repo.top, ['rev-list', '-1', '-F', `--grep=${marker}`, tip, '--'])) return null;
    const later = store.history.filter(
      (record) => record.iteration >= iteration && stillKept([record]).some((one) => one.plan_id !== plan_id),
    );
    const first =
      later.length > 0
        ? `Revert later changes first (rounds ${clip(
            later
              .map((record) => record.iteration)
              .reverse()
              .join(', '),
            100,
          )}). Or run`
        : 'Run';
    throw new PawlError(
      `Later commits changed the same lines as ${plan_id}, so nothing was reverted. ${first} \`git revert -m 1 ${merge.slice(0, 12)}\` on ${branch}, resolve the conflict, and repeat this command to record it.`,
    );
  }
  const message = `Revert iteration ${iteration}: ${oneLine(hypothesis, 200)}\n\n${because}\n\n${marker}.`;
  const commit = await commitTree(repo, { tree, parents: [tip], message });
  await holdCommit(topic, 'finish', commit);
  return commit;
}

/** Compares a commit with the baseline on fresh runs, after the guard. */
async function recountAt(open: OpenBranch, commit: string): Promise<Recount> {
  const { baseline } = open.store;
  const original = baseline?.commit ?? baseline?.origin;
  if (!baseline || !original) throw new PawlError('The improvement branch has not been measured.');
  open.emit({ type: 'notice', message: 'Measuring the branch without that change.' });
  const context = { ...open.context, method: baseline.method };
  const level = baseline.tip && levelOf(context, baseline.tip.noise, baseline.baseline_score);
  try {
    return await recount({ ...open, context }, { commit: original, score: baseline.baseline_score, level }, commit);
  } catch (error) {
    if (!(error instanceof NoScoreError) || error.sample.commit !== commit) throw error;
    throw new PawlError(
      `Nothing was reverted, because the branch does not work without that change. Revert the later changes that need it first. ${describeFailure(error.sample)}`,
    );
  }
}

function saveStatus({ topic, store, settings }: OpenBranch): void {
  store.addUp(settings);
  if (store.topicStatus.status === 'target_reached')
    Object.assign(store.topicStatus, {
      status: 'paused',
      reason: 'A change was reverted after the target was reached.',
    });
  writeTopicStatus(topic, store.topicStatus);
  topic.backup.save(topic.paths.agent_settings_path);
}
