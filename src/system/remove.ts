import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { ifPresent } from './files.js';

/** Paths are bytes here, since a name that is not UTF-8 does not survive as a string. */
function children(folder: Buffer): Buffer[] {
  return readdirSync(folder, 'buffer').map((name) => Buffer.concat([folder, Buffer.from('/'), name]));
}

/** Visits a path and all below it, opening up locked folders on the way. Links are not followed. Returns the bytes. */
function unlock(path: Buffer): number {
  const stats = ifPresent(() => lstatSync(path));
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700);
  return children(path).reduce((sum, child) => sum + unlock(child), 0);
}

/** Removes a file, a link or a whole folder, read-only parts included. What a link points at is left alone. */
export function removeTree(path: string | Buffer): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(Buffer.from(path));
    ifPresent(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
  }
}

/** As `removeTree`, returning the size of the files that went. */
export function removeCounting(path: string): number {
  const bytes = unlock(Buffer.from(path));
  removeTree(path);
  return bytes;
}
