import { lstatSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { asPawlError, UsageError } from '../../system/errors.js';
import { isInside, listFolder, realPath } from '../../system/files.js';
import { clip, sha256 } from '../../system/text.js';
import { readSkillFile, skillFile } from '../find.js';
import { isStateRoot } from '../state-root.js';
import { hiddenPaths, isAmong, type Suite } from '../suite/suite.js';
import type { TrialFile } from '../suite/suite-files.js';

/** What an agent sees of a skill when it chooses which one to load. */
export interface SkillListing {
  name: string;
  description: string;
}

/** One version of a skill, as an agent gets it. */
export interface SkillVersion {
  /** SKILL.md. */
  text: string;
  /** The skill's other files. */
  files: TrialFile[];
  /** Of the text and the files. */
  hash: string;
  listing: SkillListing;
}

/** The text that one of the skill's files would have. */
export interface FileChange {
  file: string;
  text: string;
}

const NOT_COPIED = new Set([
  '.git',
  'node_modules',
  '.venv',
  '__pycache__',
  '.pytest_cache',
  '.DS_Store',
  'feedback.jsonl',
]);
const MAX_NEIGHBOURS = 20;

export function readSkillVersion(
  skill: string,
  suite: Suite | undefined,
  stateRoot: string,
  change?: FileChange,
): SkillVersion {
  const main = skillFile(resolve(skill));
  const changed = (path: string): string | undefined =>
    change && realPath(change.file) === realPath(path) ? change.text : undefined;
  const text = changed(main) ?? readSkillFile(main);
  const hidden = [...hiddenPaths(skill, suite), main, realPath(main)];
  // A state root that holds the skill itself, as with `--state-root .`, cannot be left out whole.
  if (!isInside(stateRoot, skill)) hidden.push(resolve(stateRoot));
  const files = filesUnder(resolve(skill), hidden).map((from): TrialFile => {
    const [name, content] = [relative(skill, from), changed(from)];
    return content === undefined ? { name, from } : { name, content };
  });
  return { text, files, hash: sha256(text + hashFiles(files)), listing: listingOf(text, skill) };
}

export function hashFiles(files: readonly TrialFile[]): string {
  const contents = files.map((file) => {
    if ('content' in file) return [file.name, sha256(file.content)];
    const paths = statSync(file.from).isDirectory() ? filesUnder(file.from, []) : [file.from];
    return [file.name, ...paths.map((path) => relative(file.from, path) + sha256(readFileSync(path)))];
  });
  return sha256(JSON.stringify(contents));
}

/** Every regular file. A link to a parent folder is never followed, since a copy would then hold the whole tree. */
export function filesUnder(top: string, hidden: readonly string[], { links } = { links: true }): string[] {
  const walk = (folder: string, above: readonly string[]): string[] => {
    const real = realPath(folder);
    if (above.some((parent) => isInside(real, parent))) return [];
    return listFolder(folder)
      .sort()
      .flatMap((name) => {
        const path = join(folder, name);
        const kind = NOT_COPIED.has(name) ? undefined : unlessUnreadable(() => (links ? statSync : lstatSync)(path));
        if (kind === undefined || isAmong(hidden, path)) return [];
        if (kind.isDirectory()) return isStateRoot(path) ? [] : walk(path, [...above, real]);
        return kind.isFile() ? [path] : [];
      });
  };
  return walk(top, []);
}

function listingOf(text: string, folder: string): SkillListing {
  const frontmatter = parseFrontmatter(text);
  const fields = frontmatter.status === 'ok' ? frontmatter.fields : {};
  const textOf = (value: unknown): string => (typeof value === 'string' ? value.trim() : '');
  return {
    name: textOf(fields.name) || basename(resolve(folder)),
    description: `${textOf(fields.description)} ${textOf(fields.when_to_use)}`.trim(),
  };
}

/** The skill's neighbours. Of more than 20, those whose descriptions share the most words with the queries. */
export function findNeighbours(skill: string, name: string, queries: readonly string[]): SkillListing[] {
  const parent = dirname(resolve(skill));
  const asked = new Set(wordsOf(queries.join(' ')));
  return (unlessUnreadable(() => listFolder(parent)) ?? [])
    .sort()
    .filter((neighbour) => neighbour !== basename(resolve(skill)))
    .flatMap((neighbour) => {
      const text = unlessUnreadable(() => readSkillFile(skillFile(join(parent, neighbour))));
      const other = listingOf(text ?? '', join(parent, neighbour));
      if (other.description === '' || other.name === name) return [];
      const description = clip(other.description, 1024);
      const shared = new Set(wordsOf(description).filter((word) => asked.has(word))).size;
      return [{ listing: { name: other.name, description }, shared }];
    })
    .sort((a, b) => b.shared - a.shared)
    .slice(0, MAX_NEIGHBOURS)
    .map(({ listing }) => listing);
}

/** Words of four or more letters, and single Han characters, since that script has no spaces. */
function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\p{Script=Han}|[^\P{L}\p{Script=Han}]{4,}/gu) ?? [];
}

/** A broken link or a neighbour's bad file must not stop the evaluation. */
function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UsageError || asPawlError(error)) return undefined;
    throw error;
  }
}
