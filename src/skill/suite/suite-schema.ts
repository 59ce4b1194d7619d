import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { isRecord } from '../../system/json.js';
import { type Fields, fields, flag, listOf, numberIn, text, wanted, without } from './fields.js';
import { assertionsOf, checkSchema, type JudgeSpec, judgeSchema, share } from './judge-schema.js';

/** A task as any format gives it, before its files are found. */
export interface TaskSpec {
  id: string;
  prompt: string;
  judge: JudgeSpec;
  /** Paths to copy, or files to write. */
  files: (string | { name: string; content: string })[];
  timeout_seconds?: number | undefined;
  holdout?: boolean | undefined;
  folder?: string | undefined;
  commit?: string | undefined;
  /** A Bash script that makes the task's files. */
  setup?: string | undefined;
}

interface TriggerSpec {
  id?: string | undefined;
  query: string;
  should_trigger: boolean;
  holdout?: boolean | undefined;
}

/** One entry of a suite. It is a task, a trigger, or both with one prompt. Its paths count from `home`. */
export interface Entry {
  home: string;
  task?: TaskSpec | undefined;
  trigger?: TriggerSpec | undefined;
}

const written = z
  .object({ path: text, content: z.string() })
  .transform(({ path, content }) => ({ name: path, content }));

export const files = z
  .union(
    [
      z.array(z.union([text, written])),
      z
        .record(z.string(), z.string())
        .transform((map) => Object.entries(map).map(([name, content]) => ({ name, content }))),
      text.transform((path) => [path]),
    ],
    { error: 'give a list of paths, or a map from file name to content' },
  )
  .default([]);

export const seconds = numberIn(0.001, 86_400, 'a number of seconds');

export const commit = text.refine(
  (value) => !/^\s*-|\p{Cc}/u.test(value),
  wanted('a commit, branch or tag, on one line and not starting with "-"'),
);

const taskFields = {
  id: text,
  prompt: text,
  judge: judgeSchema,
  timeout_seconds: seconds.optional(),
  files,
  holdout: flag.optional(),
};
const workspaceFields = { folder: text.optional(), commit: commit.optional() };
const assertionFields = {
  assertions: listOf(checkSchema, 'a list of at least one assertion'),
  pass_threshold: share.default(1),
};

const usesAssertions = (task: Fields): boolean => 'assertions' in task && !('judge' in task);

/**
 * The keys of a task that are not fields. A key close to the name of a basic field is not among them, so that it is
 * refused as a typo. The other fields are too close to usual notes for that: `commit` to `comment`, for one.
 */
export function notesOf(task: Fields): string[] {
  const isField = (key: string): boolean =>
    key in workspaceFields ||
    (key in assertionFields && usesAssertions(task)) ||
    /^(timeout|held)/i.test(key) ||
    Object.keys(taskFields).some((field) => distance(key.toLowerCase(), field) <= Math.floor(field.length / 3));
  return Object.keys(task).filter((key) => !isField(key));
}

const TASK = 'a map with id, prompt, and judge or assertions';
const dropNotes = (task: unknown): unknown => (isRecord(task) ? without(task, notesOf(task)) : task);
const { judge: _, ...plainFields } = taskFields;

/** A task with one `judge`. */
export const taskSchema = z.preprocess(dropNotes, fields({ ...taskFields, ...workspaceFields }, TASK));

const assertedSchema = z
  .preprocess(dropNotes, fields({ ...plainFields, ...workspaceFields, ...assertionFields }, TASK))
  .transform(
    ({ assertions, pass_threshold, ...task }): TaskSpec => ({
      ...task,
      judge: { type: 'assertions', assertions: assertionsOf(assertions), pass_threshold },
    }),
  );

/** The schema for an entry under `tasks`. */
export function schemaFor(task: unknown): z.ZodType<TaskSpec> {
  return isRecord(task) && usesAssertions(task) ? assertedSchema : taskSchema;
}
