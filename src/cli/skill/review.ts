import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeReview } from '../../report/skill/history.js';
import { displayPath, reviewCommandLine, undoCommand } from '../../report/skill/stages.js';
import { completeReview, findReview, listReviews } from '../../skill/stages/review.js';
import { findStateRoot } from '../../skill/state-root.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { note, print, printJson } from '../terminal/output.js';
import { warn } from './stage-files.js';

interface ReviewFlags {
  stateRoot?: string;
  show?: string;
  complete?: string;
  decision?: 'approve' | 'reject';
  reason?: string;
  json?: boolean;
}

export async function reviewCommand(path: string, flags: ReviewFlags): Promise<void> {
  if (!existsSync(path)) throw new UsageError(`${path} does not exist. Check its spelling.`);
  const root = findStateRoot(resolve(path), flags.stateRoot);
  if ((flags.complete === undefined) !== (flags.decision === undefined)) {
    throw new UsageError('--complete and --decision go together: --complete ID --decision approve|reject');
  }
  if (flags.complete !== undefined) await complete(root, flags.complete, flags);
  else if (flags.show !== undefined) show(root, flags.show, flags);
  else list(root, flags);
}

function list(root: string, { json }: ReviewFlags): void {
  const reviews = listReviews(root);
  if (json) printJson({ format_version: 1, reviews });
  else
    for (const { id, skill, title, reason } of reviews)
      print([id, displayPath(skill), oneLine(title), oneLine(reason, 400)].join('\t'));
  note(
    reviews[0] ? `To see one: ${reviewCommandLine(root, `--show ${reviews[0].id}`)}` : `No edit is waiting in ${root}.`,
  );
}

function show(root: string, id: string, { json }: ReviewFlags): void {
  const review = findReview(root, id);
  if (json) printJson(review);
  else print(describeReview(review));
  note(`To apply it: ${reviewCommandLine(root, `--complete ${id} --decision approve`)}`);
}

async function complete(root: string, id: string, { decision, reason, json }: ReviewFlags): Promise<void> {
  const done = await completeReview(root, { id, approve: decision === 'approve', reason, onWarning: warn });
  if (json) printJson(done);
  else if (done.receipt) print(done.receipt);
  note(done.status === 'rejected' ? 'Rejected. It will not be proposed again.' : done.diff);
  if (done.receipt) note(`Applied. To undo: ${undoCommand(done.receipt)}`);
  if (done.status === 'changed') {
    throw new PawlError(
      'The file has changed where this edit applies. Above is what it would do now. Approve it again to apply that.',
    );
  }
}
