import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesOf } from '../find.js';
import { isStateRoot } from '../state-root.js';

export const MOST_FILES = 5000;

/** The files that ship with a skill. All paths are absolute. */
export interface Bundle {
  folder: string;
  
  main: string;
  /** Without the main file, hidden folders, installed packages, and other skills nested in this one. */
  files: string[];
  /** False when the listing stopped at `MOST_FILES`. */
  complete: boolean;
  /** The files with this name in any letter case, the main one included. */
  named(name: string): string[];
}

export function listBundle(main: string): Bundle {
  const folder = dirname(main);
  const files: string[] = [];
  const pending = [folder];
  for (const current of pending) {
    if (files.length > MOST_FILES) break;
    const entries = entriesOf(current) ?? [];
    if (current !== folder && (entries.some(({ name }) => name === 'SKILL.md') || isStateRoot(current))) continue;
    for (const entry of entries) {
      const path = join(current, entry.name);
      if (entry.isDirectory()) {
        if (!/^(?:\..*|node_modules|__pycache__|venv)$/.test(entry.name)) pending.push(path);
      } else if (path !== main && (entry.isFile() || isFile(path))) files.push(path);
    }
  }
  const fold = (name: string): string => name.normalize('NFC').toLowerCase();
  const byName = new Map<string, string[]>();
  for (const path of [main, ...files]) {
    const name = fold(basename(path));
    byName
      .set(name, byName.get(name) ?? [])
      .get(name)
      ?.push(path);
  }
  return {
    folder,
    
    main,
    files: files.slice(0, MOST_FILES),
    complete: files.length <= MOST_FILES,
    named: (name) => byName.get(fold(name)) ?? [],
  };
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
