import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { decodeText } from '../../system/decode.js';
import { ifPresent, listFolder, readFileEnd } from '../../system/files.js';
import { skillFile } from '../find.js';
import { pluginRootOf } from '../plugin.js';
import type { Remarks } from './remarks.js';

/** The skill or the instruction file that a suite is read for. */
export interface Owner {
  /** The skill's folder, or the folder that holds the instruction file. */
  folder: string;
  /** Set for an instruction file. */
  file: string | undefined;
  pluginRoot: string | undefined;
}

/** `skill` is a skill's folder, its SKILL.md, or an instruction file. */
export function ownerAt(skill: string): Owner {
  const path = resolve(skill);
  const isFile = ifPresent(() => statSync(path))?.isFile() ?? false;
  const file = isFile && basename(path).toLowerCase() !== 'skill.md' ? path : undefined;
  return { folder: isFile ? dirname(path) : path, file, pluginRoot: pluginRootOf(path) };
}

/** `reviewer` for `reviewer.md`. */
export function stemOf(file: string): string {
  return basename(file).replace(/(?<=.)\.[^.]+$/, '');
}

/** The names by which a suite may tell the owner from the other skills of its plugin. */
export interface Names {
  own: string[];
  others: string[];
  /** Whether the suite is one that the plugin's skills have in common. */
  shared: boolean;
}

export function namesOf({ folder, file, pluginRoot }: Owner, shared: boolean): Names {
  const own = file === undefined ? skillNames(folder) : [plainName(stemOf(file))];
  if (!shared || pluginRoot === undefined) return { own, others: [], shared };
  const others = [dirname(folder), join(pluginRoot, 'skills')]
    .flatMap((parent) => listFolder(parent).map((name) => join(parent, name)))
    .concat(pluginRoot)
    .filter((other) => other !== folder && existsSync(join(other, 'SKILL.md')))
    .flatMap(skillNames);
  return { own, others: [...new Set(others)].filter((name) => !own.includes(name)), shared };
}

function skillNames(folder: string): string[] {
  const frontmatter = parseFrontmatter(textOf(skillFile(folder)));
  const name = frontmatter.status === 'ok' ? frontmatter.fields.name : undefined;
  return [basename(folder), ...(typeof name === 'string' ? [name] : [])].map(plainName);
}

/** The text of one of a skill's files. One that is missing or is not text has none: `pawl skill check` reports it. */
export function textOf(path: string): string {
  const bytes = ifPresent(() => (statSync(path).isFile() ? readFileEnd(path, 2 ** 22).bytes : undefined));
  return (bytes && decodeText(bytes)) ?? '';
}

/** `/demo`, `$demo` and `plugin:demo` are all `demo`. */
export function plainName(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/^(.*:|[/$])/, '');
}

/** What an entry says of the skill that it is for. */
export interface Label {
  /** For warnings. */
  subject: string;
  /** Empty if it names none. */
  skills: string[];
  /** Whether it only says that its request should, or should not, load a skill. Undefined for a task. */
  loads: boolean | undefined;
}

/**
 * The entries that are for the owner. Where several skills share a suite, a task that names no skill is taken only if
 * no entry names one. A request that should load no skill is taken along with the owner's other entries.
 */
export function ownEntries<T extends Label>(entries: readonly T[], names: Names, remarks: Remarks): T[] {
  if (!names.shared) return [...entries];
  const isOwn = ({ skills }: Label): boolean => skills.some((name) => names.own.includes(name));
  const isForOther = ({ skills }: Label): boolean => skills.some((name) => names.others.includes(name));
  const hasOwn = entries.some(isOwn);
  const isLabelled = hasOwn || entries.some(isForOther);
  return entries.filter((entry) => {
    if (isOwn(entry) || names.others.length === 0) return true;
    if (isForOther(entry)) return false;
    if (entry.loads === false) return hasOwn;
    const isTaken = entry.loads === undefined && !isLabelled;
    const outcome = isTaken ? 'it is used for each of them' : 'it is left out';
    remarks.warn(entry.subject, `it names none of the plugin's skills, so ${outcome}.`);
    return isTaken;
  });
}
