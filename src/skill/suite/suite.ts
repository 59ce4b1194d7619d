import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import type * as z from 'zod';
import { messageOf, UsageError } from '../../system/errors.js';
import { ifPresent, isInside, listFolder, readText, realPath } from '../../system/files.js';
import { checkFormatVersion, isRecord, parseUserJson } from '../../system/json.js';
import { oneLine, sha256 } from '../../system/text.js';
import { slug } from '../candidate.js';
import { locateFiles, type TaskFiles } from './suite-files.js';
import { evalSchema, type JudgeSpec, type TaskSpec, taskSchema, triggerSchema } from './suite-schema.js';

interface BaseTask {
  id: string;
  prompt: string;
  /** Hidden from the proposer. */
  holdout: boolean;
}

/** Work for an agent that has the skill loaded. */
export interface WorkTask extends BaseTask, TaskFiles {
  kind: 'work';
  judge: JudgeSpec;
  timeoutSeconds: number | undefined;
  /** The folder of the file that the task is in. */
  home: string;
}

/** A request for which the skill should, or should not, be chosen by its description. */
export interface TriggerTask extends BaseTask {
  kind: 'trigger';
  shouldTrigger: boolean;
}

export type Task = WorkTask | TriggerTask;

export interface Suite {
  /** The files that it was read from. */
  paths: string[];
  tasks: Task[];
  modelWritten: boolean;
}

const TASK_NAMES = /^(task[_-]suite\.(ya?ml|json)|evals\.json)$/i;
const TRIGGER_NAMES = /^(triggers?([_-]evals?)?|eval[_-]set)\.(json|ya?ml)$/i;

function suiteFiles(skill: string, names: RegExp): string[] {
  return ['.', 'evals', 'tests'].flatMap((folder) =>
    listFolder(resolve(skill, folder))
      .filter((name) => names.test(name))
      .sort()
      .reverse()
      .map((name) => resolve(skill, folder, name)),
  );
}

/** The suite in a skill's folder: its tasks if it has any, else its trigger list. */
export function findSuite(skill: string): string | undefined {
  return findTaskFile(skill) ?? findTriggerFile(skill);
}

export function findTaskFile(skill: string): string | undefined {
  return suiteFiles(skill, TASK_NAMES)[0];
}

export function findTriggerFile(skill: string): string | undefined {
  return suiteFiles(skill, TRIGGER_NAMES)[0];
}

/** The suite that was named, or else the skill's own tasks together with its own trigger list. */
export function loadSuite(skill: string, given?: string): Suite | undefined {
  if (given !== undefined) return readSuite(given);
  const suites = [findTaskFile(skill), findTriggerFile(skill)].flatMap((path) => (path ? readSuite(path) : []));
  if (suites.length === 0) return undefined;
  const tasks = suites.flatMap((suite) => suite.tasks);
  const paths = suites.flatMap((suite) => suite.paths);
  throwIfFaults(paths.join(' with '), repeatedIds(tasks));
  return { paths, tasks, modelWritten: suites.some((suite) => suite.modelWritten) };
}

/** Reads a task_suite.yaml, an evals.json or a trigger list. One error lists all faults, with task and field. */
export function readSuite(given: string): Suite {
  const path = resolve(given);
  return suiteFrom(parseFile(path), path);
}

/** The suite that a file at `path` would be, if it held `top`. */
export function suiteFrom(top: Record<string, unknown>, path: string): Suite {
  checkFormatVersion(path, { format_version: Number(top.format_version) }, 1);
  const faults: string[] = [];
  const read = <T>(key: string, schema: z.ZodType<T>): T[] => readEntries(top[key], key, schema, faults);
  const work = [...read('tasks', taskSchema), ...read('evals', evalSchema)].map((entry) => toWork(entry, path, faults));
  const triggers = read('triggers', triggerSchema).map(({ id, query, should_trigger, holdout }) => ({
    kind: 'trigger' as const,
    id: id ?? `${[...slug(query)].slice(0, 30).join('')}-${sha256(query).slice(0, 6)}`,
    prompt: query,
    shouldTrigger: should_trigger,
    holdout,
  }));
  const tasks = [...holdOut(work), ...holdOut(triggers)];
  if (tasks.length + faults.length === 0) faults.push('tasks: missing; give a list of at least one task');
  throwIfFaults(path, [...faults, ...repeatedIds(tasks)]);
  return { paths: [path], tasks, modelWritten: /^(true|yes)$/i.test(String(top.model_written)) };
}

/** Whether running the suite runs commands that it names, which needs the user's consent. */
export function runsCommands(suite: Suite): boolean {
  return suite.tasks.some((task) => task.kind === 'work' && ['command', 'pytest'].includes(task.judge.type));
}

/** Files and folders that no agent may see: every suite of the skill, and what the judges read. */
export function hiddenPaths(skill: string, suite?: Suite): string[] {
  const judged = suite?.tasks.flatMap((task) => (task.kind === 'work' ? task.judgeFiles : [])) ?? [];
  const own = [...suiteFiles(skill, TASK_NAMES), ...suiteFiles(skill, TRIGGER_NAMES), resolve(skill, 'evals')];
  return withRealPaths([...own, ...(suite?.paths ?? []), ...judged.map((file) => file.from)]);
}

