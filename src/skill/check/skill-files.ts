import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, mainFileAmong } from '../find.js';
import { STATE_MARKER } from '../state-root.js';

export const MOST_FILES = 5000;

/** The files that ship with a skill. All paths are absolute. */
export interface SkillFiles {
  folder: string;
  main: string;
  /** Without the main file, hidden folders, installed packages, and other skills nested in this one. */
  files: string[];
  /** False when the listing stopped at `MOST_FILES`. */
  complete: boolean;
  /** The files with this name in any letter case, the main one included. */
  named(name: string): string[];
}

export function listSkillFiles(folder: string): SkillFiles {
  const own = entriesOf(folder) ?? [];
  const ownNames = own.map(({ name }) => name);
  const main = mainFileAmong(folder, ownNames);
  const files: string[] = [];
  const pending = [folder];
  for (const current of pending) {
    if (files.length > MOST_FILES) break;
    const entries = current === folder ? own : (entriesOf(current) ?? []);
    if (current !== folder && entries.some(({ name }) => name === 'SKILL.md' || name === STATE_MARKER)) continue;
    for (const entry of entries) {
      const path = join(current, entry.name);
      if (entry.isDirectory()) {
        if (!/^(?:\..*|node_modules|__pycache__|venv)$/.test(entry.name)) pending.push(path);
      } else if (path !== main && (entry.isFile() || isFile(path))) files.push(path);
    }
  }
  const byName = new Map<string, string[]>();
  const named = (name: string): string[] => byName.get(fold(name)) ?? [];
  for (const path of [main, ...files]) byName.set(fold(basename(path)), [...named(basename(path)), path]);
  return { folder, main, files: files.slice(0, MOST_FILES), complete: files.length <= MOST_FILES, named };
}

function fold(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
