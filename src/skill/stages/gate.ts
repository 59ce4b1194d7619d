import { PawlError, UsageError } from '../../system/errors.js';
import { sha256 } from '../../system/text.js';
import type { Batch, ScoredCandidate } from '../candidate.js';
import { pickCandidate } from '../candidate-file.js';
import { unifiedDiff, withoutEdit } from '../diff.js';
import { effectOf } from '../effect.js';
import type { Evaluation } from '../evaluate/evaluation.js';
import { type Entry, leadsFrom, type Proof } from '../journal.js';
import { changing, currentText, type Skill } from '../open.js';
import { paretoFront } from '../pareto.js';
import { type Preview, previewOn, refusal } from '../preview.js';
import { proofOf } from '../proof.js';
import { planExecution } from '../receipt.js';
import type { Applied } from '../receipt-file.js';
import { newBackupPath, save, type Write } from '../save.js';
import { realPath } from '../state-root.js';
import { type GateReceipt, planRuling } from './decide.js';
import { type Case, rule } from './layers.js';

interface GateOptions extends Pick<Case, 'layers' | 'allowUnproven'> {
  ranking: Batch<ScoredCandidate>;
  applied: Applied;
  evaluation?: Evaluation | undefined;
}

/** Rules on an edit that `execute` has written, and takes it out of the file again unless it is kept. */
export function gate(skill: Skill, options: GateOptions): Promise<{ receipt: GateReceipt; path: string }> {
  const { ranking, applied, evaluation } = options;
  const candidate = candidateOf(ranking, applied);
  return changing(skill, () => {
    const last = skill.entries.findLast(({ id }) => id === applied.changeId);
    const { preview, mismatches } = executed(skill, candidate, applied, last);
    const proof = evaluation && preview.status === 'success' ? matchingProof(evaluation, applied) : undefined;
    const given = { ...options, candidate, preview, mismatches, proof, effect: effectOf(skill, candidate, preview) };
    const others = skill.entries.filter(({ id }) => id !== applied.changeId);
    const ruling = rule({ ...given, front: paretoFront(others) });
    const entry = last ?? planExecution(skill, { runId: ranking.run_id, candidate, preview, apply: false }).entry;
    const records = planRuling(skill, { path: applied.source, entry }, given, ruling);
    // Gating an edit that is already out of the file again must not overwrite what the first ruling recorded.
    if (ruling.decision === 'reject' && last)
      records.path = records.path.replace(/json$/, `${skill.entries.length}.json`);
    save(skill, {
      files: { [records.path]: records.receipt },
      entry: ruling.decision === 'reject' ? undefined : records.entry,
      write: ruling.decision === 'revert' || ruling.decision === 'pending_promote' ? undo(skill, preview) : undefined,
    });
    return records;
  });
}

function candidateOf(ranking: Batch<ScoredCandidate>, applied: Applied): ScoredCandidate {
  if (!applied.intact) throw new PawlError(`The receipt ${applied.source} was altered: its hash does not match.`);
  if (!applied.candidateId || (applied.backup && applied.original === undefined)) {
    throw new UsageError(`${applied.source} is not a result of \`pawl skill execute\`. Give that file to --execution.`);
  }
  const candidate = pickCandidate(ranking, applied.candidateId);
  if (applied.file === undefined || realPath(applied.file) === realPath(candidate.target_path)) return candidate;
  throw new UsageError(`The execution changed ${applied.file}, and the ranking is for ${candidate.target_path}.`);
}

/** The edit as it was really made. */
function executed(
  skill: Skill,
  candidate: ScoredCandidate,
  { original, hashBefore, hashAfter = '', status, reason }: Applied,
  last: Entry | undefined,
): { preview: Preview; mismatches: string[] } {
  const file = candidate.target_path;
  const nothing = (why: string): { preview: Preview; mismatches: [] } => ({
    preview: refusal(file, why),
    mismatches: [],
  });
  if (original === undefined) return nothing(status === 'dry_run' ? 'The execution was a dry run.' : reason);
  const live = currentText(skill, file);
  const takenOut = last !== undefined && last.decision !== 'ungated' && last.decision !== 'keep';
  if (sha256(live) === hashBefore || takenOut) return nothing('The edit is no longer in the file.');
  if (!leadsFrom(skill.entries, hashAfter, sha256(live))) {
    throw new PawlError(`${file} has changed since the execution, so the gate cannot judge it. It was left alone.`);
  }
  const preview = previewOn(skill, candidate, original);
  if (sha256(preview.after) === hashAfter) return { preview, mismatches: [] };
  const mismatch = `The edit of ${candidate.id} in the ranking is not the one that was executed.`;
  if (sha256(live) !== hashAfter) throw new UsageError(`${mismatch} Give the ranking that it came from.`);
  const diff = unifiedDiff('SKILL.md', original, live);
  return { preview: { ...preview, status: 'success', after: live, diff }, mismatches: [mismatch] };
}

function matchingProof(evaluation: Evaluation, { hashBefore, hashAfter }: Applied): Proof | undefined {
  if (evaluation.content_hash_before === hashBefore && evaluation.content_hash_after === hashAfter) {
    return proofOf(evaluation);
  }
  throw new PawlError(
    'The evaluation is of other texts than the execution: their hashes differ. The edit is still in the file, ungated. Gate it with its own evaluation or with none, or roll it back.',
  );
}

function undo(skill: Skill, { file, before, after }: Preview): Write {
  const from = currentText(skill, file);
  const to = withoutEdit(from, before, after);
  if (to === undefined) {
    throw new PawlError(
      `The edit is not to be kept, but later edits of ${file} overlap it. Roll those back, then gate again.`,
    );
  }
  return { file, from, to, backup: newBackupPath(skill.root) };
}
