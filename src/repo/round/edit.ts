// Runs an editing role, and commits what it leaves. No try's edits are thrown away, however the try ends.
import { join } from 'node:path';
import type { CallResult } from '../../agents/calls/types.js';
import { changedEntries, commitTree, treeOf } from '../../git/commits.js';
import { beginMerge } from '../../git/pool/begin-merge.js';
import { changedFiles } from '../../git/pool/checkout.js';
import { TooLargeError } from '../../git/pool/snapshot.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { updateRefs } from '../../git/refs.js';
import { namePaths, withoutOutput } from '../../measure/seals/check-diff.js';
import { isDiskFull, requireFreeSpace } from '../../system/disk-space.js';
import { messageOrRethrow } from '../../system/errors.js';
import { removeTree } from '../../system/remove.js';
import { oneLine, printable } from '../../system/text.js';
import { conflictsNote, EDITS_KEPT } from '../prompts/follow-up.js';
import { holdCommit } from '../state/held-commits.js';
import { attemptLimits } from '../worktrees.js';
import { type Attempt, agentSlot, rejectionForCall } from './attempt.js';
import type { Call, Round } from './context.js';
import { isStarted } from './unsaved-edits.js';

/** Where one entrant edits. */
interface Editing {
  round: Round;
  attempt: Attempt;
  worktree: Worktree;
  branch: string;
}

type Rejection = NonNullable<Attempt['rejection']>;

/** The attempt is the whole difference from the round's base, whatever the agent says or commits. */
export async function edit<T>(
  round: Round,
  attempt: Attempt,
  call: Call<T>,
  onReply: (reply: T) => void,
): Promise<void> {
  const { checkpoint, session } = round;
  const { planId, position } = attempt;
  const branch = checkpoint.branches[position - 1] ?? '';
  const editing = { round, attempt, worktree: session.pool.slot(agentSlot(position)), branch };
  const answer = await askToEdit(editing, { ...call, attempt, step: 'editing' });
  if (answer.ok) onReply(answer.value);
  const failed = answer.ok ? undefined : rejectionForCall(call.role, answer);
  const mustCommit = !Object.hasOwn(checkpoint.commits, planId) && (answer.ok || hasEdits(editing));
  const uncommitted = mustCommit ? await commitEdits(editing, answer.ok) : undefined;
  const last = checkpoint.commits[planId];
  const earlier = checkpoint.earlier[planId] ?? [];
  // An author that replies and leaves nothing has withdrawn the edit.
  attempt.commit = last ?? (answer.ok && !uncommitted ? undefined : earlier.at(-1));
  const trees = await Promise.all(earlier.map((commit) => treeOf(session.topic.repo, commit)));
  const own = attempt.commit && (await treeOf(session.topic.repo, attempt.commit));
  attempt.otherTries = earlier.filter((_, at) => trees[at] !== own);
  const said = attempt.summary ? ` It said: ${oneLine(attempt.summary, 300)}` : '';
  const unchanged = { category: 'no_change' as const, why: `The ${call.role} changed nothing.${said}` };
  if (attempt.commit) attempt.cutOff = failed?.why;
  else attempt.rejection = failed ?? uncommitted ?? unchanged;
}

function isSaved({ round: { checkpoint }, attempt: { planId } }: Editing): boolean {
  return Object.hasOwn(checkpoint.commits, planId) || Object.hasOwn(checkpoint.salvaged, planId);
}

function isInPlace({ round, attempt, worktree, branch }: Editing): boolean {
  return isStarted(round.checkpoint, attempt.planId, worktree, branch);
}

function hasEdits(editing: Editing): boolean {
  return isSaved(editing) || isInPlace(editing);
}

/** A stored answer is useless without the edits that it describes. If they are gone, the call is made again. */
async function askToEdit<T>(editing: Editing, call: Call<T>): Promise<CallResult<T>> {
  const { round, attempt, worktree } = editing;
  const ask = (): Promise<CallResult<T>> => {
    if (!hasEdits(editing)) round.forget(call);
    return round.ask(call, { path: worktree.path, canEdit: true, prepare: () => prepareTry(editing) });
  };
  let answer = await ask();
  if (answer.ok && !hasEdits(editing)) {
    round.session.warn(
      `The worktree ${worktree.path} was deleted while in use, so ${attempt.planId} is carried out again.`,
    );
    answer = await ask();
  }
  if (!isSaved(editing) && isInPlace(editing) && isDiskFull(worktree.path)) {
    // The full disk may have kept the agent from writing, so the next run repeats the call.
    if (!answer.ok || (await changedFiles(worktree.checkout)).length === 0) round.forget(call);
    requireFreeSpace([worktree.path]);
  }
  return answer;
}

