import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UsageError } from '../../system/errors.js';
import { ifPresent, isInside, realPath } from '../../system/files.js';
import { checkFormatVersion, isRecord } from '../../system/json.js';
import { oneLine } from '../../system/text.js';
import { evalFolderOf } from '../plugin.js';
import { readEntries } from './eval-entries.js';
import { type Source, suitePlaces, taskSources, triggerSources } from './find-suite.js';
import { commandsOf } from './judge-schema.js';
import { namesOf, type Owner, ownerAt, stemOf } from './owner.js';
import { parseFile } from './parse-file.js';
import { caseFoldersIn, readCases } from './plugin-cases.js';
import { Remarks, throwIfFaults } from './remarks.js';
import { partsOfSkill } from './skill-proper.js';
import type { Entry } from './suite-schema.js';
import { joinTasks, type Task, tasksOf, type WorkTask } from './tasks.js';

export type { Task, TriggerTask, WorkTask } from './tasks.js';

// In this file, `skill` is a skill's folder or the path of an instruction file.

export interface Suite {
  /** The files that it was read from, or the folder of its cases. */
  paths: string[];
  tasks: Task[];
  modelWritten: boolean;
  /** For the user: what the suite asks for and pawl does not do. Each is a whole line, which names its file. */
  warnings: string[];
}

/** Where a new suite belongs: task_suite.yaml in a skill's folder, or reviewer.task_suite.yaml beside reviewer.md. */
export function defaultSuitePath(skill: string): string {
  const { folder, file } = ownerAt(skill);
  return join(folder, file === undefined ? 'task_suite.yaml' : `${stemOf(file)}.task_suite.yaml`);
}

/** The skill's suite: its tasks if it has any, else its trigger list. */
export function findSuite(skill: string): string | undefined {
  return findTaskFile(skill) ?? findTriggerFile(skill);
}

export function findTaskFile(skill: string): string | undefined {
  return firstFor(ownerAt(skill), taskSources);
}

export function findTriggerFile(skill: string): string | undefined {
  return firstFor(ownerAt(skill), triggerSources);
}

function firstFor(owner: Owner, sourcesOf: (owner: Owner) => Source[]): string | undefined {
  return sourcesOf(owner).find((source) => !source.guessed || isSuite(tryReading(source, owner)))?.path;
}

/** The suite that was named, or else the skill's own tasks together with its own trigger list. */
export function loadSuite(skill: string, given?: string): Suite | undefined {
  if (given !== undefined) return readSuite(given, skill);
  const owner = ownerAt(skill);
  const found = [taskSources(owner), triggerSources(owner)].flatMap((sources) => readFirst(sources, owner));
  const [suites, errors] = [found.filter(isSuite), found.filter((one) => one instanceof UsageError)];
  if (suites.length === 0 && errors[0]) throw errors[0];
  if (suites.length === 0) return undefined;
  const unread = errors.map(({ message }) => `This is not used: ${oneLine(message, 400)}`);
  return {
    paths: suites.flatMap((suite) => suite.paths),
    tasks: suites.reduce<Task[]>((tasks, suite) => joinTasks(tasks, suite.tasks), []),
    modelWritten: suites.some((suite) => suite.modelWritten),
    warnings: [...found.flatMap((one) => (one instanceof UsageError ? [] : one.warnings)), ...unread],
  };
}

function isSuite(read: Suite | UsageError): read is Suite {
  return !(read instanceof UsageError) && read.tasks.length > 0;
}

/** Reads sources up to the first that has tasks for the owner. Its warnings name the owner's sources after it. */
function readFirst([source, ...rest]: Source[], owner: Owner): (Suite | UsageError)[] {
  if (source === undefined) return [];
  const read = tryReading(source, owner);
  if (!isSuite(read)) return [read, ...readFirst(rest, owner)];
  const passed = rest.filter((other) => !other.shared || isSuite(tryReading(other, owner)));
  const warnings = passed.map(({ path }) => `${path}: it is not used, since ${source.path} comes first.`);
  return [{ ...read, warnings: [...read.warnings, ...warnings] }];
}

/** A fault in a file that may not be meant for this skill must not stop the use of one that is. */
function tryReading(source: Source, owner: Owner): Suite | UsageError {
  try {
    return readSource(source.path, owner, source.shared);
  } catch (error) {
    if (source.guessed && error instanceof UsageError) return error;
    throw error;
  }
}

/**
 * Reads a file of tasks or triggers, or a folder of cases. One error lists all faults, with task and field. A file is
 * used whole. Of a plugin's cases, those for its other skills are left out.
 */
