import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { isRecord } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { type Candidate, editHash, withPaths } from '../candidate.js';
import type { Skill } from '../skill.js';
import { FORMAT_VERSION, runFolder, safeName, skillKey } from '../state-root.js';
import type { DecisionRecord } from '../store/decision-log.js';
import { newBackupPath, type Write } from '../store/save.js';
import type { Preview } from './preview.js';

/** The decision log keeps this much of a diff. The receipt has all of it. */
const LOGGED_DIFF_LENGTH = 20_000;

/** How to undo the write of one file. */
interface FilePointer {
  target_path: string;
  /** Null, like the hash of the original, for a file that the edit created. */
  backup_path: string | null;
  content_hash: string | null;
  content_hash_after: string;
}

/** Its own fields are those of the first file. `files` is there if the edit wrote several. */
interface RollbackPointer extends FilePointer {
  timestamp: string;
  files?: FilePointer[] | undefined;
}

/** `result.json`. The fields that name one file are about the first that was changed. */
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
  /** If several files were written: the original of each, in the order of the pointer's `files`. */
  original_contents?: (string | null)[] | undefined;
  receipt_hash: string;
}

/** An edit that is ready to be saved: its receipt with its path, its decision record, and its writes. */
export interface PlannedExecution {
  receipt: Receipt;
  path: string;
  record: DecisionRecord;
  writes: Write[];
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
export function receiptFolder({ root, path }: Skill, runId: string): string {
  return join(runFolder(root, runId), skillKey(root, path));
}

export function receiptPath(skill: Skill, runId: string, candidateId: string, changeId: string): string {
  return join(receiptFolder(skill, runId), `${safeName(candidateId)}-${changeId}.json`);
}

/** Works out the records of applying an edit, or with `apply` false of only previewing it. Writes nothing. */
export function planExecution(skill: Skill, request: Request): PlannedExecution {
  const { runId, candidate, preview, apply, id = randomBytes(4).toString('hex') } = request;
  const { changes, diff } = preview;
  const time = new Date().toISOString();
  const writes = (apply ? changes : []).map(({ file, before, after }) => ({
    file,
    from: before ?? undefined,
    to: after,
    backup: newBackupPath(skill.root),
  }));
  const status = preview.status === 'success' && !apply ? 'dry_run' : preview.status;
  const unchanged = preview.read.get(candidate.target_path) ?? '';
  const { file, before, after } = changes[0] ?? { file: candidate.target_path, before: unchanged, after: unchanged };
  const rollback_pointer = pointerTo(writes, time);
  const backup_path = rollback_pointer?.backup_path ?? null;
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
    skill_path: skill.path,
    state_root: skill.root,
    target_file: file,
    backup_path,
    content_hash_before: status === 'failure' || before === null ? null : sha256(before),
    content_hash_after: status === 'failure' ? null : sha256(after),
    diff,
    rollback_pointer,
    original_content: writes[0]?.from ?? null,
    ...(writes.length > 1 && { original_contents: changes.map((change) => change.before) }),
    ...(!apply && { before, after, heading: preview.heading }),
    result: { status, modified: writes.length > 0, diff, backup_path, rollback_pointer },
  } satisfies Partial<Receipt> & { result: object };
  const path = receiptPath(skill, runId, candidate.id, id);
  const record: DecisionRecord = {
    format_version: FORMAT_VERSION,
    id,
    time,
    run_id: runId,
    skill: relative(skill.root, skill.path),
    candidate: withPaths(candidate, (target) => relative(skill.folder, target)),
    edit_hash: editHash(changes.length > 0 ? changes : [{ before, after }]),
    decision: 'ungated',
    basis: null,
    reason: 'Applied, and not yet gated.',
    failed: false,
    receipt: relative(skill.root, path),
    diff: diff.slice(0, LOGGED_DIFF_LENGTH),
  };
  return { receipt: { ...fields, receipt_hash: receiptHash(fields) }, path, record, writes };
}

function pointerTo(writes: readonly Write[], timestamp: string): RollbackPointer | null {
  const files = writes.map(({ file, from, to = '', backup }) => ({
    target_path: file,
    backup_path: from === undefined ? null : backup,
    content_hash: from === undefined ? null : sha256(from),
    content_hash_after: sha256(to),
  }));
  return files[0] ? { ...files[0], timestamp, ...(files.length > 1 && { files }) } : null;
}

/** Covers every field but `receipt_hash`, and ignores key order and layout. It detects damage, but not forgery. */
export function receiptHash(receipt: object): string {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return sha256(JSON.stringify({ ...receipt, receipt_hash: undefined }, sorted));
}
