import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { isRecord } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { type Candidate, editHash } from '../candidate.js';
import type { Skill } from '../skill.js';
import { FORMAT_VERSION, runFolder, safeName, skillKey } from '../state-root.js';
import type { DecisionRecord } from '../store/decision-log.js';
import { newBackupPath, type Write } from '../store/save.js';
import type { Preview } from './preview.js';

/** The decision log keeps this much of a diff. The receipt has all of it. */
const LOGGED_DIFF_LENGTH = 20_000;

interface RollbackPointer {
  target_path: string;
  backup_path: string;
  /** Of the original. */
  content_hash: string;
  content_hash_after: string;
  timestamp: string;
}

/** `result.json`. */
export interface Receipt {
  format_version: number;
  stage: 'executed';
  run_id: string;
  change_id: string;
  /** Orders the receipts of one skill. */
  sequence: number;
  created_at: string;
  status: 'success' | 'no_change' | 'failure' | 'dry_run';
  reason: string;
  candidate_id: string;
  action: string | null;
  skill_path: string;
  state_root: string;
  target_file: string;
  backup_path: string | null;
  content_hash_before: string | null;
  content_hash_after: string | null;
  diff: string;
  rollback_pointer: RollbackPointer | null;
  original_content: string | null;
  receipt_hash: string;
}

/** An edit that is ready to be saved: its receipt with its path, its decision record, and the write to its file. */
export interface PlannedExecution {
  receipt: Receipt;
  path: string;
  record: DecisionRecord;
  write: Write | undefined;
}

interface Request {
  runId: string;
  candidate: Candidate;
  preview: Preview;
  apply: boolean;
  /** Given for an edit that is already in the decision log. */
  id?: string;
}

/** The folder with the receipts of one run on one skill. `rollback` takes it, to undo them all. */
export function receiptFolder({ root, folder }: Skill, runId: string): string {
  return join(runFolder(root, runId), skillKey(root, folder));
}

export function receiptPath(skill: Skill, runId: string, candidateId: string, changeId: string): string {
  return join(receiptFolder(skill, runId), `${safeName(candidateId)}-${changeId}.json`);
}

/** Works out the records of applying an edit, or with `apply` false of only previewing it. Writes nothing. */
export function planExecution(skill: Skill, request: Request): PlannedExecution {
  const { runId, candidate, preview, apply, id = randomBytes(4).toString('hex') } = request;
  const { file, before, after, diff } = preview;
  const time = new Date().toISOString();
  const write =
    apply && preview.status === 'success'
      ? { file, from: before, to: after, backup: newBackupPath(skill.root) }
      : undefined;
  const status = preview.status === 'success' && !apply ? 'dry_run' : preview.status;
  const [hashBefore, hashAfter] = [sha256(before), sha256(after)];
  const backup_path = write?.backup ?? null;
  const rollback_pointer = backup_path
    ? { target_path: file, backup_path, content_hash: hashBefore, content_hash_after: hashAfter, timestamp: time }
    : null;
  const fields = {
    format_version: FORMAT_VERSION,
    stage: 'executed' as const,
    run_id: runId,
    change_id: id,
    sequence: skill.records.length,
    created_at: time,
    status,
    reason: preview.reason,
    candidate_id: candidate.id,
    action: preview.action,
    skill_path: skill.folder,
    state_root: skill.root,
    target_file: file,
    backup_path,
    content_hash_before: status === 'failure' ? null : hashBefore,
    content_hash_after: status === 'failure' ? null : hashAfter,
    diff,
    rollback_pointer,
    original_content: write ? before : null,
    ...(!apply && { before, after, heading: preview.heading }),
    result: { status, modified: Boolean(write), diff, backup_path, rollback_pointer },
  } satisfies Partial<Receipt> & { result: object };
  const path = receiptPath(skill, runId, candidate.id, id);
  const record: DecisionRecord = {
    format_version: FORMAT_VERSION,
    id,
    time,
    run_id: runId,
    skill: relative(skill.root, skill.folder),
    candidate: { ...candidate, target_path: relative(skill.folder, file) },
    edit_hash: editHash(before, after),
    decision: 'ungated',
    basis: null,
    reason: 'Applied, and not yet gated.',
    failed: false,
    receipt: relative(skill.root, path),
    diff: diff.slice(0, LOGGED_DIFF_LENGTH),
  };
  return { receipt: { ...fields, receipt_hash: receiptHash(fields) }, path, record, write };
}

/** Covers every field but `receipt_hash`, and ignores key order and layout. It detects damage, but not forgery. */
export function receiptHash(receipt: object): string {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return sha256(JSON.stringify({ ...receipt, receipt_hash: undefined }, sorted));
}