export function readSuite(given: string, skill?: string): Suite {
  const named = /^(case\.yaml|prompt\.md)$/.test(basename(given)) ? dirname(resolve(given)) : resolve(given);
  const path = isFolder(named) && existsSync(join(named, '.claude-plugin')) ? evalFolderOf(named) : named;
  if (isFolder(path) && caseFoldersIn(path).length === 0)
    throw new UsageError(`${path} is not a file, and has no cases. Give a task suite, or draft one: pawl skill suite`);
  const owner = ownerFor(path, skill);
  const suite = readSource(path, owner, skill !== undefined && isFolder(path) && !isInside(owner.folder, path));
  if (suite.tasks.length === 0) throwIfFaults(path, ['tasks: none is for this skill', ...suite.warnings]);
  return suite;
}

/** The suite that a file at `path` would be, if it held `top`. */
export function suiteFrom(top: Record<string, unknown>, path: string): Suite {
  return fromValue(top, path, ownerFor(path), false);
}

/** With no skill given, a suite is taken to lie in its skill's folder, or in evals/ or tests/ there. */
function ownerFor(path: string, skill?: string): Owner {
  const home = dirname(path);
  return ownerAt(skill ?? (['evals', 'tests'].includes(basename(home)) ? dirname(home) : home));
}

function isFolder(path: string): boolean {
  return ifPresent(() => statSync(path))?.isDirectory() ?? false;
}

function readSource(path: string, owner: Owner, shared: boolean): Suite {
  if (!isFolder(path)) return fromValue(parseFile(path), path, owner, shared);
  const remarks = new Remarks(path);
  return fromEntries(readCases(path, namesOf(owner, shared), remarks), owner, remarks);
}

function fromValue(top: unknown, path: string, owner: Owner, shared: boolean): Suite {
  const { format_version, model_written } = isRecord(top) ? top : {};
  checkFormatVersion(path, { format_version: Number(format_version) }, 1);
  const remarks = new Remarks(path);
  const suite = fromEntries(readEntries(top, namesOf(owner, shared), remarks), owner, remarks);
  return { ...suite, modelWritten: /^(true|yes)$/i.test(String(model_written)) };
}

function fromEntries(entries: Entry[], owner: Owner, remarks: Remarks): Suite {
  const tasks = tasksOf(entries, owner, remarks);
  throwIfFaults(remarks.path, remarks.faults);
  const warnings = remarks.warnings();
  if (entries.length > 0 && tasks.length === 0) throwIfFaults(remarks.path, ['tasks: pawl can run none', ...warnings]);
  return { paths: [remarks.path], tasks, modelWritten: false, warnings };
}

function workOf(suite: Suite | undefined): WorkTask[] {
  return suite?.tasks.filter((task) => task.kind === 'work') ?? [];
}

/** Whether running the suite runs commands that it names, which needs the user's consent. */
export function runsCommands(suite: Suite): boolean {
  return workOf(suite).some((task) => task.setup !== undefined || commandsOf(task.judge).length > 0);
}

/** Files and folders that no agent may see: every suite of the skill, and the files that only the judges need. */
export function hiddenPaths(skill: string, suite?: Suite): string[] {
  const owner = ownerAt(skill);
  const judged = [...new Set(workOf(suite).flatMap((task) => task.judgeFiles.map(({ from }) => from)))];
  const needed = partsOfSkill(owner, judged);
  const sources = (suite?.paths ?? []).flatMap((path) => (isInside(path, owner.folder) ? caseFoldersIn(path) : path));
  return withRealPaths([...suitePlaces(owner), ...sources, ...judged.filter((path) => !needed.includes(path))]);
}

/** Files and folders that no edit may target: the hidden ones, and all that tasks and judges use. Test with `isAmong`. */
export function protectedPaths(skill: string, suite?: Suite): string[] {
  const used = workOf(suite).flatMap(({ inputs, judgeFiles, workspace }) => [
    ...[...inputs, ...judgeFiles].flatMap((file) => ('from' in file ? file.from : [])),
    // A task may work in the very folder that holds the skill.
    ...(workspace?.folder === undefined || isInside(workspace.folder, resolve(skill)) ? [] : [workspace.folder]),
  ]);
  return [...hiddenPaths(skill, suite), ...withRealPaths(used)];
}

/** Whether `path`, or the file that it links to, is one of `paths` or lies under one. */
export function isAmong(paths: readonly string[], path: string): boolean {
  return withRealPaths([resolve(path)]).some((spelling) => paths.some((other) => isInside(other, spelling)));
}

function withRealPaths(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, realPath(path)]))];
}