/** Files and folders that no edit may target: the hidden ones, and the tasks' inputs. Test a path with `isAmong`. */
export function protectedPaths(skill: string, suite?: Suite): string[] {
  const inputs = suite?.tasks.flatMap((task) => (task.kind === 'work' ? task.inputs : [])) ?? [];
  return [...hiddenPaths(skill, suite), ...withRealPaths(inputs.flatMap((file) => ('from' in file ? file.from : [])))];
}

/** Whether `path`, or the file that it links to, is one of `paths` or lies under one. */
export function isAmong(paths: readonly string[], path: string): boolean {
  return withRealPaths([resolve(path)]).some((spelling) => paths.some((other) => isInside(other, spelling)));
}

function withRealPaths(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, realPath(path)]))];
}

function parseFile(path: string): Record<string, unknown> {
  const text = ifPresent(() => statSync(path))?.isDirectory() ? undefined : readText(path);
  if (text === undefined)
    throw new UsageError(`${path} is not a file. Give a task suite, or draft one: pawl skill suite`);
  // A suite pasted from a chat may have a code fence. Blanking the fence keeps the line numbers.
  const bare = text.replace(/^(\s*)```\w*(\r?\n[\s\S]*\n)```\s*$/, '$1$2');
  const value = /\.json[c5]?$/i.test(path) ? parseUserJson(bare, path) : parseYaml(bare, path);
  if (!Array.isArray(value)) return isRecord(value) ? value : {};
  const has = (key: string): boolean => value.some((entry) => isRecord(entry) && key in entry);
  return { [has('query') ? 'triggers' : has('judge') ? 'tasks' : 'evals']: value };
}

function parseYaml(text: string, path: string): unknown {
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { schema: 'failsafe', merge: true, logLevel: 'silent' });
  try {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new UsageError(`${path} is not valid YAML: ${messageOf(error).trimEnd()}\nCorrect that line.`);
  }
}

/** YAML's `null` and `~` arrive as text, like every other scalar. */
function isBlank(value: unknown): boolean {
  return value === undefined || value === null || value === '' || value === 'null' || value === '~';
}

function readEntries<T>(list: unknown, key: string, schema: z.ZodType<T>, faults: string[]): T[] {
  if (isBlank(list)) return [];
  if (!Array.isArray(list)) faults.push(`${key}: give a list, each entry starting with "- "`);
  return (Array.isArray(list) ? list : []).flatMap((entry: unknown, index) => {
    // A field that was left blank is a field that was not given.
    const filled = isRecord(entry) ? Object.entries(entry).filter(([, value]) => !isBlank(value)) : [];
    const given = Object.fromEntries(filled);
    const result = schema.safeParse(isRecord(entry) ? given : entry);
    if (result.success) return [result.data];
    const kind = key === 'triggers' ? 'trigger' : 'task';
    const name = ['string', 'number'].includes(typeof given.id)
      ? `"${oneLine(String(given.id), 60)}"`
      : `number ${index + 1}`;
    for (const { path, message } of result.error.issues) {
      faults.push(`${kind} ${name}${path.length > 0 ? ', ' : ''}${path.join('.')}: ${message}`);
    }
    return [];
  });
}

type HoldoutOptional<T> = Omit<T, 'holdout'> & { holdout: boolean | undefined };

function toWork(entry: TaskSpec, path: string, faults: string[]): HoldoutOptional<WorkTask> {
  const { id, prompt, judge, holdout, timeout_seconds: timeoutSeconds } = entry;
  const files = locateFiles(entry, path, (message) => faults.push(`task "${id}", ${message}`));
  return { kind: 'work', id, prompt, judge, holdout, timeoutSeconds, home: dirname(path), ...files };
}

/** Holds out the marked tasks; with none marked and six or more, a third, by a hash of the id. */
function holdOut<T extends { id: string; holdout: boolean | undefined }>(tasks: T[]): (T & { holdout: boolean })[] {
  const wanted = tasks.length < 6 || tasks.some((task) => task.holdout) ? 0 : Math.floor(tasks.length / 3);
  const hashes = tasks.filter((task) => task.holdout === undefined).map((task) => sha256(task.id));
  const chosen = new Set(hashes.sort().slice(0, wanted));
  return tasks.map((task) => ({ ...task, holdout: task.holdout ?? chosen.has(sha256(task.id)) }));
}

function repeatedIds(tasks: readonly Task[]): string[] {
  const ids = new Set<string>();
  return tasks.flatMap(({ id, kind, prompt }) => {
    if (ids.size < ids.add(id).size) return [];
    return kind === 'work'
      ? `task "${id}", id: used twice`
      : `trigger "${oneLine(prompt, 60)}", query or id: used twice`;
  });
}

function throwIfFaults(path: string, faults: string[]): void {
  if (faults.length === 0) return;
  throw new UsageError(
    `${path} is not a valid task suite:\n  ${faults.join('\n  ')}\nCorrect it and run the command again.`,
  );
}
