import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { asPawlError, PawlError } from '../../system/errors.js';
import { ifPresent, listFolder, realPath, writeAtomic, writeJson } from '../../system/files.js';
import { isRecord, readStored } from '../../system/json.js';
import { appendJsonl } from '../../system/jsonl.js';
import { sha256 } from '../../system/text.js';
import { FORMAT_VERSION, newId } from '../state-root.js';
import { type DecisionRecord, decisionLogPath, decisionSchema, stateFolder } from './decision-log.js';

/** The part of an open skill that saving needs. */
interface SkillStore {
  root: string;
  folder: string;
  records: DecisionRecord[];
  unsaved: Map<string, string>;
  dryRun?: boolean | undefined;
  onWarning?: ((message: string) => void) | undefined;
}

export interface Write {
  file: string;
  /** What the file must still hold; undefined if it is gone. */
  from: string | Buffer | undefined;
  to: string;
  /** Where `from` is copied first. */
  backup: string;
}

interface SaveRequest {
  write?: Write | undefined;
  /** Receipts, by path. */
  files?: Record<string, object>;
  record?: DecisionRecord | undefined;
}

/** Recorded before a user's file is rewritten. Paths are relative to the state root. */
const intentSchema = z.object({
  format_version: z.number(),
  file: z.string(),
  hash: z.string(),
  /** The user's files in the same folder whose names look like those of pawl's temporary files. */
  lookalikes: z.array(z.string()),
  files: z.record(z.string(), z.custom<object>(isRecord)),
  /** The line for the decision log. */
  entry: decisionSchema.optional(),
});
type Intent = z.infer<typeof intentSchema>;

/** A backup's name never ends in `.md`, so that no agent loads it as a skill. */
export function newBackupPath(root: string): string {
  return join(root, 'backups', `${newId()}.bak`);
}

/**
 * The only place where a skill's file changes. Call it inside `withSkillLock`. If the process is killed at any point,
 * the file is whole, and the next command either completes the records or finds that nothing happened.
 */
export function save(store: SkillStore, request: SaveRequest): void {
  const { write, files = {} } = request;
  const wrote = write && { from: sha256(write.from ?? ''), to: sha256(write.to) };
  const record = request.record && { ...request.record, time: new Date().toISOString(), wrote };
  if (store.dryRun) {
    if (write) store.unsaved.set(write.file, write.to);
    if (record) store.records.push(record);
    return;
  }
  const saved = {
    files: Object.fromEntries(Object.entries(files).map(([path, value]) => [relative(store.root, path), value])),
    entry: record,
  };
  if (write) rewrite(store, write, saved);
  try {
    writeRecords(store, saved);
  } catch (error) {
    const known = asPawlError(error);
    if (!write || !known) throw error;
    const kept = write.from === undefined ? '' : `, and its earlier text is in ${write.backup}`;
    throw new PawlError(`${known.message}\n${write.file} was changed${kept}. The next command will record that.`);
  }
}

function rewrite(store: SkillStore, { file, from, to, backup }: Write, saved: Pick<Intent, 'files' | 'entry'>): void {
  if (from !== undefined) writeAtomic(backup, from);
  writeJson(intentFile(store), {
    format_version: FORMAT_VERSION,
    file: relative(store.root, file),
    hash: sha256(to),
    lookalikes: temporaryFiles(file).map((path) => basename(path)),
    ...saved,
  } satisfies Intent);
  try {
    if (hashOnDisk(file) !== (from === undefined ? undefined : sha256(from))) {
      throw new PawlError(`${file} changed while pawl was working on it, and was left alone. Run the command again.`);
    }
    writeAtomic(file, to);
  } catch (error) {
    rmSync(intentFile(store));
    throw error;
  }
}

function writeRecords(store: SkillStore, { files, entry: record }: Pick<Intent, 'files' | 'entry'>): void {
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
  const file = resolve(store.root, intent.file);
  for (const path of temporaryFiles(file)) if (!intent.lookalikes.includes(basename(path))) rmSync(path);
  const written = hashOnDisk(file) === intent.hash;
  writeRecords(store, written ? intent : { files: {} });
  if (written) store.onWarning?.(`An interrupted command had already changed ${file}. Its receipt is now recorded.`);
}

function intentFile(store: SkillStore): string {
  return join(stateFolder(store), 'intent.json');
}

function hashOnDisk(file: string): string | undefined {
  return ifPresent(() => sha256(readFileSync(file)));
}

/** An atomic write goes through `<file>.<digits>`, which a kill leaves behind. */
function temporaryFiles(file: string): string[] {
  const real = realPath(file);
  return listFolder(dirname(real))
    .filter((name) => name.replace(/\.\d+$/, '\0') === `${basename(real)}\0`)
    .map((name) => join(dirname(real), name));
}
