import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { asPawlError, PawlError } from '../system/errors.js';
import { ifPresent, listFolder, writeAtomic, writeJson } from '../system/files.js';
import { appendJournal } from '../system/journal.js';
import { readStored } from '../system/json.js';
import { sha256 } from '../system/text.js';
import { type Entry, journalIn, stateFolder } from './journal.js';
import { FORMAT_VERSION, newId, realPath, storedShape } from './state-root.js';

/** The part of an open skill that saving needs. */
interface Store {
  root: string;
  folder: string;
  entries: Entry[];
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

interface Step {
  write?: Write | undefined;
  /** Receipts, by path. */
  files?: Record<string, object>;
  entry?: Entry | undefined;
}

/** Recorded before a user's file is rewritten. Paths count from the state root. */
interface Intent {
  format_version: number;
  file: string;
  hash: string;
  /** Neighbours that only look like our temporary file. */
  lookalikes: string[];
  files: Record<string, object>;
  entry?: Entry | undefined;
}

const intentShape = storedShape<Intent>({ file: 'string', hash: 'string', lookalikes: 'object', files: 'object' });

/** A backup's name never ends in `.md`, so that no agent loads it as a skill. */
export function newBackupPath(root: string): string {
  return join(root, 'backups', `${newId()}.bak`);
}

/**
 * The one place where a skill's file changes, under the lock that `changing` holds. Whenever the process is killed, the
 * file is whole, and the next command either completes the records or finds that nothing happened.
 */
export function save(store: Store, step: Step): void {
  const { write, files = {} } = step;
  const wrote = write && { from: sha256(write.from ?? ''), to: sha256(write.to) };
  const entry = step.entry && { ...step.entry, time: new Date().toISOString(), wrote };
  if (store.dryRun) {
    if (write) store.unsaved.set(write.file, write.to);
    if (entry) store.entries.push(entry);
    return;
  }
  const records = {
    files: Object.fromEntries(Object.entries(files).map(([path, value]) => [relative(store.root, path), value])),
    entry,
  };
  if (write) rewrite(store, write, records);
  try {
    keepRecords(store, records);
  } catch (error) {
    const known = asPawlError(error);
    if (!write || !known) throw error;
    const kept = write.from === undefined ? '' : `, and its earlier text is in ${write.backup}`;
    throw new PawlError(`${known.message}\n${write.file} was changed${kept}. The next command will record that.`);
  }
}

function rewrite(store: Store, { file, from, to, backup }: Write, records: Pick<Intent, 'files' | 'entry'>): void {
  if (from !== undefined) writeAtomic(backup, from);
  writeJson(intentFile(store), {
    format_version: FORMAT_VERSION,
    file: relative(store.root, file),
    hash: sha256(to),
    lookalikes: temporaryFiles(file).map((path) => basename(path)),
    ...records,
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

function keepRecords(store: Store, { files, entry }: Pick<Intent, 'files' | 'entry'>): void {
  for (const [path, value] of Object.entries(files)) writeJson(resolve(store.root, path), value);
  if (entry && JSON.stringify(entry) !== JSON.stringify(store.entries.at(-1))) {
    appendJournal(journalIn(stateFolder(store)), entry);
    store.entries.push(entry);
  }
  rmSync(intentFile(store), { force: true });
}

export function wasInterrupted(store: Store): boolean {
  return existsSync(intentFile(store));
}

export function finishInterruptedSave(store: Store): void {
  const remedy = `Delete it. An interrupted edit may then lack its receipt; its backup is the newest in ${join(store.root, 'backups')}.`;
  const intent = readStored(intentFile(store), intentShape, FORMAT_VERSION, remedy);
  if (!intent) return;
  const file = resolve(store.root, intent.file);
  for (const path of temporaryFiles(file)) if (!intent.lookalikes.includes(basename(path))) rmSync(path);
  const written = hashOnDisk(file) === intent.hash;
  keepRecords(store, written ? intent : { files: {} });
  if (written) store.onWarning?.(`An interrupted command had already changed ${file}. Its receipt is now recorded.`);
}

function intentFile(store: Store): string {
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
