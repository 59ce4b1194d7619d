import { type RefUpdate, updateRefs } from '../../git/refs.js';
import { messageOrRethrow } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { clearIdeas } from '../config/ideas.js';
import { writeIterationState } from '../omc/iteration-state.js';
import { mergeReportOf } from '../omc/merge-report.js';
import { checkedOutByUser, refuseIfHeld, restoreBranch } from '../run/branch.js';
import { reportRestored } from '../run/close-session.js';
import type { Session } from '../run/session.js';
import { type Checkpoint, dropCheckpoint, type RoundDecision } from '../state/checkpoint.js';
import { releaseUpdates } from '../state/held-commits.js';
import { archivePlans } from '../state/plans.js';
import { keptIn } from '../state/records.js';
import { FORMAT_VERSION, roundFile, savedRefUpdate } from '../state/topic.js';

/**
 * Carries out a decision: refs first, then files, and last the history record, which marks the round as finished. Every
 * step is safe to repeat, so if pawl is killed here, the next run finishes the work.
 */
export async function publish(
  session: Session,
  checkpoint: Checkpoint,
  decision: RoundDecision,
  { moveBranch }: { moveBranch: boolean },
): Promise<void> {
  const { topic, store } = session;
  const { record, samples } = decision;
  const round = record.iteration;
  await moveRefs(session, checkpoint, decision, moveBranch);
  reportRestored(session, store.restore('recent'));
  writeJson(roundFile(topic.paths.samples_dir, round), { format_version: FORMAT_VERSION, iteration: round, samples });
  const mergeReport = mergeReportOf(topic, record, checkpoint.branches, store.topicStatus.goal_slug);
  writeJson(roundFile(topic.paths.merge_reports_dir, round), mergeReport);
  archivePlans(topic, `round_${round}`);
  await clearIdeasIfReadable(session, decision.ideas_done);
  writeIterationState(topic, checkpoint, 'stop_check');
  store.saveRound(record);
  session.tracking.addRounds([record]);
  dropCheckpoint(topic);
  session.emit({ type: 'round_finished', round, record, summary: session.saveStatus('running') });
}

async function moveRefs(
  session: Session,
  { branches }: Checkpoint,
  { from, to, record }: RoundDecision,
  moveBranch: boolean,
): Promise<void> {
  const { topic, branch } = session;
  const checkedOut = await checkedOutByUser(topic, session.config.settings, [branch, ...branches]);
  const otherTries = [...keptIn(record), ...record.losers].flatMap(({ other_tries = [] }) => other_tries);
  const updates: RefUpdate[] = [
    ...record.losers.flatMap(({ tag, commit }) => (tag && commit ? [{ ref: `refs/tags/${tag}`, to: commit }] : [])),
    ...branches.filter((name) => !checkedOut.has(name)).map((name) => ({ ref: `refs/heads/${name}`, to: null })),
    ...[...new Set(otherTries)].map((commit) => savedRefUpdate(topic, commit)),
    ...(await releaseUpdates(topic, 'round')),
  ];
  if (moveBranch) await restoreBranch(session, from);
  session.agentsRanSinceBranchCheck = false;
  if (moveBranch && to !== from) {
    refuseIfHeld(checkedOut, branch);
    updates.push({ ref: `refs/heads/${branch}`, to, from });
  }
  await updateRefs(topic.repo, updates, `round ${record.iteration}`);
}

/** An invalid `idea.md`, which the user may have just saved, must not block the round. */
async function clearIdeasIfReadable(session: Session, ideas: readonly string[]): Promise<void> {
  try {
    await clearIdeas(session.topic, ideas);
  } catch (error) {
    session.warn(`The ideas that were tried could not be cleared: ${messageOrRethrow(error)}`);
  }
}
