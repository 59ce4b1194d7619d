import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode } from '../../../system/errors.js';
import { ancestors, isInside } from '../../../system/files.js';

/**
 * An absolute path as the disk spells it, which may be in another letter case. Undefined if no file or folder matches,
 * or if several do and none exactly. The answer is the same whether or not the file system ignores letter case.
 */
export type Spelling = (path: string) => string | undefined;

/** `folder` is taken to be spelt as given. The `unsaved` files count as being on disk. */
export function spellingFrom(folder: string, unsaved: readonly string[]): Spelling {
  const added = new Set<string>();
  for (const file of unsaved) for (let path = file; !isInside(path, folder); path = dirname(path)) added.add(path);
  const above = new Set(ancestors(folder));
  const listings = new Map<string, Map<string, string[]> | undefined>();
  const known = new Map<string, string | undefined>();
  const find = (path: string): string | undefined => {
    if (above.has(path)) return path;
    const parent = spell(dirname(path));
    if (!parent) return undefined;
    if (!listings.has(parent)) listings.set(parent, listing(parent, added));
    const written = join(parent, basename(path));
    const names = listings.get(parent);
    const matches = names ? (names.get(fold(basename(path))) ?? []) : [written];
    const present = matches.filter((match) => added.has(match) || existsSync(match));
    if (present.includes(written)) return written;
    // Some file systems store an accented letter in two parts, and find it in either form.
    if (present.some((match) => match.normalize() === written.normalize()) && existsSync(written)) return written;
    return present.length === 1 ? present[0] : undefined;
  };
  const spell: Spelling = (path) => {
    if (!known.has(path)) known.set(path, find(path));
    return known.get(path);
  };
  return spell;
}

/** A folder's entries by their folded names. Undefined for a folder that may be entered but not listed. */
function listing(folder: string, added: ReadonlySet<string>): Map<string, string[]> | undefined {
  const paths = new Set([...added].filter((path) => dirname(path) === folder));
  try {
    for (const name of readdirSync(folder)) paths.add(join(folder, name));
  } catch (error) {
    if (errorCode(error) === 'EACCES' || errorCode(error) === 'EPERM') return undefined;
    if (errorCode(error) !== 'ENOENT' && errorCode(error) !== 'ENOTDIR') throw error;
  }
  return byFoldedName(paths);
}

export function byFoldedName(paths: Iterable<string>): Map<string, string[]> {
  const byName = new Map<string, string[]>();
  for (const path of paths) byName.set(fold(basename(path)), [...(byName.get(fold(basename(path))) ?? []), path]);
  return byName;
}

export function fold(name: string): string {
  return name.normalize('NFC').toLowerCase();
}
