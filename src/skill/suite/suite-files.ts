import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { ancestors, isInside } from '../../system/files.js';
import { type CommandWord, commandWords } from './command-words.js';
import { commandsOf } from './judge-schema.js';
import type { Owner } from './owner.js';
import type { TaskSpec } from './suite-schema.js';

/** A file of a trial's scratch folder: copied from a path, or written out. */
export type TrialFile = { name: string; from: string } | { name: string; content: string; executable?: boolean };

/** A file that a judge names. */
interface JudgeFile {
  /** Its path in the trial's folder. It is not copied there if this leaves the folder. */
  name: string;
  from: string;
  /** As the suite has it. */
  word: string;
}

export interface TaskFiles {
  /** Given to the agent. */
  inputs: TrialFile[];
  /** Read by the judge or the set-up. No edit may change them, and those that are not part of the skill are hidden. */
  judgeFiles: JudgeFile[];
  /** What the trial's folder starts as. `folder` is absolute. */
  workspace?: { folder?: string; commit?: string };
  /** A Bash script that makes the task's files. Run it with `runSetup`, before the agent starts. */
  setup?: string;
}

type OnFault = (message: string) => void;

/** skill-creator keeps its suite in evals/ and writes paths relative to the skill's folder. */
function basesOf(home: string): string[] {
  if (['evals', 'tests'].includes(basename(home))) return [home, dirname(home)];
  return [home];
}

function findIn(bases: readonly string[], name: string): string | undefined {
  return bases.map((base) => resolve(base, name.replaceAll('\\', '/'))).find(existsSync);
}

/** The file or folder that a suite in `home` means by `name`. */
export function findNear(name: string, home: string): string | undefined {
  return findIn(basesOf(home), name);
}

/** Finds the files that a task names. `onFault` gets a message with the field and what is wrong with it. */
export function locateFiles(entry: TaskSpec, home: string, owner: Owner, onFault: OnFault): TaskFiles {
  const bases = [...new Set([...basesOf(home), owner.folder, owner.pluginRoot ?? home])];
  const need = (field: string, word: string): JudgeFile[] => {
    const [name, from] = [word.replaceAll('\\', '/'), findIn(bases, word)];
    if (from === undefined) onFault(`${field}: ${word} does not exist in ${bases.join(' or ')}`);
    return from === undefined ? [] : [{ name: staysInside(name) ? name : basename(name), from, word }];
  };
  const inputs = entry.files.flatMap((file): TrialFile[] =>
    typeof file === 'string' ? need('files', file).map(({ name, from }) => ({ name, from })) : [file],
  );
  for (const { name } of inputs)
    if (!staysInside(name)) onFault(`files: ${name} leaves the task's folder; give a plain name`);
  const folder = entry.folder === undefined ? undefined : need('folder', entry.folder)[0]?.from;
  if (folder !== undefined && !statSync(folder).isDirectory())
    onFault(`folder: ${entry.folder} is a file; give a folder, or list the file under files`);
  const workspace = { ...(folder ? { folder } : {}), ...(entry.commit ? { commit: entry.commit.trim() } : {}) };
  const start = folder ?? (entry.commit === undefined ? undefined : repositoryOf(home));
  const isTasks = (name: string): boolean =>
    inputs.some((input) => isInside(resolve(input.name), resolve(name))) ||
    (start !== undefined && !/^(\.\/)?evals\//.test(name) && existsSync(join(start, name)));
  const judgeFiles = commandsOf(entry.judge).flatMap((check) => [
    ...(check.test_file === undefined ? [] : need('judge.test_file', check.test_file)),
    ...commandWords((check.type === 'command' && check.command) || '')
      .filter((word) => word.variable !== undefined || !isTasks(word.path))
      .flatMap((word) => namedFile(word, home, owner)),
  ]);
  const setup = entry.setup === undefined ? undefined : need('scaffold_script', entry.setup)[0];
  return {
    inputs,
    judgeFiles: [...judgeFiles, ...(setup ? [{ ...setup, name: `../${setup.name}` }] : [])],
    ...(start === undefined && entry.commit === undefined ? {} : { workspace }),
    ...(setup ? { setup: setup.from } : {}),
  };
}

/** The file that a word of a command names, if there is one. Wherever the suite is, it may run the skill's scripts. */
function namedFile({ path, variable, isRun }: CommandWord, home: string, owner: Owner): JudgeFile[] {
  const root = { CLAUDE_SKILL_DIR: owner.folder, CLAUDE_PLUGIN_ROOT: owner.pluginRoot ?? owner.folder }[variable ?? ''];
  const bases = root === undefined ? [...basesOf(home), ...(isRun ? [owner.folder] : [])] : [root];
  const from = basename(path) === 'SKILL.md' ? undefined : findIn(bases, path);
  if (from === undefined || from === owner.file || !statSync(from).isFile()) return [];
  if (isAbsolute(path) && !bases.some((base) => isInside(base, from))) return [];
  // A file that is reached through a variable is read where it is, and must not replace one of the trial's.
  return [{ name: variable === undefined ? path : `../${path}`, from, word: wordOf({ path, variable }) }];
}

export function wordOf({ path, variable }: Pick<CommandWord, 'path' | 'variable'>): string {
  return variable === undefined ? path : `$${variable}/${path}`;
}

function repositoryOf(folder: string): string | undefined {
  return ancestors(folder).find((path) => existsSync(join(path, '.git')));
}

/** Whether a relative name stays below the folder that it is resolved in. */
export function staysInside(name: string): boolean {
  const root = `${sep}root`;
  return !isAbsolute(name) && isInside(root, resolve(root, name)) && relative(root, resolve(root, name)) !== '';
}
