import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { ifPresent, isInside } from '../../system/files.js';
import type { JudgeSpec, TaskSpec } from './suite-schema.js';

/** A file of a trial's scratch folder: copied from a path, or written out. */
export type TrialFile = { name: string; from: string } | { name: string; content: string };

export interface TaskFiles {
  /** Given to the agent. */
  inputs: TrialFile[];
  /** Read by the judge, and hidden from every agent. `name` is the path as the judge gives it. */
  judgeFiles: { name: string; from: string }[];
}

/** Finds the files that a task names. `onFault` gets a message with the field and what is wrong with it. */
export function locateFiles(entry: TaskSpec, suitePath: string, onFault: (message: string) => void): TaskFiles {
  // skill-creator keeps its suite in evals/ and writes paths relative to the skill's folder.
  const home = dirname(suitePath);
  const bases = ['evals', 'tests'].includes(basename(home)) ? [home, dirname(home)] : [home];
  const find = (name: string): string | undefined => bases.map((base) => resolve(base, name)).find(existsSync);
  const need = (field: string, given: string): { name: string; from: string }[] => {
    const name = given.replaceAll('\\', '/');
    const from = find(name);
    if (from === undefined) onFault(`${field}: ${given} does not exist in ${bases.join(' or ')}`);
    return from === undefined ? [] : [{ name: staysInside(name) ? name : basename(name), from }];
  };
  const inputs: TrialFile[] = Array.isArray(entry.files)
    ? entry.files.flatMap((name) => need('files', name))
    : Object.entries(entry.files).map(([name, content]) => ({ name, content }));
  for (const { name } of inputs)
    if (!staysInside(name)) onFault(`files: ${name} leaves the task's folder; give a plain name`);
  const given = new Set(inputs.map(({ name }) => resolve(name)));
  const named = commandWords(entry.judge).flatMap((name) => {
    const from = basename(name) === 'SKILL.md' || given.has(resolve(name)) ? undefined : find(name);
    const isOwn = from !== undefined && (!isAbsolute(name) || bases.some((base) => isInside(base, from)));
    return isOwn && ifPresent(() => statSync(from))?.isFile() ? [{ name, from }] : [];
  });
  const testFile = 'test_file' in entry.judge ? entry.judge.test_file : undefined;
  return { inputs, judgeFiles: [...(testFile === undefined ? [] : need('judge.test_file', testFile)), ...named] };
}

/** Whether a relative name stays below the folder that it is resolved in. */
export function staysInside(name: string): boolean {
  const root = `${sep}root`;
  return !isAbsolute(name) && isInside(root, resolve(root, name)) && relative(root, resolve(root, name)) !== '';
}

/** The words of a judge's command that could be paths. */
function commandWords(judge: JudgeSpec): string[] {
  if (judge.type !== 'command' || judge.command === undefined) return [];
  const words = [...judge.command.matchAll(/"([^"]*)"|'([^']*)'|([^\s"';|&<>()=]+)/g)];
  const plain = words.map((match) => (match[1] ?? match[2] ?? match[3] ?? '').replace(/^\$\{?PAWL_SUITE_DIR\}?\//, ''));
  return [...new Set(plain)].filter((word) => word !== '' && word.length < 256 && !word.includes('\0'));
}
