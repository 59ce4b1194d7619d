import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { decodeForEditing } from '../../system/decode.js';
import { PawlError, refuseWindows, UsageError } from '../../system/errors.js';
import { ifPresent } from '../../system/files.js';
import { sha256 } from '../../system/text.js';
import { unifiedDiff } from '../edit/diff.js';
import { type AppliedEdit, readReceipt, readReceipts, type WrittenFile } from '../edit/receipt-file.js';
import { isInstructionFile, skillFile } from '../find.js';
import { openSkill, type Skill, withSkillLock } from '../skill.js';
import { type DecisionRecord, writesOf } from '../store/decision-log.js';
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

/** A file that was written, with the execution that wrote it. */
type Written = WrittenFile & { applied: AppliedEdit };

interface Restoration extends Written {
  from: Buffer | undefined;
  /** Undefined removes a file that the edit created. */
  to: string | undefined;
}

class Refusal extends PawlError {}

/** Puts back what a receipt's edit replaced. A refusal is a `failure`, and changes nothing. */
export async function rollback(options: RollbackOptions): Promise<RollbackResult> {
  refuseWindows();
  const given = readReceipts(options.receipt);
  const receipts = statSync(options.receipt).isDirectory() ? given : given.map((one) => asApproved(one, options));
  const written = receipts.flatMap((applied) => applied.written.map((one) => ({ ...one, applied })));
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
  const { written, intact, changeId, skill: path, root } = applied;
  if (written.length > 0 || !intact || path === undefined || !existsSync(path)) return applied;
  const skill = openSkill(path, { stateRoot: stateRoot ?? root });
  const approved = skill.records.findLast(({ id, decision }) => id === changeId && decision === 'keep');
  return approved ? readReceipt(resolve(skill.root, approved.receipt)) : applied;
}

function skillOf(written: Written[], { receipt, stateRoot, dryRun, onWarning, signal }: RollbackOptions): Skill {
  const [path = '', other] = new Set(written.map(({ applied }) => applied.skill ?? enclosingSkill(applied.file ?? '')));
  if (other) throw new UsageError(`${receipt} holds receipts of several skills. Roll them back one by one.`);
  const backups = written.flatMap(({ backup }) => backup ?? []).join(', ');
  if (!existsSync(path))
    throw new Refusal(`The skill ${path} is no longer there.${backups && ` Its backup is ${backups}.`}`);
  return openSkill(path, { stateRoot: stateRoot ?? written[0]?.applied.root, dryRun, onWarning, signal });
}

function enclosingSkill(file: string): string {
  let folder = dirname(file);
  while (!existsSync(skillFile(folder)) && folder !== dirname(folder)) folder = dirname(folder);
  if (folder !== dirname(folder)) return folder;
  return isInstructionFile(file) ? file : dirname(file);
}

/** Checks everything before anything is written. `written` is newest first. */
function plan(skill: Skill, written: Written[], force: boolean): Restoration[] {
  const planned = new Map<string, Buffer | undefined>();
  return written.flatMap((one, index) => {
    const { file, hashBefore, backup } = one;
    const from = planned.has(file) ? planned.get(file) : ifPresent(() => readFileSync(file));
    const hash = from && sha256(from);
    const expected = one.hashAfter ?? recordOfWrite(skill, one)?.wrote?.to;
    const isUndone = (older: Written): boolean =>
      older.file === file && (older.backup ? hash !== undefined && older.hashBefore === hash : from === undefined);
    if (written.slice(index).some(isUndone) && hash !== expected) return [];
    const to = backup === undefined ? undefined : originalOf({ ...one, backup }, force);
    if (to !== undefined && hash === (hashBefore ?? sha256(to))) return [];
    // Nothing is removed on the word of a receipt that cannot say what it created.
    if (!force && (from === undefined || ((expected !== undefined || to === undefined) && hash !== expected))) {
      throw new Refusal(
        `${file} has ${from ? 'changed' : 'been removed'} since that edit. Roll back later edits first, or add --force, which backs up the file before replacing it.`,
      );
    }
    planned.set(file, to === undefined ? undefined : Buffer.from(to));
    return [{ ...one, from, to }];
  });
}

function originalOf({ backup, hashBefore, original, applied }: Written & { backup: string }, force: boolean): string {
  const saved = ifPresent(() => readFileSync(backup));
  const text = saved && decodeForEditing(saved);
  if (hashBefore === undefined) {
    if (force && text !== undefined) return text;
    const remedy = saved ? FORCE : 'It is also missing.';
    throw new Refusal(
      `${applied.source} has no hash of the original, so the backup ${backup} cannot be verified. ${remedy}`,
    );
  }
  if (text !== undefined && sha256(text) === hashBefore) return text;
  const copy = original !== undefined && sha256(original) === hashBefore ? original : undefined;
  if (copy !== undefined && force) return copy;
  const remedy = copy === undefined ? 'No sound copy is left.' : 'Add --force to use the copy in the receipt.';
  throw new Refusal(`The backup ${backup} ${saved ? 'is damaged: its hash does not match' : 'is missing'}. ${remedy}`);
}

/** The decision record of a receipt's write. A bare pointer has no id, so it is matched by its hashes. */
function recordOfWrite(skill: Skill, { applied, backup, hashBefore, hashAfter }: Written): DecisionRecord | undefined {
  const before = backup === undefined ? sha256('') : hashBefore;
  return skill.records.findLast((record) =>
    writesOf(record).some(
      ({ from, to }) =>
        from === before && (applied.changeId ? record.id === applied.changeId : (hashAfter ?? to) === to),
    ),
  );
}

/** The files of one edit are restored together. */
function restore(skill: Skill, steps: Restoration[]): Omit<RollbackResult, 'target_path'> {
  const backups = [...new Set(steps.map(({ applied }) => applied))].flatMap((edit) => {
    const own = steps.filter(({ applied }) => applied === edit);
    const id = own[0] && recordOfWrite(skill, own[0])?.id;
    const last = skill.records.findLast((record) => record.id === id);
    const record = last && { ...last, decision: 'rolled_back' as const, reason: 'Rolled back.', failed: false };
    const writes = own.map(({ file, from, to }) => ({ file, from, to, backup: newBackupPath(skill.root) }));
    save(skill, { writes, record });
    return writes.map(({ from, backup }) => (from && !skill.dryRun ? backup : null));
  });
  const diffs = [...new Set(steps.map(({ file }) => file))].map((path) => {
    const own = steps.filter(({ file }) => file === path);
    return unifiedDiff(relative(skill.folder, path), own[0]?.from?.toString() ?? null, own.at(-1)?.to ?? null);
  });
  return {
    status: skill.dryRun ? 'dry_run' : 'success',
    reason: skill.dryRun ? 'The original would be restored.' : 'The original is restored.',
    hash_verified: steps.every(({ hashBefore, backup }) => hashBefore !== undefined || backup === undefined),
    diff: diffs.join(''),
    backup_path: backups[0] ?? null,
  };
}
