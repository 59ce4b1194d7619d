import { lstatSync, mkdirSync, readdirSync, readFileSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onDisk, type RawPath } from '../../git/pool/listing.js';
import { ifPresent } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';

/**
 * Makes the folder `name` in `parent` hold these files and nothing else, whatever an agent has left there. No link is
 * followed. A file that is right already stays, since reading it is much quicker than removing it and writing it again.
 * The files' paths are ASCII, and start at the folder.
 */
export function syncFolder(parent: string, name: string, files: ReadonlyMap<string, string>): void {
  const missing = new Map([...files].map(([path, text]) => [`${name}/${path}`, Buffer.from(text)]));
  const folders = new Set([...missing.keys()].map(dirname));
  const visit = (path: RawPath): void => {
    const place = onDisk(parent, path);
    const stats = ifPresent(() => lstatSync(place));
    if (!stats) return;
    if (stats.isDirectory() && folders.has(path) && permits(stats, 0o700))
      for (const child of readdirSync(place, 'latin1')) visit(`${path}/${child}`);
    else if (holds(place, stats, missing.get(path))) missing.delete(path);
    else removeTree(place);
  };
  visit(name);
  for (const [path, bytes] of missing) {
    mkdirSync(join(parent, dirname(path)), { recursive: true });
    writeFileSync(join(parent, path), bytes);
  }
}

function permits({ mode }: Stats, bits: number): boolean {
  return (mode & bits) === bits;
}

/** A file with a second name does not count, because it could be changed through that one. */
function holds(place: Buffer, stats: Stats, bytes: Buffer | undefined): boolean {
  const isPlain = stats.isFile() && stats.nlink === 1 && permits(stats, 0o600);
  return isPlain && stats.size === bytes?.length && readFileSync(place).equals(bytes);
}
