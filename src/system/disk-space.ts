import { statfsSync } from 'node:fs';
import { DISK_FULL, PawlError } from './errors.js';
import { ifPresent } from './files.js';

/** With less free space than this, a command that failed has most likely failed because the disk is full. */
const MIN_FREE_BYTES = 2 ** 20;
const MIN_FREE_FILES = 8;

export function isDiskFull(folder: string): boolean {
  const stats = ifPresent(() => statfsSync(folder));
  if (!stats) return false;
  // A file system that has no fixed size, or no fixed number of files, reports a total of 0.
  const lacksBytes = stats.blocks > 0 && stats.bavail * stats.bsize < MIN_FREE_BYTES;
  return lacksBytes || (stats.files > 0 && stats.ffree < MIN_FREE_FILES);
}

/** Throws if a disk is full, so that this is not recorded as the failure of a candidate. */
export function requireFreeSpace(folders: readonly string[]): void {
  const full = folders.find(isDiskFull);
  if (full !== undefined) throw new PawlError(`No space left for ${full}.\n${DISK_FULL}`);
}
