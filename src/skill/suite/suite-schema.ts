import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { messageOf } from '../../system/errors.js';
import { isRecord } from '../../system/json.js';
import { oneLine } from '../../system/text.js';

/** An error message that says what was found and what was expected. */
function wanted(what: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) =>
      input === undefined || input === null || input === ''
        ? `missing; give ${what}`
        : `found ${oneLine(JSON.stringify(input), 60)}; give ${what}`,
  };
}

/** A map that refuses unknown keys, since a misspelt `holdout` would otherwise show a task to the proposer. */
function fields<Shape extends z.ZodRawShape>(shape: Shape, what: string): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown field ${issue.keys.join(', ')}; the fields are ${Object.keys(shape).join(', ')}`
        : wanted(what).error(issue),
  });
}

/** YAML is read with every scalar as text, so that `expected: [007, 1.50, no]` keeps those exact strings. */
const text = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z.string(wanted('some text')).refine((value) => value.trim() !== '', wanted('some text')),
);

const flag = z.preprocess(
  (value) => {
    if (/^(true|yes|on|1)$/i.test(String(value))) return true;
    return /^(false|no|off|0)$/i.test(String(value)) ? false : value;
  },
  z.boolean(wanted('true or false')),
);

function numberIn(least: number, most: number, what: string): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\s*[\d.]+\s*$/.test(value) ? Number(value) : value),
    z.number(wanted(what)).min(least, wanted(what)).max(most, wanted(what)),
  );
}

function listOf<T>(item: z.ZodType<T>, what: string): z.ZodType<T[]> {
  return z.preprocess(
    (value) => (typeof value === 'string' || typeof value === 'number' ? [value] : value),
    z.array(item, wanted(what)).min(1, wanted(what)),
  );
}

/** Takes JavaScript's syntax, and the forms that Python spells differently: `(?i)`, `(?P<name>`, `\A` and `\Z`. */
export function compilePattern(pattern: string): RegExp {
  const [opening = '', flags = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const python: Record<string, string> = { '\\A': '(?<![^])', '\\Z': '(?![^])', '(?P<': '(?<' };
  const source = pattern.slice(opening.length).replace(/\\.|\(\?P</g, (found) => python[found] ?? found);
  return new RegExp(source, flags + (/\\[pP]\{/.test(source) ? 'u' : ''));
}

const pattern = text.superRefine((value, context) => {
  try {
    compilePattern(value);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

const expected = listOf(text, 'a list of at least one piece of text');
const threshold = numberIn(0, 1, 'a number from 0 to 1').default(0.7);
const TYPES = 'contains, not_contains, regex, command, pytest or llm-rubric';

const judge = z.discriminatedUnion(
  'type',
  [
    fields({ type: z.literal('contains'), expected }, 'a judge'),
    fields({ type: z.literal('not_contains'), expected }, 'a judge'),
    fields({ type: z.literal('regex'), pattern }, 'a judge'),
    fields({ type: z.literal('command'), command: text.optional(), test_file: text.optional() }, 'a judge').refine(
      (value) => value.command !== undefined || value.test_file !== undefined,
      { path: ['command'], error: 'missing; give a shell command that exits 0 for a pass' },
    ),
    fields({ type: z.literal('pytest'), test_file: text }, 'a judge'),
    fields({ type: z.literal('llm-rubric'), rubric: text, pass_threshold: threshold }, 'a judge'),
  ],
  {
    error: ({ input }) =>
      isRecord(input) ? wanted(TYPES).error({ input: input.type }) : wanted('a map with a type').error({ input }),
  },
);

export type JudgeSpec = z.infer<typeof judge>;

/** Paths to copy, or a map from a file's name to its content. */
const files = z
  .union([z.array(text), z.record(z.string(), z.string()), text.transform((path) => [path])], {
    error: 'give a list of paths, or a map from file name to content',
  })
  .default([]);

/** Accepts other spellings of a judge type, such as `Contains`, `not-contains` and `llm_rubric`. */
function normalizeType(value: unknown): unknown {
  if (!isRecord(value) || typeof value.type !== 'string') return value;
  const type = value.type.trim().toLowerCase().replace(/[ -]/g, '_');
  return { ...value, type: type === 'llm_rubric' ? 'llm-rubric' : type };
}

const taskFields = {
  id: text,
  prompt: text,
  judge: z.preprocess(normalizeType, judge),
  timeout_seconds: numberIn(0.001, 86_400, 'a number of seconds').optional(),
  files,
  holdout: flag.optional(),
};

/** Drops a task's extra keys, which are notes. A key close to a field's name is kept, to be reported as a typo. */
function dropNotes(task: unknown): unknown {
  const resemblesField = (key: string): boolean =>
    /^(timeout|held)/i.test(key) ||
    Object.keys(taskFields).some((field) => distance(key.toLowerCase(), field) <= Math.floor(field.length / 3));
  return isRecord(task) ? Object.fromEntries(Object.entries(task).filter(([key]) => resemblesField(key))) : task;
}

export const taskSchema = z.preprocess(dropNotes, fields(taskFields, 'a map with id, prompt and judge'));

export type TaskSpec = z.infer<typeof taskSchema>;

const statement = z.preprocess((value) => (isRecord(value) ? (value.text ?? value.description ?? value) : value), text);
const statements = z.array(statement, wanted('a list of statements')).default([]);

/** An entry of skill-creator's evals.json, as a task that a model grades. */
export const evalSchema = z
  .object(
    {
      id: text,
      prompt: text,
      expected_output: z.string(wanted('some text')).default(''),
      files,
      expectations: statements,
      assertions: statements,
      holdout: flag.optional(),
    },
    wanted('a map with id and prompt'),
  )
  .refine((entry) => entry.expected_output.trim() !== '' || entry.expectations.length + entry.assertions.length > 0, {
    path: ['expected_output'],
    error: 'missing; give expected_output, expectations or assertions to grade by',
  })
  .transform(({ expected_output, expectations, assertions, ...entry }): TaskSpec => {
    const criteria = [...expectations, ...assertions].map((line) => `- ${line}`);
    const rubric = [
      ...(expected_output.trim() ? [`Expected output: ${expected_output}`] : []),
      ...(criteria.length > 0 ? ['Score the share of these that hold:', ...criteria] : []),
    ];
    return { ...entry, judge: { type: 'llm-rubric', rubric: rubric.join('\n'), pass_threshold: 0.7 } };
  });

export const triggerSchema = z.object(
  { id: text.optional(), query: text, should_trigger: flag, holdout: flag.optional() },
  wanted('a map with query and should_trigger'),
);
