import { lstatSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { splitNul, tryGit } from '../../git/git.js';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { asPawlError, UsageError } from '../../system/errors.js';
import { isInside, listFolder, realPath } from '../../system/files.js';
import { findProgram } from '../../system/process.js';
import { clip, sha256 } from '../../system/text.js';
import type { FileChange } from '../candidate.js';
import { isInstructionFile, readSkillFile, skillFile } from '../find.js';
import { pluginRootOf } from '../plugin.js';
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
  /** SKILL.md, or the instruction file. */
  text: string;
  /** The name of that file. */
  fileName: string;
  isInstructionFile: boolean;
  /** The skill's other files. */
  files: TrialFile[];
  /** The rest of the plugin that it belongs to, and the skill's path in that. */
  plugin: { files: TrialFile[]; skillPath: string } | undefined;
  /** Of all those files, and of them with the text. */
  filesHash: string;
  hash: string;
  listing: SkillListing;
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

type Reading = { skill: string; suite?: Suite | undefined; stateRoot: string; alsoHidden?: string[] };

/** The skill as it is on disk, or as `changes` would make it. */
export async function readSkillVersion(reading: Reading, changes: readonly FileChange[] = []): Promise<SkillVersion> {
  const skill = resolve(reading.skill);
  const main = skillFile(skill);
  const changed = (path: string): string | undefined =>
    changes.find(({ file }) => realPath(file) === realPath(path))?.after;
  const text = changed(main) ?? readSkillFile(main);
  const hidden = [...keptFromAgents(reading), ...(reading.alsoHidden ?? []), main, realPath(main)];
  const created = changes.flatMap(({ file, before }) => (before === null ? file : []));
  const paths = main === skill ? [] : [...filesUnder(skill, hidden), ...created];
  // The order is that of a skill on disk, so that an edit which is kept still finds its trials.
  const files = paths.sort(inWalkOrder).map((from): TrialFile => {
    const [name, content] = [relative(skill, from), changed(from)];
    if (content === undefined) return { name, from };
    // As the file will be once the edit is saved.
    return {
      name,
      content,
      executable: created.includes(from) ? content.startsWith('#!') : (statSync(from).mode & 0o100) > 0,
    };
  });
  const plugin = await readPlugin(skill, hidden);
  const filesHash = hashFiles(files) + (plugin ? hashFiles(plugin.files) : '');
  const listing = listingOf(text, main === skill ? skill.replace(/\.\w+$/, '') : skill);
  return {
    text,
    fileName: basename(main),
    isInstructionFile: main === skill,
    files,
    plugin,
    filesHash,
    hash: sha256(text + filesHash),
    listing,
  };
}

function inWalkOrder(a: string, b: string): number {
  return a.replaceAll(sep, '\0') < b.replaceAll(sep, '\0') ? -1 : 1;
}

/** The suite and the state root. One that holds the skill itself, as with `--state-root .`, cannot be left out whole. */
export function keptFromAgents({ skill, suite, stateRoot }: Reading): string[] {
  return [...hiddenPaths(skill, suite), ...(isInside(stateRoot, skill) ? [] : [resolve(stateRoot)])];
}

async function readPlugin(skill: string, hidden: readonly string[]): Promise<SkillVersion['plugin']> {
  const root = pluginRootOf(skill);
  // An AGENTS.md or a prompt in a plugin's repository is no part of the plugin.
  if (root === undefined || (isInstructionFile(skill) && !/^(agents|commands)\//.test(relative(root, skill))))
    return undefined;
  const files = await projectFiles(root, [...hidden, skill, realPath(skill), join(root, 'evals')]);
  return { files, skillPath: relative(root, skill) };
}

/** The files of a project's folder, without those that git ignores, such as builds and `.env`. */
export async function projectFiles(top: string, hidden: readonly string[]): Promise<TrialFile[]> {
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const listed = findProgram('git') ? await tryGit(top, args) : undefined;
  // A folder that is itself ignored is listed as `./`, and is then taken whole.
  const ignored = new Set(splitNul(listed?.stdout.toString() ?? '').map((name) => resolve(top, name)));
  return filesUnder(top, hidden, { skipped: ignored }).map((from) => ({ name: relative(top, from), from }));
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
export function filesUnder(
  top: string,
  hidden: readonly string[],
  { links = true, skipped }: { links?: boolean; skipped?: ReadonlySet<string> } = {},
): string[] {
  const walk = (folder: string, above: readonly string[]): string[] => {
    const real = realPath(folder);
    if (above.some((parent) => isInside(real, parent))) return [];
    return listFolder(folder)
      .sort()
      .flatMap((name) => {
        const path = join(folder, name);
        const kind =
          NOT_COPIED.has(name) || skipped?.has(path)
            ? undefined
            : unlessUnreadable(() => (links ? statSync : lstatSync)(path));
        if (kind === undefined || kind.isSymbolicLink() || isAmong(hidden, path)) return [];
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
    .filter(
      (neighbour) => unlessUnreadable(() => isInstructionFile(join(parent, neighbour))) === isInstructionFile(skill),
    )
    .flatMap((neighbour) => {
      const text = unlessUnreadable(() => readSkillFile(skillFile(join(parent, neighbour))));
      const other = listingOf(text ?? '', join(parent, neighbour.replace(/\.md$/i, '')));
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
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UsageError || asPawlError(error)) return undefined;
    throw error;
  }
}