/** Makes the worktree ready for a try, with all that an earlier try left. Returns what the agent must know of that. */
async function prepareTry(editing: Editing): Promise<string> {
  const { round, attempt, worktree, branch } = editing;
  const { checkpoint } = round;
  const { planId } = attempt;
  const hasWork = await saveEarlierTry(editing);
  const staysInPlace = hasWork && isInPlace(editing);
  if (hasEdits(editing)) {
    delete checkpoint.commits[planId];
    delete checkpoint.salvaged[planId];
    if (!staysInPlace) delete checkpoint.started?.[planId];
    round.save();
  }
  if (staysInPlace) {
    // The try may have been ended inside a git command.
    removeTree(join(worktree.path, '.git', 'index.lock'));
    await round.pawlFolder.writeIfMissing(worktree);
    return EDITS_KEPT;
  }
  await round.reset(worktree, checkpoint.base, branch);
  const earlier = checkpoint.earlier[planId]?.at(-1);
  const start = earlier ?? attempt.parent?.attempt.commit;
  const conflicts = start ? await beginMerge(round.session.topic.repo, worktree.path, checkpoint.base, start) : [];
  if (checkpoint.started) {
    checkpoint.started[planId] = start && !earlier ? await worktree.snapshot() : await baseTree(round);
    round.save();
  }
  return earlier ? EDITS_KEPT : conflictsNote(conflicts, round.settings.subfolder);
}

/** Commits what the last try left, so that it is measured even if the next try breaks it. Returns whether it left anything. */
async function saveEarlierTry(editing: Editing): Promise<boolean> {
  const { round, attempt } = editing;
  const { checkpoint, session } = round;
  const committed = checkpoint.commits[attempt.planId];
  if (!hasEdits(editing) || committed === null) return false;
  const tree = committed ? await treeOf(session.topic.repo, committed) : await editedTree(editing);
  if (typeof tree !== 'string') return true;
  if (await isUntouched(editing, tree)) return false;
  const commit = await commitOf(editing, tree);
  await holdCommit(session.topic, 'round', commit);
  const others = (checkpoint.earlier[attempt.planId] ?? []).filter((other) => other !== commit);
  // A long rate limit can mean many tries. The first and the latest are the likeliest to work.
  checkpoint.earlier[attempt.planId] = [...new Set([...others.slice(0, 1), ...others.slice(-1), commit])];
  return true;
}

/** Returns why the edits cannot be committed, if they cannot. */
async function commitEdits(editing: Editing, answered: boolean): Promise<Rejection | undefined> {
  const { round, attempt, branch } = editing;
  const tree = await editedTree(editing);
  if (typeof tree !== 'string') return tree;
  const isEmpty = answered ? tree === (await baseTree(round)) : await isUntouched(editing, tree);
  const commit = isEmpty ? null : await commitOf(editing, tree);
  if (commit)
    await updateRefs(round.session.topic.repo, [{ ref: `refs/heads/${branch}`, to: commit }], 'commit an attempt');
  round.checkpoint.commits[attempt.planId] = commit;
  round.save();
  return undefined;
}

async function editedTree({ round, attempt, worktree }: Editing): Promise<string | Rejection> {
  const { checkpoint, session, settings } = round;
  try {
    const edited = checkpoint.salvaged[attempt.planId] ?? (await worktree.snapshot(attemptLimits(settings)));
    return await withoutOutput(session.topic.repo, checkpoint.base, edited, settings);
  } catch (error) {
    if (error instanceof TooLargeError) {
      const setting = error.limit === 'maxBytes' ? 'max_attempt_mb' : 'max_attempt_files';
      const why = `${error.message} That is over the limit of ${settings[setting]} (${setting}).`;
      return { category: 'too_large', why };
    }
    // A machine failure ends the run, and the edits stay for the next run. Other failures reject only this attempt.
    return { category: 'infrastructure', why: `Its edits could not be committed: ${messageOrRethrow(error)}` };
  }
}

function baseTree({ session, checkpoint }: Round): Promise<string> {
  return treeOf(session.topic.repo, checkpoint.base);
}

/** Whether the tree holds no work of this attempt's own. */
async function isUntouched({ round, attempt }: Editing, tree: string): Promise<boolean> {
  return tree === round.checkpoint.started?.[attempt.planId] || tree === (await baseTree(round));
}

async function commitOf({ round, attempt }: Editing, tree: string): Promise<string> {
  const { base, started_at } = round.checkpoint;
  const subject = oneLine(attempt.plan?.hypothesis ?? '', 200) || (await describeEdit(round, tree));
  const message = [subject, printable(attempt.summary ?? '').trim()].filter(Boolean).join('\n\n');
  return commitTree(round.session.topic.repo, { tree, parents: [base], message, date: new Date(started_at) });
}

/** Stands in for the hypothesis of an edit that its author did not describe. */
export async function describeEdit({ session, checkpoint }: Round, edited: string): Promise<string> {
  const changes = await changedEntries(session.topic.repo, checkpoint.base, edited);
  const paths = changes.map(({ path }) => path);
  return oneLine(`Edit ${namePaths(paths, 3)}`);
}
