import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { sizeFault } from '../markdown/limits.js';
import { decodeForEditing, encodingFault } from '../system/decode.js';
import { errorCode, UsageError } from '../system/errors.js';
import { ifPresent, listFolder } from '../system/files.js';
import { STATE_MARKER } from './state-root.js';

const SKILL_FILE = 'SKILL.md';

function isSkillFileName(name: string): boolean {
  return name.toLowerCase() === 'skill.md';
}

/** Whether a host loads the file as the instructions of the project that it is in. */
export function isProjectInstructions(file: string): boolean {
  return /^(?:AGENTS|CLAUDE|GEMINI)(?:\.\w+)?\.md$/.test(basename(file));
}

/** Whether a path is a Markdown file that stands alone, such as AGENTS.md or a prompt, and not a skill or one of its files. */
export function isInstructionFile(path: string): boolean {
  const name = basename(path);
  if (!/\.(md|mdc|markdown)$/i.test(name) || !ifPresent(() => statSync(path))?.isFile()) return false;
  return isProjectInstructions(name) || !listFolder(dirname(path)).some(isSkillFileName);
}

/** What an existing path names: an instruction file, or else a skill's folder. */
export function skillPathOf(given: string): string {
  const path = resolve(given);
  return statSync(path).isDirectory() || isInstructionFile(path) ? path : dirname(path);
}

/** A skill's main file as it is spelt on disk, which may be `skill.md`. An instruction file is its own main file. */
export function skillFile(skill: string): string {
  return isInstructionFile(skill) ? skill : mainFileAmong(skill, listFolder(skill));
}

export function mainFileAmong(folder: string, entries: readonly string[]): string {
  const names = entries.filter(isSkillFileName);
  return join(folder, names.includes(SKILL_FILE) ? SKILL_FILE : (names[0] ?? SKILL_FILE));
}

/**
 * The absolute folder of every skill that the paths name, each once. A path is a skill's folder, its `SKILL.md`, or a
 * tree. An instruction file that is named is listed as itself. An unreadable folder is listed too, so that the caller can report it and continue with the rest. For a path
 * with no skill, the error goes to `onBadPath` if that is given, and is thrown otherwise.
 */
export function findSkills(paths: readonly string[], onBadPath?: (error: unknown) => void): string[] {
  const found = new Map<string, string>();
  for (const path of paths) {
    try {
      for (const folder of skillsAt(path)) {
        const real = realpathSync.native(folder);
        if (!found.has(real)) found.set(real, folder);
      }
    } catch (error) {
      if (!onBadPath) throw error;
      onBadPath(error);
    }
  }
  return [...found.values()];
}

function skillsAt(given: string): string[] {
  const path = resolve(given);
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw missingFile(given);
  if (!stats.isDirectory()) {
    if (isSkillFileName(basename(path))) return [dirname(path)];
    if (isInstructionFile(path)) return [path];
    throw new UsageError(
      `${given} is not a SKILL.md. Give a skill's folder, its SKILL.md, a folder of skills, or a Markdown file of instructions that is no part of a skill.`,
    );
  }
  const skills = skillsUnder(path);
  if (skills.length > 0) return skills;
  const similar = listFolder(path).find((name) => /^skills?\.(md|markdown|txt)/i.test(name));
  const remedy = similar
    ? `Rename ${similar} to SKILL.md.`
    : "Give a skill's folder, a folder of skills, or a file such as AGENTS.md.";
  throw new UsageError(`There is no SKILL.md in or below ${given}. ${remedy}`);
}

function skillsUnder(top: string): string[] {
  const skills: string[] = [];
  const seen = new Set<string>();
  // Links are followed last, so that a skill which can also be reached directly is listed under its own path.
  const roots = [top];
  const walk = (folder: string, real: string): void => {
    if (seen.has(real)) return;
    seen.add(real);
    const entries = entriesOf(folder);
    if (folder !== top && entries?.some(({ name }) => name === STATE_MARKER)) return;
    if (!entries || entries.some((entry) => isSkillEntry(folder, entry, folder === top))) skills.push(folder);
    for (const entry of entries ?? []) {
      if (!entry.isDirectory() && !entry.isSymbolicLink()) continue;
      const path = join(folder, entry.name);
      if (entry.name === '.git' || entry.name === 'node_modules') continue;
      if (entry.isDirectory()) walk(path, join(real, entry.name));
      else if (leadsToSkills(path)) roots.push(path);
    }
  };
  for (const root of roots) walk(root, realpathSync.native(root));
  return skills.sort();
}

/** A folder's entries by name, or undefined if it may not be read. */
export function entriesOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    if (errorCode(error) === 'EACCES' || errorCode(error) === 'EPERM') return undefined;
    throw error;
  }
}

/** Below the top folder, a `skill.md` with no frontmatter is more likely a page about skills than a skill. */
function isSkillEntry(folder: string, entry: Dirent, isTop: boolean): boolean {
  if (entry.isDirectory() || !isSkillFileName(entry.name)) return false;
  if (isTop || entry.name === SKILL_FILE) return true;
  try {
    return /^\s*---\s[\s\S]{0,2000}?^(name|description):/m.test(readSkillFile(join(folder, entry.name)).slice(0, 4000));
  } catch {
    return true;
  }
}

/** Only links to skills are followed: skills are often installed so, but another link might lead to the whole disk. */
function leadsToSkills(link: string): boolean {
  try {
    return readdirSync(link).some(isSkillFileName) || basename(link) === 'skills';
  } catch {
    return false;
  }
}

/** A file that exists, but is too large, is not UTF-8 text, or is not a regular file. */
export class UnusableFile extends UsageError {
  constructor(
    path: string,
    readonly kind: 'size' | 'encoding' | 'type',
    /** Continues a sentence that begins with the file's name. */
    readonly fault: string,
    readonly line = 1,
  ) {
    super(`${path} ${fault}`);
  }
}

/** A file's exact text, with its BOM. Refuses what could not be written back byte for byte. */
export function readSkillFile(path: string): string {
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw missingFile(path);
  if (!stats.isFile()) throw new UnusableFile(path, 'type', 'is not a regular file.');
  const excess = sizeFault(stats.size);
  if (excess) throw new UnusableFile(path, 'size', `has ${excess}. Move the bulk into files that it links to.`);
  if (stats.size === 0) return '';
  const bytes = readFileSync(path);
  const text = decodeForEditing(bytes);
  if (text !== undefined) return text;
  const { line, reason } = encodingFault(bytes);
  const fault = `is not UTF-8 text: ${reason}. Save it again with the encoding UTF-8.`;
  throw new UnusableFile(path, 'encoding', fault, line);
}

function missingFile(path: string): UsageError {
  const name = basename(path);
  const other = listFolder(dirname(path)).find((entry) => entry.toLowerCase() === name.toLowerCase());
  if (other === name) return new UsageError(`${path} is a symbolic link to nothing. Fix the link.`);
  const remedy = other ? `There is ${other}, in another letter case: rename it to ${name}.` : 'Check its spelling.';
  return new UsageError(`${path} does not exist. ${remedy}`);
}
