import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { decodeForEditing } from '../../system/decode.js';
import { PawlError, refuseWindows, UsageError } from '../../system/errors.js';
import { ifPresent } from '../../system/files.js';
import { sha256 } from '../../system/text.js';
import { unifiedDiff } from '../edit/diff.js';
import { type AppliedEdit, readReceipt, readReceipts } from '../edit/receipt-file.js';
import { openSkill, type Skill, withSkillLock } from '../skill.js';
import type { DecisionRecord } from '../store/decision-log.js';
import { newBackupPath, save } from '../store/save.js';

const FORCE = 'Add --force to go on regardless.';

export interface RollbackOptions {
  /** A result, a gate receipt or a `rollback_pointer`; or a folder of results, to undo them all. */
  receipt: string;
  dryRun?: boolean | undefined;
  /** Continue despite a damaged receipt or backup, or later changes. What is replaced is backed up, as always. */
  force?: boolean | undefined;
  /** Default: the one that the receipt names. */
  stateRoot?: string | undefined;
  onWarning?: ((message: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface RollbackResult {
  status: 'success' | 'no_change' | 'failure' | 'dry_run';
  reason: string;
  target_path: string | null;
  /** Whether the restored text has the hash that the receipt gives for the original. */
  hash_verified: boolean;
  diff: string;
  /** A copy of what the rollback replaced. */
  backup_path: string | null;
}

/** An execution that wrote a file. */
type Written = AppliedEdit & { file: string; backup: string };

interface Restoration {
  applied: Written;
  from: Buffer | undefined;
  to: string;
}

class Refusal extends PawlError {}

/** Puts back what a receipt's edit replaced. A refusal is a `failure`, and changes nothing. */
export async function rollback(options: RollbackOptions): Promise<RollbackResult> {
  refuseWindows();
  const given = readReceipts(options.receipt);
  const receipts = statSync(options.receipt).isDirectory() ? given : given.map((one) => asApproved(one, options));
  const written = receipts.filter((applied): applied is Written => Boolean(applied.file && applied.backup));
  const target_path = (written[0] ?? receipts[0])?.file ?? null;
  const base = { target_path, hash_verified: false, diff: '', backup_path: null };
  try {
    const damaged = receipts.find(({ intact }) => !intact);
    if (damaged && !options.force)
      throw new Refusal(`The receipt ${damaged.source} was altered: its hash does not match. ${FORCE}`);
    if (written.length === 0)
      return { status: 'no_change', reason: 'That edit was never written to the file.', ...base };
    const skill = skillOf(written, options);
    return await withSkillLock(skill, () => {
      const steps = plan(skill, written, Boolean(options.force));
      if (steps.length > 0) return { ...restore(skill, steps), target_path };
      return { status: 'no_change', reason: 'The file already has its original text.', ...base, hash_verified: true };
    });
  } catch (error) {
    if (error instanceof Refusal) return { status: 'failure', reason: error.message, ...base };
    throw error;
  }
}

/**
 * An edit that was queued without being written gets a new receipt on approval. Its first receipt leads to that one.
 */
function asApproved(applied: AppliedEdit, { stateRoot }: RollbackOptions): AppliedEdit {
  const { backup, intact, changeId, folder, root } = applied;
  if (backup || !intact || folder === undefined || !existsSync(folder)) return applied;
  const skill = openSkill(folder, { stateRoot: stateRoot ?? root });
  const approved = skill.records.findLast(({ id, decision }) => id === changeId && decision === 'keep');
  return approved ? readReceipt(resolve(skill.root, approved.receipt)) : applied;
}

function skillOf(written: Written[], { receipt, stateRoot, dryRun, onWarning, signal }: RollbackOptions): Skill {
  const [folder = '', other] = new Set(written.map((applied) => applied.folder ?? enclosingSkill(applied.file)));
  if (other) throw new UsageError(`${receipt} holds receipts of several skills. Roll them back one by one.`);
  if (!existsSync(folder))
    throw new Refusal(`The skill ${folder} is no longer there. Its backup is ${written[0]?.backup}.`);
  return openSkill(folder, { stateRoot: stateRoot ?? written[0]?.root, dryRun, onWarning, signal });
}

function enclosingSkill(file: string): string {
  let folder = dirname(file);
  while (!existsSync(join(folder, 'SKILL.md')) && folder !== dirname(folder)) folder = dirname(folder);
  return folder === dirname(folder) ? dirname(file) : folder;
}

/** Checks everything before anything is written. `written` is newest first. */
function plan(skill: Skill, written: Written[], force: boolean): Restoration[] {
  const planned = new Map<string, Buffer>();
  return written.flatMap((applied, index) => {
    const { file, hashBefore } = applied;
    const from = planned.get(file) ?? ifPresent(() => readFileSync(file));
    const hash = from && sha256(from);
    const expected = applied.hashAfter ?? recordOfWrite(skill, applied)?.wrote?.to;
    const undone = written.slice(index).some((older) => older.file === file && hash && older.hashBefore === hash);
    if (undone && hash !== expected) return [];
    const to = originalOf(applied, force);
    if (hash === (hashBefore ?? sha256(to))) return [];
    if (!force && (from === undefined || (expected !== undefined && hash !== expected))) {
      throw new Refusal(
        `${file} has ${from ? 'changed' : 'been removed'} since that edit. Roll back later edits first, or add --force, which backs up the file before replacing it.`,
      );
    }
    planned.set(file, Buffer.from(to));
    return [{ applied, from, to }];
  });
}

function originalOf({ backup, hashBefore, original, source }: Written, force: boolean): string {
  const saved = ifPresent(() => readFileSync(backup));
  const text = saved && decodeForEditing(saved);
  if (hashBefore === undefined) {
    if (force && text !== undefined) return text;
    const remedy = saved ? FORCE : 'It is also missing.';
    throw new Refusal(`${source} has no hash of the original, so the backup ${backup} cannot be verified. ${remedy}`);
  }
  if (text !== undefined && sha256(text) === hashBefore) return text;
  const copy = original !== undefined && sha256(original) === hashBefore ? original : undefined;
  if (copy !== undefined && force) return copy;
  const remedy = copy === undefined ? 'No sound copy is left.' : 'Add --force to use the copy in the receipt.';
  throw new Refusal(`The backup ${backup} ${saved ? 'is damaged: its hash does not match' : 'is missing'}. ${remedy}`);
}

/** The decision record of a receipt's write. A bare pointer has no id, so it is matched by its hashes. */
function recordOfWrite(skill: Skill, { changeId, hashBefore, hashAfter }: AppliedEdit): DecisionRecord | undefined {
  return skill.records.findLast(
    ({ id, wrote }) =>
      wrote && wrote.from === hashBefore && (changeId ? id === changeId : (hashAfter ?? wrote.to) === wrote.to),
  );
}

function restore(skill: Skill, steps: Restoration[]): Omit<RollbackResult, 'target_path'> {
  const backups = steps.map(({ applied, from, to }) => {
    const id = recordOfWrite(skill, applied)?.id;
    const last = skill.records.findLast((record) => record.id === id);
    const record = last && { ...last, decision: 'rolled_back' as const, reason: 'Rolled back.', failed: false };
    const backup = newBackupPath(skill.root);
    save(skill, { write: { file: applied.file, from, to, backup }, record });
    return from && !skill.dryRun ? backup : null;
  });
  const diffs = [...new Set(steps.map(({ applied }) => applied.file))].map((file) => {
    const own = steps.filter(({ applied }) => applied.file === file);
    return unifiedDiff(relative(skill.folder, file), own[0]?.from?.toString() ?? '', own.at(-1)?.to ?? '');
  });
  return {
    status: skill.dryRun ? 'dry_run' : 'success',
    reason: skill.dryRun ? 'The original would be restored.' : 'The original is restored.',
    hash_verified: steps.every(({ applied }) => applied.hashBefore !== undefined),
    diff: diffs.join(''),
    backup_path: backups[0] ?? null,
  };
}
