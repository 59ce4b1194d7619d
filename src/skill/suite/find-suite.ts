import { existsSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { isInside, listFolder } from '../../system/files.js';
import { evalFolderOf, listsSkill } from '../plugin.js';
import { type Owner, stemOf } from './owner.js';
import { caseFoldersIn } from './plugin-cases.js';

/** A file of tasks or triggers, or a folder of cases. */
export interface Source {
  path: string;
  /** Whether it is the plugin's, and so may cover other skills too. */
  shared: boolean;
  /** Whether its name or place leaves it in doubt that it was meant for this skill. */
  guessed: boolean;
}

const TASK_NAMES = /^(task[_-]suite\.(ya?ml|json)|evals\.json)$/i;
const TRIGGER_NAMES = /^(triggers?([_-]evals?)?|eval[_-]set)\.(json|ya?ml)$/i;
const RARER_TRIGGER_NAMES =
  /^(trigger(s|ing)?[_.-](evals?[_-])?(queries|tests|cases|set)|(evals?|queries)[_.-](triggers?|queries))\.(json|ya?ml)$/i;
const NAMED_SUITE = /\.task[_-]suite\.(ya?ml|json)$/i;

/** Whether a file of this name would be read as a suite. */
export function isSuiteName(name: string): boolean {
  return [TASK_NAMES, TRIGGER_NAMES, RARER_TRIGGER_NAMES, NAMED_SUITE].some((names) => names.test(name));
}

function filesIn(folders: readonly string[], names: RegExp): string[] {
  return folders.flatMap((folder) =>
    listFolder(folder)
      .filter((name) => names.test(name))
      .sort()
      .reverse()
      .map((name) => join(folder, name)),
  );
}

function usualFolders(folder: string): string[] {
  return [folder, join(folder, 'evals'), join(folder, 'tests')];
}

/** The root of the plugin that ships this skill. One under `.claude/` is not shipped, unless a manifest lists it. */
function sharedRoot({ folder, file, pluginRoot }: Owner): string | undefined {
  if (file !== undefined || pluginRoot === undefined || pluginRoot === folder) return undefined;
  const steps = relative(pluginRoot, folder).split(sep);
  const isAside = steps.some((step) => /^(\.|(evals|tests)$)/.test(step));
  return isAside && !listsSkill(pluginRoot, folder) ? undefined : pluginRoot;
}

/** The plugin's files with these names: those in a folder named after the skill, and then those that it shares. */
function pluginSources(owner: Owner, names: RegExp): Source[] {
  const root = sharedRoot(owner);
  if (root === undefined) return [];
  const evals = evalFolderOf(root);
  return [
    ...filesIn([join(evals, basename(owner.folder))], names).map((path) => ({ path, shared: false, guessed: true })),
    ...filesIn([root, evals, join(root, 'tests')], names).map((path) => ({ path, shared: true, guessed: true })),
  ];
}

function caseSources(folder: string, shared: boolean): Source[] {
  return caseFoldersIn(folder).length > 0 ? [{ path: folder, shared, guessed: true }] : [];
}

const certain = (path: string): Source => ({ path, shared: false, guessed: false });

/** Where the owner's tasks may be, the likeliest first. */
export function taskSources(owner: Owner): Source[] {
  const { folder, file, pluginRoot } = owner;
  const folders = usualFolders(folder);
  const isOwn = (path: string): boolean => basename(path).replace(NAMED_SUITE, '') === stemOf(file ?? '');
  const root = sharedRoot(owner);
  return [
    ...(file === undefined ? [] : filesIn(folders, NAMED_SUITE).filter(isOwn).map(certain)),
    ...filesIn(folders, TASK_NAMES).map(certain),
    ...caseSources(pluginRoot === folder ? evalFolderOf(folder) : join(folder, 'evals'), false),
    ...pluginSources(owner, TASK_NAMES),
    ...(root === undefined ? [] : caseSources(evalFolderOf(root), true)),
  ];
}

export function triggerSources(owner: Owner): Source[] {
  const folders = usualFolders(owner.folder);
  return [
    ...filesIn(folders, TRIGGER_NAMES).map(certain),
    ...filesIn(folders, RARER_TRIGGER_NAMES).map((path) => ({ path, shared: false, guessed: true })),
    ...pluginSources(owner, TRIGGER_NAMES),
    ...pluginSources(owner, RARER_TRIGGER_NAMES),
  ];
}

/** Every file and folder near the owner that holds a suite, be it the owner's or a neighbour's. */
export function suitePlaces(owner: Owner): string[] {
  const root = sharedRoot(owner);
  const evals = join(owner.folder, 'evals');
  const suites = [...taskSources(owner), ...triggerSources(owner)]
    .map(({ path }) => path)
    .concat(filesIn(usualFolders(owner.folder), NAMED_SUITE));
  return [
    ...suites,
    // Beside an instruction file, this folder may be the project's own code.
    ...(owner.file === undefined || suites.some((path) => isInside(evals, path)) ? [evals] : []),
    ...(root === undefined ? [] : [evalFolderOf(root)].filter(existsSync)),
  ];
}
