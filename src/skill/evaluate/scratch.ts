import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { filesUnder } from './subject.js';
import type { Placed } from './suite-files.js';

/** Runs `work` in a new temporary folder, far from the skill and the state root, and removes it afterwards. */
export async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-')));
  try {
    return await work(folder);
  } finally {
    try {
      rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {
      // An agent may leave a read-only folder. Litter in the temporary folder is no reason to lose a paid trial.
    }
  }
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
