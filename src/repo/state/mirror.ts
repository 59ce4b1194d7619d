// File operations for keeping two folders alike, while something else may be deleting one of them.
import { cpSync, linkSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifPresent, writeAtomic } from '../../system/files.js';

const QUIET_MS = 200;

/** The files and symlinks under `top`, as relative paths. A folder that is not `wanted` is not entered. */
export function listFiles(top: string, wanted: (path: string) => boolean = () => true, under = ''): string[] {
  const entries = ifPresent(() => readdirSync(join(top, under), { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    const path = under ? `${under}/${entry.name}` : entry.name;
    if (!wanted(path)) return [];
    if (entry.isDirectory()) return listFiles(top, wanted, path);
    return entry.isFile() || entry.isSymbolicLink() ? [path] : [];
  });
}

/** Waits until files have stopped vanishing from `folder`. */
export async function waitOutDeletion(folder: string): Promise<void> {
  for (let before = listFiles(folder).length; ; ) {
    await sleep(QUIET_MS);
    const after = listFiles(folder).length;
    if (after >= before) return;
    before = after;
  }
}

/** Atomically makes `to` a hard link to `from`, or a copy where linking fails. Does nothing if `from` is gone. */
export function mirrorFile(from: string, to: string): void {
  const [source, target] = [from, to].map((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (!source || areLinked(from, to)) return;
  mkdirSync(dirname(to), { recursive: true });
  const temporary = `${to}.${1e9 + Math.floor(Math.random() * 9e9)}`;
  try {
    if (source.isSymbolicLink() || !tryLink(from, temporary)) {
      if (source.size === target?.size && source.mtime.getTime() === target.mtime.getTime()) return;
      ifPresent(() => cpSync(from, temporary, { preserveTimestamps: true, verbatimSymlinks: true }));
    }
    ifPresent(() => renameSync(temporary, to));
  } finally {
    rmSync(temporary, { force: true });
  }
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

function areLinked(one: string, other: string): boolean {
  const identity = identityOf(one);
  return identity !== undefined && identity === identityOf(other);
}

/** What tells a file from another that takes its place. Undefined if there is no file. */
export function identityOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Whether `path` is a JSON Lines file that no longer begins with the lines of its `earlier` version. */
export function lostLines(path: string, earlier: string): boolean {
  if (!path.endsWith('.jsonl') || areLinked(path, earlier)) return false;
  const lines = readLines(path);
  return readLines(earlier).some((line, index) => line !== lines[index]);
}

/** Puts the lines of the `earlier` version back, ahead of those that were added since. */
export function restoreLines(path: string, earlier: string): void {
  const old = readLines(earlier);
  const known = new Set(old);
  writeAtomic(path, [...old, ...readLines(path).filter((line) => !known.has(line))].join(''));
}

/** The whole lines of a file, each with its line break. */
function readLines(path: string): string[] {
  return ifPresent(() => readFileSync(path, 'utf8'))?.match(/^[^\n]*\n/gm) ?? [];
}
