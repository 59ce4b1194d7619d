import { statfsSync } from 'node:fs';
import { DISK_FULL, PawlError } from './errors.js';
import { ifPresent } from './files.js';

/** With less room than this, a command that failed has most likely failed for want of it. */
const LEAST_FREE_BYTES = 2 ** 20;
const LEAST_FREE_FILES = 8;

export function isDiskFull(folder: string): boolean {
  const room = ifPresent(() => statfsSync(folder));
  if (!room) return false;
  // A file system that has no fixed size, or no fixed number of files, reports a total of 0.
  return (
    (room.blocks > 0 && room.bavail * room.bsize < LEAST_FREE_BYTES) ||
    (room.files > 0 && room.ffree < LEAST_FREE_FILES)
  );
}

/** A full disk is no fault of a candidate's, and must not be recorded as one. */
export function requireFreeSpace(folders: readonly string[]): void {
  const full = folders.find(isDiskFull);
  if (full !== undefined) throw new PawlError(`No space left for ${full}.\n${DISK_FULL}`);
}
