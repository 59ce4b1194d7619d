import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { ifPresent, isInside, listFolder } from '../../system/files.js';
import { isRecord } from '../../system/json.js';
import { readInput, validInput } from '../input.js';
import { enclosingStateRoot } from '../state-root.js';
import { receiptHash } from './receipt.js';

const WHAT = 'a receipt: a result of `pawl skill execute`, a gate receipt or a rollback_pointer';

const text = z.string().nullish();
const hash = z.string().toLowerCase().nullish();
const filePointer = z.object({
  target_path: z.string().min(1),
  backup_path: z.string().min(1).nullable(),
  content_hash: hash,
  content_hash_after: hash,
});
const pointerSchema = filePointer.extend({ files: z.array(filePointer).min(1).optional() });
const resultSchema = z.object({
  status: z.string().default('success'),
  reason: text,
  run_id: text,
  candidate_id: text,
  change_id: text,
  sequence: z.number().default(0),
  skill_path: text,
  state_root: text,
  target_file: text,
  content_hash_before: hash,
  content_hash_after: hash,
  original_content: text,
  original_contents: z.array(text).optional(),
  rollback_pointer: pointerSchema.nullish(),
  result: z.object({ status: z.string(), rollback_pointer: pointerSchema.nullish() }).partial().nullish(),
});
const anyObject = z.record(z.string(), z.unknown());

/** A file that an execution wrote. */
export interface WrittenFile {
  file: string;
  /** Undefined if the execution created the file. */
  backup: string | undefined;
  hashBefore: string | undefined;
  hashAfter: string | undefined;
  original: string | undefined;
}

/** An execution, from a receipt in any of its forms. */
export interface AppliedEdit {
  /** The file that it was read from. */
  source: string;
  /**
   * False if the receipt does not match its own hash. A pointer or a receipt of the Python tool has no hash to check.
   */
  intact: boolean;
  status: string;
  reason: string;
  runId: string | undefined;
  candidateId: string | undefined;
  changeId: string | undefined;
  sequence: number;
  skill: string | undefined;
  root: string | undefined;
  /** The first file that the edit is for. */
  file: string | undefined;
  written: WrittenFile[];
}

/** The execution that a receipt records, or those of all results in a folder, newest first. */
export function readReceipts(path: string): AppliedEdit[] {
  if (!ifPresent(() => statSync(path))?.isDirectory()) return [readReceipt(path)];
  const results = listFolder(path)
    // Gate receipts are not needed here, so a damaged one must not cause an error.
    .filter((name) => name.endsWith('.json') && !/\.gate(\.\d+)?\.json$/.test(name))
    .map((name) => resolve(path, name))
    .filter((file) => readInput(file, WHAT, anyObject).stage === 'executed');
  if (results.length === 0) throw new UsageError(`The folder ${path} holds no result of \`pawl skill execute\`.`);
  return results.map((file) => readReceipt(file)).sort((a, b) => b.sequence - a.sequence);
}

export function readReceipt(given: string, followGate = true): AppliedEdit {
  const path = resolve(given);
  const raw = readInput(path, WHAT, anyObject);
  const relocate = relocation(path, raw.state_root);
  const sources = [raw.execution_receipt, raw.source_execution_artifact].flatMap((source) =>
    typeof source === 'string' && followGate ? relocate(resolve(dirname(path), source)) : [],
  );
  const source = sources.find((file) => existsSync(file)) ?? sources.at(-1);
  if (source !== undefined) return readReceipt(source, false);
  const isResult = 'rollback_pointer' in raw || isRecord(raw.result) || 'content_hash_before' in raw;
  const fields = isResult ? raw : { rollback_pointer: validInput(path, WHAT, pointerSchema, raw) };
  const result = validInput(path, WHAT, resultSchema, fields);
  const pointer = result.rollback_pointer ?? result.result?.rollback_pointer;
  const locate = (name: string | null | undefined): string | undefined => (name ? relocate(resolve(name)) : undefined);
  const first = pointer && {
    ...pointer,
    content_hash: result.content_hash_before ?? pointer.content_hash,
    content_hash_after: result.content_hash_after ?? pointer.content_hash_after,
  };
  const originals = result.original_contents ?? [result.original_content];
  const written = (pointer?.files ?? (first ? [first] : [])).map((one, index) => ({
    file: relocate(resolve(one.target_path)),
    backup: locate(one.backup_path),
    hashBefore: one.content_hash ?? undefined,
    hashAfter: one.content_hash_after ?? undefined,
    original: originals[index] ?? undefined,
  }));
  const anyBackup = written.find(({ backup }) => backup)?.backup;
  const needsHash = 'receipt_hash' in raw || 'change_id' in raw;
  return {
    source: path,
    intact: !needsHash || raw.receipt_hash === receiptHash(raw),
    status: result.result?.status ?? result.status,
    reason: result.reason ?? '',
    runId: result.run_id ?? undefined,
    candidateId: result.candidate_id ?? undefined,
    changeId: result.change_id ?? undefined,
    sequence: result.sequence,
    skill: locate(result.skill_path),
    root: locate(result.state_root) ?? (anyBackup && enclosingStateRoot(anyBackup)),
    file: locate(pointer?.target_path ?? result.target_file),
    written,
  };
}

/**
 * A receipt's paths are absolute. If its state root has been moved or copied, they are mapped to the new place, so that
 * undoing an edit in a copy of a project does not touch the original.
 */
function relocation(receipt: string, recordedRoot: unknown): (path: string) => string {
  const root = enclosingStateRoot(receipt);
  if (root === undefined || typeof recordedRoot !== 'string' || root === recordedRoot) return (path) => path;
  const inRuns = isInside(join(root, 'runs'), receipt);
  return (path) => {
    const there = resolve(root, relative(recordedRoot, path));
    // The edit may have created a file's folder, so that need not exist in either place.
    const isMoved = existsSync(dirname(there)) || !existsSync(dirname(path)) || isInside(root, there);
    return inRuns && isMoved ? there : path;
  };
}
