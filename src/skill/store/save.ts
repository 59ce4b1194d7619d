import { chmodSync, existsSync, readFileSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { asPawlError, PawlError } from '../../system/errors.js';
import { ifPresent, isInside, listFolder, realPath, writeAtomic, writeJson } from '../../system/files.js';
import { isRecord, readStored } from '../../system/json.js';
import { appendJsonl } from '../../system/jsonl.js';
import { sha256 } from '../../system/text.js';
import { FORMAT_VERSION, newId } from '../state-root.js';
import { type DecisionRecord, decisionLogPath, decisionSchema, stateFolder } from './decision-log.js';

/** The part of an open skill that saving needs. */
interface SkillStore {
  root: string;
  path: string;
  folder: string;
  records: DecisionRecord[];
  unsaved: Map<string, string>;
  dryRun?: boolean | undefined;
  onWarning?: ((message: string) => void) | undefined;
}

export interface Write {
  file: string;
  /** What the file must still hold; undefined if it must not exist. */
  from: string | Buffer | undefined;
  /** Undefined removes the file. */
  to: string | undefined;
  /** Where `from` is copied first. */
  backup: string;
}

interface SaveRequest {
  writes?: readonly Write[] | undefined;
  /** Receipts, by path. */
  files?: Record<string, object>;
  record?: DecisionRecord | undefined;
}

/** Paths are relative to the state root. */
const intendedWrite = z.object({
  file: z.string(),
  /** Null for a file that is to be removed. */
  hash: z.string().nullable(),
  /** Absent for a file that is to be created. */
  backup: z.string().optional(),
  /** The user's files in the same folder whose names look like those of pawl's temporary files. */
  lookalikes: z.array(z.string()),
});

/** Recorded before a user's file is rewritten. Its own fields are those of the first write. */
const intentSchema = intendedWrite.extend({
  format_version: z.number(),
  other_writes: z.array(intendedWrite).default([]),
  files: z.record(z.string(), z.custom<object>(isRecord)),
  /** The line for the decision log. */
  entry: decisionSchema.optional(),
});
type IntendedWrite = z.infer<typeof intendedWrite>;
type Records = Pick<z.infer<typeof intentSchema>, 'files' | 'entry'>;

/** A backup's name never ends in `.md`, so that no agent loads it as a skill. */
export function newBackupPath(root: string): string {
  return join(root, 'backups', `${newId()}.bak`);
}

/**
 * The only place where a skill's files change. Call it inside `withSkillLock`. If the process is killed at any point, each
 * file is whole. The next command completes the records if all were written, and otherwise puts back those that were.
 */
export function save(store: SkillStore, request: SaveRequest): void {
  const { writes = [], files = {} } = request;
  const [wrote, ...others] = writes.map(({ from = '', to = '' }) => ({ from: sha256(from), to: sha256(to) }));
  const hashes = { wrote, also_wrote: others.length > 0 ? others : undefined };
  const record = request.record && { ...request.record, time: new Date().toISOString(), ...hashes };
  if (store.dryRun) {
    for (const { file, to = '' } of writes) store.unsaved.set(file, to);
    if (record) store.records.push(record);
    return;
  }
  const saved = {
    files: Object.fromEntries(Object.entries(files).map(([path, value]) => [relative(store.root, path), value])),
    entry: record,
  };
  if (writes.length > 0) rewrite(store, writes, saved);
  try {
    writeRecords(store, saved);
  } catch (error) {
    const known = asPawlError(error);
    if (writes.length === 0 || !known) throw error;
    const changed = writes.map(
      ({ file, from, backup }) =>
        `${file} was changed${from === undefined ? '' : `, and its earlier text is in ${backup}`}.`,
    );
    throw new PawlError(`${known.message}\n${changed.join(' ')} The next command will record that.`);
  }
}

function rewrite(store: SkillStore, writes: readonly Write[], saved: Records): void {
  for (const { from, backup } of writes) if (from !== undefined) writeAtomic(backup, from);
  const intended = writes.map(({ file, from, to, backup }) => ({
    file: relative(store.root, file),
    hash: hashOf(to),
    backup: from === undefined ? undefined : relative(store.root, backup),
    lookalikes: temporaryFiles(file).map((path) => basename(path)),
  }));
  writeJson(intentFile(store), {
    format_version: FORMAT_VERSION,
    ...intended[0],
    other_writes: intended.slice(1),
    ...saved,
  });
  let done = 0;
  try {
    const changed = writes.find(({ file, from }) => hashOnDisk(file) !== hashOf(from))?.file;
    if (changed)
      throw new PawlError(
        `${changed} changed while pawl was working on it, and was left alone. Run the command again.`,
      );
    for (const { file, to } of writes) {
      put(store, file, to);
      done++;
    }
  } catch (error) {
    putBack(store, intended.slice(0, done));
    rmSync(intentFile(store));
    throw error;
  }
}

/** A new script is made executable. A file that is removed takes with it the folders that it leaves empty. */
function put({ folder: top }: SkillStore, file: string, content: string | Buffer | undefined): void {
  if (content !== undefined) {
    const isNewScript = !existsSync(file) && content.toString().startsWith('#!');
    writeAtomic(file, content);
    if (isNewScript) chmodSync(file, statSync(file).mode | 0o111);
    return;
  }
  rmSync(file, { force: true });
  for (
    let folder = dirname(file);
    isInside(top, dirname(folder)) && listFolder(folder).length === 0;
    folder = dirname(folder)
  )
    ifPresent(() => rmdirSync(folder));
}

function putBack(store: SkillStore, written: readonly IntendedWrite[]): void {
  for (const { file, backup } of written)
    put(store, resolve(store.root, file), backup === undefined ? undefined : readFileSync(resolve(store.root, backup)));
}

function writeRecords(store: SkillStore, { files, entry: record }: Records): void {
  for (const [path, value] of Object.entries(files)) writeJson(resolve(store.root, path), value);
  if (record && JSON.stringify(record) !== JSON.stringify(store.records.at(-1))) {
    appendJsonl(decisionLogPath(stateFolder(store)), record);
    store.records.push(record);
  }
  rmSync(intentFile(store), { force: true });
}

export function wasInterrupted(store: SkillStore): boolean {
  return existsSync(intentFile(store));
}

export function finishInterruptedSave(store: SkillStore): void {
  const remedy = `Delete it. An interrupted edit may then lack its receipt; its backup is the newest in ${join(store.root, 'backups')}.`;
  const intent = readStored(intentFile(store), intentSchema, FORMAT_VERSION, remedy);
  if (!intent) return;
  const intended = [intent, ...intent.other_writes];
  const pathOf = ({ file }: IntendedWrite): string => resolve(store.root, file);
  for (const write of intended)
    for (const path of temporaryFiles(pathOf(write))) if (!write.lookalikes.includes(basename(path))) rmSync(path);
  const written = intended.filter((write) => hashOnDisk(pathOf(write)) === write.hash);
  const isWhole = written.length === intended.length;
  const neverCreated = intended.filter((write) => write.backup === undefined && !existsSync(pathOf(write)));
  if (!isWhole) putBack(store, [...written, ...neverCreated]);
  writeRecords(store, isWhole ? intent : { files: {} });
  const names = written.map(pathOf).join(', ');
  if (isWhole) store.onWarning?.(`An interrupted command had already changed ${names}. Its receipt is now recorded.`);
  else if (names)
    store.onWarning?.(`An interrupted command had made only part of an edit. That part is undone: ${names}.`);
}

function intentFile(store: SkillStore): string {
  return join(stateFolder(store), 'intent.json');
}

function hashOf(content: string | Buffer | undefined): string | null {
  return content === undefined ? null : sha256(content);
}

function hashOnDisk(file: string): string | null {
  return hashOf(ifPresent(() => readFileSync(file)));
}

/** An atomic write goes through `<file>.<digits>`, which a kill leaves behind. */
function temporaryFiles(file: string): string[] {
  const real = realPath(file);
  return listFolder(dirname(real))
    .filter((name) => name.replace(/\.\d+$/, '\0') === `${basename(real)}\0`)
    .map((name) => join(dirname(real), name));
}
