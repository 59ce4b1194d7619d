import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { ifPresent } from './files.js';

/** Paths are bytes here, since a string cannot hold a name that is not UTF-8. */
function children(folder: Buffer): Buffer[] {
  return readdirSync(folder, 'buffer').map((name) => Buffer.concat([folder, Buffer.from('/'), name]));
}

/** Gives the owner full access to every folder at or below `path`, without following links. Returns the total size. */
function makeRemovable(path: Buffer): number {
  const stats = ifPresent(() => lstatSync(path));
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700);
  return children(path).reduce((sum, child) => sum + makeRemovable(child), 0);
}

/** Removes a file, a link or a whole folder, read-only parts included. What a link points at is left alone. */
export function removeTree(path: string | Buffer): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    makeRemovable(Buffer.from(path));
    ifPresent(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
  }
}

/** As `removeTree`, and returns the size of the removed files. */
export function removeAndCountBytes(path: string): number {
  const bytes = makeRemovable(Buffer.from(path));
  removeTree(path);
  return bytes;
}
