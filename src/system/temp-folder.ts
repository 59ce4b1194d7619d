import { mkdtempSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { tempRoot } from './folders.js';
import { removeTree } from './remove.js';

/** Makes a folder in the system's temporary folder, and returns its real path. */
export function makeTempFolder(prefix: string): string {
  return realpathSync(mkdtempSync(join(tempRoot(), prefix)));
}

export function discardTempFolder(folder: string): void {
  try {
    removeTree(folder);
  } catch {
    // A failed clean-up must not lose the result of work that was paid for.
  }
}

/** Runs `work` with a new temporary folder, and removes that afterwards. */
export async function withTempFolder<T>(prefix: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = makeTempFolder(prefix);
  try {
    return await work(folder);
  } finally {
    discardTempFolder(folder);
  }
}
