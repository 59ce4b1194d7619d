import { join, relative, resolve } from 'node:path';
import { PawlError, UsageError } from '../../system/errors.js';
import { listFolder } from '../../system/files.js';
import { editHash } from '../candidate.js';
import { effectOf } from '../effect.js';
import { type Entry, readEntries, waiting } from '../journal.js';
import { changing, openSkill, type Skill, type SkillOptions } from '../open.js';
import { previewEdit } from '../preview.js';
import { planExecution } from '../receipt.js';
import { save } from '../save.js';
import { newId } from '../state-root.js';

/** An edit that waits for a person. */
export interface Review {
  id: string;
  skill: string;
  title: string;
  reason: string;
  diff: string;
}

export interface Completed {
  /** `changed`: the edit would now do something else than what was queued, and waits again with its new diff. */
  status: 'approved' | 'rejected' | 'changed';
  diff: string;
  receipt: string | null;
}

/** The queue of every skill in a state root, oldest first. An edit that was queued again is listed once. */
export function listReviews(root: string): Review[] {
  return listFolder(join(root, 'skills'))
    .flatMap((name) => waiting(readEntries(join(root, 'skills', name))))
    .sort((a, b) => (a.time < b.time ? -1 : 1))
    .map(({ id, skill, candidate, reason, diff }) => ({
      id,
      skill: resolve(root, skill),
      title: candidate.title,
      reason,
      diff,
    }));
}

export function findReview(root: string, id: string): Review {
  const review = listReviews(root).find((item) => item.id === id);
  if (review) return review;
  throw notWaiting(root, id);
}

function notWaiting(root: string, id: string): UsageError {
  return new UsageError(`No edit with the id ${id} is waiting in ${root}. \`pawl skill review --list\` gives the ids.`);
}

export async function completeReview(
  root: string,
  { id, approve, reason, ...options }: { id: string; approve: boolean; reason?: string | undefined } & SkillOptions,
): Promise<Completed> {
  const skill = openSkill(findReview(root, id).skill, { ...options, stateRoot: root });
  return changing(skill, () => {
    const queued = waiting(skill.entries).find((entry) => entry.id === id);
    if (!queued) throw notWaiting(root, id);
    const said = `${approve ? 'Approved' : 'Rejected'} in review${reason ? `: ${reason}` : '.'}`;
    if (approve) return apply(skill, queued, said);
    save(skill, { entry: { ...queued, decision: 'reject', basis: 'person', reason: said, failed: true } });
    return { status: 'rejected', diff: queued.diff, receipt: null };
  });
}

async function apply(skill: Skill, queued: Entry, reason: string): Promise<Completed> {
  const candidate = { ...queued.candidate, target_path: resolve(skill.folder, queued.candidate.target_path) };
  const preview = await previewEdit(skill, candidate);
  const effect = effectOf(skill, candidate, preview);
  const fault = preview.status === 'success' ? effect.broken.join(' ') : preview.reason;
  if (fault) throw new PawlError(`The edit does not fit the file as it is now. ${fault} Reject it, or edit by hand.`);
  const edit_hash = editHash(preview.before, preview.after);
  if (edit_hash !== queued.edit_hash) {
    const again = 'The file has changed where this edit applies, so it needs a fresh look.';
    save(skill, { entry: { ...queued, edit_hash, diff: preview.diff, reason: again, evaluation: undefined } });
    return { status: 'changed', diff: preview.diff, receipt: null };
  }
  const { receipt, path, write } = planExecution(skill, {
    runId: newId(),
    id: queued.id,
    candidate,
    preview,
    apply: true,
  });
  const scores = { scores_before: effect.before.scores, scores_after: effect.after.scores };
  const kept = { decision: 'keep', basis: 'person', reason, failed: false } as const;
  const entry = { ...queued, ...kept, ...scores, receipt: relative(skill.root, path) };
  save(skill, { write, files: { [path]: receipt }, entry });
  return { status: 'approved', diff: preview.diff, receipt: path };
}
