// The start of a run: makes the state agree with the repository, whatever has happened since the last run.
import { isAncestor, resolveCommit } from '../git/commits.js';
import { type ListedCheckout, listCheckouts, readRefs, updateRefs } from '../git/refs.js';
import { PawlError } from '../system/errors.js';
import { writableSharedWarning } from './config/protection.js';
import { removeOmcWorktrees } from './omc/other-loops.js';
import { publish } from './round/publish.js';
import { abandonRound } from './round/unsaved-edits.js';
import { branchTip, checkedOutByUser, isOwnCheckout, restoreBranch } from './run/branch.js';
import { requireKnobs } from './run/knob-finder.js';
import { changesSeals, measureTip } from './run/remeasure.js';
import type { Session } from './run/session.js';
import { type Checkpoint, checkpointForRound, saveCheckpoint } from './state/checkpoint.js';

/** Returns the round to resume, if one was interrupted. */
export async function resumeTopic(session: Session): Promise<Checkpoint | undefined> {
  const { topic, store } = session;
  const checkouts = await listCheckouts(topic.repo);
  for (const ref of await removeOmcWorktrees(topic.repo, checkouts)) {
    session.emit({ type: 'notice', message: `Removed a worktree that OMC left. Its contents are kept as ${ref}.` });
  }

  const tip = (await branchTip(session)) ?? (await recreateBranch(session));
  const undecided = await finishDecidedRound(session, checkpointForRound(topic, store.rounds + 1), tip);
  if (undecided && session.marker.afterKill) await undoAgentsMove(session, undecided, checkouts);
  const currentTip = (await branchTip(session)) ?? tip;
  const interrupted = undecided && (await ifResumable(session, undecided, currentTip));
  const unprotected = await writableSharedWarning(topic, session.config.settings);
  if (unprotected) session.warn(unprotected);
  await measureTip(session, currentTip);
  if (!session.agentFor)
    requireKnobs(await session.knobs.at(session.measured.incumbent.commit, session.config.settings));
  session.tracking.addRounds(store.history);
  return interrupted;
}

async function recreateBranch({ topic, store, branch, config, emit }: Session): Promise<string> {
  const start =
    store.latest?.standing.commit ?? (store.rounds === 0 ? (config.settings.target_branch ?? 'HEAD') : undefined);
  const commit = start && (await resolveCommit(topic.repo, start));
  if (!commit) {
    throw new PawlError(
      `The branch ${branch} does not exist. Create it where the work should go on (\`git branch ${branch} COMMIT\`), then run again.`,
    );
  }
  await updateRefs(topic.repo, [{ ref: `refs/heads/${branch}`, to: commit, from: null }], 'create the branch');
  emit({ type: 'notice', message: `${branch} did not exist, and has been created at ${commit.slice(0, 8)}.` });
  return commit;
}

/** Publishes a round that was decided but not recorded, exactly once, unless the branch has diverged since. */
async function finishDecidedRound(
  session: Session,
  checkpoint: Checkpoint | undefined,
  tip: string,
): Promise<Checkpoint | undefined> {
  const decision = checkpoint?.decision;
  if (!checkpoint || !decision) return checkpoint;
  const moved = await isAncestor(session.topic.repo, decision.to, tip);
  // No ref points to these commits yet, so `git gc` may have removed them.
  const commits = new Set([decision.to, ...decision.record.losers.flatMap(({ commit }) => commit ?? [])]);
  const allExist = (await readRefs(session.topic.repo, [...commits])).size === commits.size;
  if (allExist && (moved || tip === decision.from)) {
    await publish(session, checkpoint, decision, { moveBranch: !moved });
    return undefined;
  }
  checkpoint.decision = undefined;
  saveCheckpoint(session.topic, checkpoint);
  return checkpoint;
}

/** Abandons the round if the user has dropped its base commit, because merging an attempt would bring that back. */
async function ifResumable(session: Session, checkpoint: Checkpoint, tip: string): Promise<Checkpoint | undefined> {
  const { topic, config, branch } = session;
  const { base, branches, iteration, tuned } = checkpoint;
  if (base === tip || (await isAncestor(topic.repo, base, tip))) {
    if (tuned && 'commit' in tuned && !(await resolveCommit(topic.repo, tuned.commit))) checkpoint.tuned = undefined;
    return checkpoint;
  }
  const checkedOut = await checkedOutByUser(topic, config.settings, branches);
  const deletable = branches.filter((name) => !checkedOut.has(name));
  const refs = await abandonRound(session, checkpoint, deletable);
  const kept = refs.length > 0 ? ` Its attempts are kept as ${refs.join(', ')}.` : '';
  session.warn(
    `${branch} no longer holds the commit that round ${iteration} began from, so that round starts anew.${kept}`,
  );
  return undefined;
}

/**
 * A killed run could not restore the branch, so either an agent or the user may have moved it. The move counts as an
 * agent's, and is undone, if the new tip is in an agent's worktree or branch, or changes a sealed file.
 */
async function undoAgentsMove(
  session: Session,
  checkpoint: Checkpoint,
  checkouts: readonly ListedCheckout[],
): Promise<void> {
  const { topic, config } = session;
  const [expected, tip] = [session.store.latest?.standing.commit, await branchTip(session)];
  if (!expected || !tip || tip === expected) return;
  const refs = checkpoint.branches.map((name) => `refs/heads/${name}`);
  const branches = await readRefs(topic.repo, refs);
  const heads = checkouts.flatMap(
    (checkout) => (isOwnCheckout(topic, config.settings, checkout) && checkout.head) || [],
  );
  const holdsTip = await Promise.all([...branches.values(), ...heads].map((head) => isAncestor(topic.repo, tip, head)));
  if (holdsTip.includes(true) || (await changesSeals(topic, config.settings, expected, tip)))
    await restoreBranch(session, expected);
}
