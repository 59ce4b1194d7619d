// During a run only pawl may move the improvement branch. Pawl never moves it while the user has it checked out.
import { realpathSync } from 'node:fs';
import { resolveCommit } from '../../git/commits.js';
import { pushCommit } from '../../git/push.js';
import { type ListedCheckout, listCheckouts, updateRefs } from '../../git/refs.js';
import { PawlError } from '../../system/errors.js';
import { ifPresent, isInside } from '../../system/files.js';
import { findBase } from '../branch/base.js';
import { pushTarget } from '../config/consent.js';
import type { Settings } from '../config/settings.js';
import { savedRefUpdate, type Topic } from '../state/topic.js';
import { topicPoolFolder } from '../worktrees.js';
import type { Session } from './session.js';

export function isOwnCheckout(topic: Topic, settings: Settings, { path }: ListedCheckout): boolean {
  const pool = topicPoolFolder(topic, settings);
  return isInside(ifPresent(() => realpathSync(pool)) ?? pool, path);
}

/** Maps each of these branches that the user has checked out to the path of that checkout. */
export async function checkedOutByUser(
  topic: Topic,
  settings: Settings,
  branches: readonly string[],
): Promise<Map<string, string>> {
  const theirs = (await listCheckouts(topic.repo)).filter((checkout) => !isOwnCheckout(topic, settings, checkout));
  return new Map(
    branches.flatMap((name) =>
      theirs.flatMap(({ branch, path }): [string, string][] => (branch === `refs/heads/${name}` ? [[name, path]] : [])),
    ),
  );
}

export async function refuseIfCheckedOut(topic: Topic, settings: Settings, branch: string): Promise<void> {
  refuseIfHeld(await checkedOutByUser(topic, settings, [branch]), branch);
}

export function refuseIfHeld(checkedOut: ReadonlyMap<string, string>, branch: string): void {
  const folder = checkedOut.get(branch);
  if (!folder) return;
  throw new PawlError(
    `${branch} is checked out in ${folder}, and pawl will not move it under you. Switch to another branch there, then run again.`,
  );
}

export function branchTip({ topic, branch }: Session): Promise<string | undefined> {
  return resolveCommit(topic.repo, `refs/heads/${branch}`);
}

/** Puts the branch back if something else moved it, keeping those commits under another ref. */
export async function restoreBranch(session: Session, expected: string): Promise<void> {
  const { topic, branch } = session;
  const tip = await branchTip(session);
  if (tip === expected) return;
  await refuseIfCheckedOut(topic, session.config.settings, branch);
  const saved = tip ? savedRefUpdate(topic, tip) : undefined;
  const updates = [{ ref: `refs/heads/${branch}`, to: expected, from: tip ?? null }, ...(saved ? [saved] : [])];
  await updateRefs(topic.repo, updates, 'put the branch back');
  session.warn(
    `${branch} was ${tip ? 'moved' : 'deleted'} while the loop ran, and has been put back.${saved ? ` Those commits are kept as ${saved.ref}; if they are yours, add them between runs.` : ''}`,
  );
}

/** A failed push only warns. */
export async function pushBranch(session: Session): Promise<void> {
  const { topic, branch, config, measured, signal } = session;
  const { commit } = measured.incumbent;
  const { lost } = await findBase(topic.repo, config.settings.target_branch, commit, measured.baseline);
  const fault =
    lost.length > 0
      ? 'it has commits that were taken out of target_branch.'
      : await pushCommit(topic.repo, pushTarget(config.settings), { commit, branch }, signal);
  if (fault) session.warn(`Could not push ${branch}: ${fault}`);
  else session.emit({ type: 'notice', message: `Pushed ${branch}.` });
}
