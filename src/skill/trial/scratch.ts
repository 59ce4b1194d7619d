import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { ifPresent, writeAtomic } from '../../system/files.js';
import { discardTempFolder, makeTempFolder, withTempFolder } from '../../system/temp-folder.js';
import type { TrialFile } from '../suite/suite-files.js';
import { NoVerdict } from './evaluator.js';
import { filesUnder } from './skill-version.js';

const PREFIX = 'pawl-';

/** Runs `work` in a new temporary folder, away from the skill and the state root, and removes it afterwards. */
export function withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  return withTempFolder(PREFIX, work);
}

/**
 * Like `withScratch`, but the folder stays after a kill, an abort or a failed log-in. Its name is written to the file
 * `note`, so that the restarted run finds the files that the agent made.
 */
export async function withResumableScratch<T>(note: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = notedScratch(note) ?? makeTempFolder(PREFIX);
  writeAtomic(note, basename(folder));
  const cleanUp = (): void => {
    rmSync(note, { force: true });
    discardTempFolder(folder);
  };
  try {
    const result = await work(folder);
    cleanUp();
    return result;
  } catch (error) {
    // NoVerdict ends the run normally, so no restart will need the folder.
    if (error instanceof NoVerdict) cleanUp();
    throw error;
  }
}

/** The folder that `note` names. It will be deleted, so its name and owner must fit a scratch folder of this user. */
function notedScratch(note: string): string | undefined {
  const name = ifPresent(() => readFileSync(note, 'utf8')) ?? '';
  if (!/^pawl-\w{6}$/.test(name)) return undefined;
  const folder = join(realpathSync(tmpdir()), name);
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  return stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid) ? folder : undefined;
}

export function resetFolder(folder: string, files: readonly TrialFile[]): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { mode: 0o700 });
  writeTrialFiles(folder, files);
}

/** Writes copies, never links, and replaces whatever an agent has put at their paths. */
export function writeTrialFiles(folder: string, files: readonly TrialFile[]): void {
  for (const file of files) {
    const path = join(folder, file.name);
    if ('from' in file && statSync(file.from).isDirectory()) {
      const inner = filesUnder(file.from, []);
      const copies = inner.map((from) => ({ name: join(file.name, relative(file.from, from)), from }));
      writeTrialFiles(folder, copies);
      continue;
    }
    makeRealFolder(folder, dirname(path));
    rmSync(path, { recursive: true, force: true });
    if ('content' in file) writeFileSync(path, file.content, { mode: file.executable ? 0o777 : 0o666 });
    else {
      copyFileSync(file.from, path);
      chmodSync(path, statSync(path).mode | 0o200);
    }
  }
}

function makeRealFolder(top: string, folder: string): void {
  if (folder.length <= top.length) return;
  makeRealFolder(top, dirname(folder));
  if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  rmSync(folder, { force: true });
  mkdirSync(folder);
}
