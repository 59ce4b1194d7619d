import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { isInside, realPath } from '../../../system/files.js';
import { entriesOf, mainFileAmong } from '../../find.js';
import { pluginRootOf } from '../../plugin.js';
import { STATE_MARKER } from '../../state-root.js';
import { byFoldedName, fold, type Spelling, spellingFrom } from './spelling.js';
import { foldersUpToRepository } from './surroundings.js';

export const MOST_FILES = 5000;

const NOT_SHIPPED = /^(?:\..*|node_modules|__pycache__|venv)$/;

/** The files that ship with a skill, or one instruction file. All paths are absolute. */
export interface SkillFiles {
  folder: string;
  main: string;
  /** True for an instruction file. The folder around it is not its own, and is not listed. */
  alone: boolean;
  /** Without the main file, hidden folders, installed packages, and other skills nested in this one. */
  files: string[];
  /** False when the listing stopped at `MOST_FILES`. */
  complete: boolean;
  /** The files with this name in any letter case, the main one included. */
  named(name: string): string[];
  spelling: Spelling;
  /** The folder that the main file is really in, once symbolic links are followed. */
  realFolder: string;
  /** Where an agent may be working: the folder, the real one, and those above them in their repositories. */
  workingFolders: string[];
  pluginRoot: string | undefined;
}

/** `path` is a skill's folder or an instruction file. The `unsaved` files, by real path, count as being on disk. */
export function listSkillFiles(path: string, unsaved: readonly string[]): SkillFiles {
  const alone = isFile(path) || unsaved.includes(realPath(path));
  const folder = alone ? dirname(path) : path;
  const real = realPath(folder);
  const added = unsaved
    .filter((file) => !existsSync(file))
    .map((file) => (isInside(real, file) ? join(folder, relative(real, file)) : file));
  const { main, files } = alone ? { main: path, files: [] } : walk(folder, added);
  const byName = byFoldedName([main, ...files]);
  const realFolder = dirname(realPath(main));
  return {
    folder,
    main,
    alone,
    files: files.slice(0, MOST_FILES),
    complete: files.length <= MOST_FILES,
    named: (name) => byName.get(fold(name)) ?? [],
    spelling: spellingFrom(folder, added),
    realFolder,
    workingFolders: [...new Set([folder, realFolder].flatMap(foldersUpToRepository))],
    pluginRoot: pluginRootOf(folder) ?? pluginRootOf(realFolder),
  };
}

function walk(folder: string, added: readonly string[]): { main: string; files: string[] } {
  const own = entriesOf(folder) ?? [];
  const ownNames = own.map(({ name }) => name);
  const main = mainFileAmong(folder, ownNames);
  const ships = (file: string): boolean =>
    !relative(folder, dirname(file))
      .split(sep)
      .some((name) => NOT_SHIPPED.test(name));
  const files = added.filter((file) => file !== main && ships(file));
  const pending = [folder];
  for (const current of pending) {
    if (files.length > MOST_FILES) break;
    const entries = current === folder ? own : (entriesOf(current) ?? []);
    if (current !== folder && entries.some(({ name }) => name === 'SKILL.md' || name === STATE_MARKER)) continue;
    for (const entry of entries) {
      const path = join(current, entry.name);
      if (entry.isDirectory()) {
        if (!NOT_SHIPPED.test(entry.name)) pending.push(path);
      } else if (path !== main && (entry.isFile() || isFile(path))) files.push(path);
    }
  }
  return { main, files };
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
