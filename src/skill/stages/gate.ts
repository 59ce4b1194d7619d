import { relative } from 'node:path';
import { PawlError, UsageError } from '../../system/errors.js';
import { realPath } from '../../system/files.js';
import { sha256 } from '../../system/text.js';
import { type Batch, editsOf, type FileChange, hashOfSide, jointHash, type ScoredCandidate } from '../candidate.js';
import { pickCandidate } from '../edit/candidate-file.js';
import { withoutEdit } from '../edit/diff.js';
import { diffOf, type Preview, previewOn, refusal } from '../edit/preview.js';
import { planExecution, receiptPath } from '../edit/receipt.js';
import type { AppliedEdit } from '../edit/receipt-file.js';
import { analyseEdit } from '../edit/static-analysis.js';
import { type Skill, textOrNull, withSkillLock } from '../skill.js';
import { FORMAT_VERSION } from '../state-root.js';
import { type DecisionRecord, type Proof, proofOf, writesConnect } from '../store/decision-log.js';
import type { Evaluation } from '../store/evaluation-file.js';
import { paretoFront } from '../store/pareto.js';
import { newBackupPath, save, type Write } from '../store/save.js';
import { decideGate, type GateInput, type GateResult } from './gate-rules.js';

export interface GateReceipt extends GateResult {
  format_version: number;
  stage: 'gated';
  run_id: string;
  created_at: string;
  candidate_id: string;
  change_id: string;
  /** What `review --complete` takes, if the edit waits for a person. */
  review_id: string | null;
  state_root: string;
  /** The result that was gated, at the path that the caller gave. */
  source_execution_artifact: string;
  /** The state root's copy of that result, which no later `--output` overwrites. */
  execution_receipt: string;
}

interface GateOptions extends Pick<GateInput, 'layers' | 'allowUnproven'> {
  ranking: Batch<ScoredCandidate>;
  applied: AppliedEdit;
  evaluation?: Evaluation | undefined;
}

type ActualEdit = { preview: Preview; mismatches: string[] };

/** Gates an edit that is only in memory, and writes it if it is kept, so the file never holds an ungated edit. */
export function gateThenApply(
  skill: Skill,
  runId: string,
  input: Omit<GateInput, 'front'>,
  extra: Partial<Pick<DecisionRecord, 'iteration' | 'cost_usd' | 'failed'>> = {},
): DecisionRecord {
  const gateResult = decideGate({ ...input, front: paretoFront(skill.records) });
  const execution = planExecution(skill, { ...input, runId, apply: gateResult.decision === 'keep' });
  const gate = planGateRecords(skill, execution, input, gateResult);
  const record = { ...gate.record, ...extra };
  const files = { [execution.path]: execution.receipt, [gate.path]: gate.receipt };
  save(skill, { writes: execution.writes, files, record });
  return record;
}

/** Decides on an edit that `execute` has written, and takes it out of the file again unless it is kept. */
export function gate(skill: Skill, options: GateOptions): Promise<{ receipt: GateReceipt; path: string }> {
  const { ranking, applied, evaluation } = options;
  const candidate = candidateOf(ranking, applied);
  return withSkillLock(skill, () => {
    const last = skill.records.findLast(({ id }) => id === applied.changeId);
    const { preview, mismatches } = actualEdit(skill, candidate, applied, last);
    const proof = evaluation && preview.status === 'success' ? matchingProof(evaluation, applied) : undefined;
    const analysis = analyseEdit(skill, candidate, preview);
    const input = { ...options, candidate, preview, mismatches, proof, analysis };
    const others = skill.records.filter(({ id }) => id !== applied.changeId);
    const gateResult = decideGate({ ...input, front: paretoFront(others) });
    const record = last ?? planExecution(skill, { runId: ranking.run_id, candidate, preview, apply: false }).record;
    const planned = planGateRecords(skill, { path: applied.source, record }, input, gateResult);
    const { decision } = gateResult;
    // Gating an edit that is already out of the file again must not overwrite what the first decision recorded.
    if (decision === 'reject' && last) planned.path = planned.path.replace(/json$/, `${skill.records.length}.json`);
    save(skill, {
      files: { [planned.path]: planned.receipt },
      record: decision === 'reject' ? undefined : planned.record,
      writes:
        decision === 'revert' || decision === 'pending_promote'
          ? preview.changes.map((change) => undo(skill, change))
          : [],
    });
    return planned;
  });
}

