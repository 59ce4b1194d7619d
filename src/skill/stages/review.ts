import { join, relative, resolve } from 'node:path';
import { PawlError, UsageError } from '../../system/errors.js';
import { listFolder } from '../../system/files.js';
import { editHash, withPaths } from '../candidate.js';
import { previewEdit } from '../edit/preview.js';
import { planExecution } from '../edit/receipt.js';
import { analyseEdit } from '../edit/static-analysis.js';
import { openSkill, type Skill, type SkillOptions, withSkillLock } from '../skill.js';
import { newId } from '../state-root.js';
import {
  type DecisionRecord,
  forPeople,
  queuedDecisions,
  readDecisions,
  type ShownProof,
} from '../store/decision-log.js';
import { save } from '../store/save.js';

/** An edit that waits for a person. */
export interface QueuedEdit {
  id: string;
  skill: string;
  title: string;
  reason: string;
  rationale: string;
  evidence: string[];
  evaluation: ShownProof | null;
  diff: string;
}

interface Completed {
  /** `changed`: the edit would now differ from the one that was queued, so it waits again with its new diff. */
  status: 'approved' | 'rejected' | 'changed';
  diff: string;
  receipt: string | null;
}

/** The queue of every skill in a state root, oldest first. An edit that was queued again is listed once. */
export function listReviews(root: string): QueuedEdit[] {
  return listFolder(join(root, 'skills'))
    .flatMap((name) => queuedDecisions(readDecisions(join(root, 'skills', name))))
    .sort((a, b) => (a.time < b.time ? -1 : 1))
    .map(({ id, skill, candidate, reason, diff, evaluation }) => ({
      id,
      skill: resolve(root, skill),
      title: candidate.title,
      reason,
      rationale: candidate.rationale,
      evidence: candidate.evidence,
      evaluation: forPeople(evaluation),
      diff,
    }));
}

export function findReview(root: string, id: string): QueuedEdit {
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
  return withSkillLock(skill, () => {
    const queued = queuedDecisions(skill.records).find((record) => record.id === id);
    if (!queued) throw notWaiting(root, id);
    const message = `${approve ? 'Approved' : 'Rejected'} in review${reason ? `: ${reason}` : '.'}`;
    if (approve) return apply(skill, queued, message);
    save(skill, { record: { ...queued, decision: 'reject', basis: 'person', reason: message, failed: true } });
    return { status: 'rejected', diff: queued.diff, receipt: null };
  });
}

function apply(skill: Skill, queued: DecisionRecord, reason: string): Completed {
  const candidate = withPaths(queued.candidate, (path) => resolve(skill.folder, path));
  const preview = previewEdit(skill, candidate);
  const analysis = analyseEdit(skill, candidate, preview);
  const fault = preview.status === 'success' ? analysis.broken.join(' ') : preview.reason;
  if (fault) throw new PawlError(`The edit does not fit the file as it is now. ${fault} Reject it, or edit by hand.`);
  const edit_hash = editHash(preview.changes);
  if (edit_hash !== queued.edit_hash) {
    const again = 'The file has changed where this edit applies, so it needs a fresh look.';
    save(skill, { record: { ...queued, edit_hash, diff: preview.diff, reason: again, evaluation: undefined } });
    return { status: 'changed', diff: preview.diff, receipt: null };
  }
  const request = { runId: newId(), id: queued.id, candidate, preview, apply: true };
  const { receipt, path, writes } = planExecution(skill, request);
  const scores = { scores_before: analysis.before.scores, scores_after: analysis.after.scores };
  const kept = { decision: 'keep', basis: 'person', reason, failed: false } as const;
  const record = { ...queued, ...kept, ...scores, receipt: relative(skill.root, path) };
  save(skill, { writes, files: { [path]: receipt }, record });
  return { status: 'approved', diff: preview.diff, receipt: path };
}
