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
import type { Placed } from '../suite/suite-files.js';
import { NoVerdict } from './evaluator.js';
import { filesUnder } from './skill-version.js';

const PREFIX = 'pawl-';

/** Runs `work` in a new temporary folder, far from the skill and the state root, and removes it afterwards. */
export function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  return withTempFolder(PREFIX, work);
}

/**
 * The same, but the folder outlives a kill, an abort or a failed log-in. The file `note` names it, so that the restarted
 * run gets it back with what an agent had made there.
 */
export async function inLastingScratch<T>(note: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = notedScratch(note) ?? makeTempFolder(PREFIX);
  writeAtomic(note, basename(folder));
  const forget = (): void => {
    rmSync(note, { force: true });
    discardTempFolder(folder);
  };
  try {
    const result = await work(folder);
    forget();
    return result;
  } catch (error) {
    // This ends the run in good order, so no restart will come for the folder.
    if (error instanceof NoVerdict) forget();
    throw error;
  }
}

/** The folder will be emptied and removed, so it must be one that pawl can have made for this user. */
function notedScratch(note: string): string | undefined {
  const name = ifPresent(() => readFileSync(note, 'utf8')) ?? '';
  if (!/^pawl-\w{6}$/.test(name)) return undefined;
  const folder = join(realpathSync(tmpdir()), name);
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  return stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid) ? folder : undefined;
}

export function resetFolder(folder: string, files: readonly Placed[]): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { mode: 0o700 });
  place(folder, files);
}

/** Writes copies, never links, and replaces whatever an agent has put in their way. */
export function place(folder: string, files: readonly Placed[]): void {
  for (const file of files) {
    const path = join(folder, file.name);
    if ('from' in file && statSync(file.from).isDirectory()) {
      place(
        folder,
        filesUnder(file.from, []).map((from) => ({ name: join(file.name, relative(file.from, from)), from })),
      );
      continue;
    }
    makeRealFolder(folder, dirname(path));
    rmSync(path, { recursive: true, force: true });
    if ('content' in file) writeFileSync(path, file.content);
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