/** What is stored of the gate's decision: the gate's receipt with its path, and the decision record. */
function planGateRecords(
  skill: Skill,
  execution: { path: string; record: DecisionRecord },
  { candidate, analysis, proof }: Pick<GateInput, 'candidate' | 'analysis' | 'proof'>,
  gateResult: GateResult,
): { receipt: GateReceipt; path: string; record: DecisionRecord } {
  const { id, run_id } = execution.record;
  const { decision, basis, reason } = gateResult;
  const resultPath = receiptPath(skill, run_id, candidate.id, id);
  const path = resultPath.replace(/json$/, 'gate.json');
  const receipt: GateReceipt = {
    format_version: FORMAT_VERSION,
    stage: 'gated',
    run_id,
    created_at: new Date().toISOString(),
    candidate_id: candidate.id,
    change_id: id,
    ...gateResult,
    review_id: decision === 'pending_promote' ? id : null,
    state_root: skill.root,
    source_execution_artifact: execution.path,
    execution_receipt: resultPath,
  };
  const record: DecisionRecord = {
    ...execution.record,
    decision,
    basis,
    reason,
    failed: decision === 'revert' || (decision === 'pending_promote' && proof?.verdict === 'inconclusive'),
    receipt: relative(skill.root, path),
    scores_before: analysis.before.scores,
    scores_after: analysis.after.scores,
    evaluation: proof,
  };
  return { receipt, path, record };
}

function candidateOf(ranking: Batch<ScoredCandidate>, applied: AppliedEdit): ScoredCandidate {
  if (!applied.intact) throw new PawlError(`The receipt ${applied.source} was altered: its hash does not match.`);
  if (!applied.candidateId || applied.written.some(({ backup, original }) => backup && original === undefined)) {
    throw new UsageError(`${applied.source} is not a result of \`pawl skill execute\`. Give that file to --execution.`);
  }
  const candidate = pickCandidate(ranking, applied.candidateId);
  const targets = editsOf(candidate).map(({ target_path }) => realPath(target_path));
  const files = [applied.file ?? [], applied.written.map(({ file }) => file)].flat();
  const other = files.find((file) => !targets.includes(realPath(file)));
  if (other === undefined) return candidate;
  throw new UsageError(`The execution changed ${other}, and the ranking is for ${candidate.target_path}.`);
}

/** The edit as it was really made. */
function actualEdit(skill: Skill, candidate: ScoredCandidate, applied: AppliedEdit, last?: DecisionRecord): ActualEdit {
  const refused = (why: string): ActualEdit => ({ preview: refusal(why), mismatches: [] });
  if (applied.written.length === 0)
    return refused(applied.status === 'dry_run' ? 'The execution was a dry run.' : applied.reason);
  const files = applied.written.map(({ file, original = null, hashAfter = '' }) => {
    return { file, before: original, hashAfter, current: textOrNull(skill, file) };
  });
  const takenOut = last !== undefined && last.decision !== 'ungated' && last.decision !== 'keep';
  if (takenOut || files.every(({ before, current }) => before === current))
    return refused('The edit is no longer in the file.');
  const changed = files.find(
    ({ hashAfter, current }) => !writesConnect(skill.records, hashAfter, sha256(current ?? '')),
  );
  if (changed)
    throw new PawlError(
      `${changed.file} has changed since the execution, so the gate cannot judge it. It was left alone.`,
    );
  const preview = previewOn(skill, candidate, (path) => {
    const written = files.find(({ file }) => realPath(file) === realPath(path));
    return written ? written.before : textOrNull(skill, path);
  });
  if (hashOfSide(preview.changes, 'after') === hashesOf(applied).after) return { preview, mismatches: [] };
  const mismatch = `The edit of ${candidate.id} in the ranking is not the one that was executed.`;
  if (files.some(({ hashAfter, current }) => sha256(current ?? '') !== hashAfter))
    throw new UsageError(`${mismatch} Give the ranking that it came from.`);
  const changes = files.map(({ file, before, current }) => ({ file, before, after: current ?? '' }));
  return { preview: { ...preview, status: 'success', changes, diff: diffOf(skill, changes) }, mismatches: [mismatch] };
}

function hashesOf({ written }: AppliedEdit): { before: string; after: string } {
  return {
    before: jointHash(written.map(({ original = '' }) => sha256(original))),
    after: jointHash(written.map(({ hashAfter }) => hashAfter)),
  };
}

function matchingProof(evaluation: Evaluation, applied: AppliedEdit): Proof | undefined {
  const { before, after } = hashesOf(applied);
  if (evaluation.content_hash_before === before && evaluation.content_hash_after === after) return proofOf(evaluation);
  throw new PawlError(
    'The evaluation is of other texts than the execution: their hashes differ. The edit is still in the file, ungated. Gate it with its own evaluation or with none, or roll it back.',
  );
}

function undo(skill: Skill, { file, before, after }: FileChange): Write {
  const from = textOrNull(skill, file) ?? undefined;
  const to = before === null ? undefined : withoutEdit(from ?? '', before, after);
  if (before === null ? from !== after : to === undefined) {
    throw new PawlError(
      `The edit is not to be kept, but later edits of ${file} overlap it. Roll those back, then gate again.`,
    );
  }
  return { file, from, to, backup: newBackupPath(skill.root) };
}
