import * as z from 'zod';
import { messageOf } from '../../system/errors.js';
import { isRecord } from '../../system/json.js';
import { fields, flag, listOf, numberIn, text, wanted } from './fields.js';

/** Takes JavaScript's syntax, and the forms that Python spells differently: `(?i)`, `(?P<name>`, `\A` and `\Z`. */
export function compilePattern(pattern: string, flags = ''): RegExp {
  const [opening = '', inline = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const python: Record<string, string> = { '\\A': '(?<![^])', '\\Z': '(?![^])', '(?P<': '(?<' };
  const source = pattern.slice(opening.length).replace(/\\.|\(\?P</g, (found) => python[found] ?? found);
  return new RegExp(source, [...new Set(flags + inline + (/\\[pP]\{/.test(source) ? 'u' : ''))].join(''));
}

const pattern = text.superRefine((value, context) => {
  try {
    compilePattern(value);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

const expected = listOf(text, 'a list of at least one piece of text');
const count = numberIn(0, 1e6, 'a number of times');
export const share = numberIn(0, 1, 'a number from 0 to 1');
/** The least score that passes, where a model grades and the suite gives none. */
export const GRADED_THRESHOLD = 0.7;

const command = { type: z.literal('command'), command: text.optional(), test_file: text.optional() };
const namesCommand = (value: { command?: unknown; test_file?: unknown }): boolean =>
  value.command !== undefined || value.test_file !== undefined;
const NO_COMMAND = { path: ['command'], error: 'missing; give a shell command that exits 0 for a pass' };

function oneOf(types: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) =>
      isRecord(input) ? wanted(types).error({ input: input.type }) : wanted('a map with a type').error({ input }),
  };
}

/** Accepts other spellings of a type, such as `Contains`, `not-contains` and `llm_rubric`. */
function normalizeType(value: unknown): unknown {
  if (!isRecord(value) || typeof value.type !== 'string') return value;
  const type = value.type.trim().toLowerCase().replace(/[ -]/g, '_');
  return { ...value, type: type === 'llm_rubric' ? 'llm-rubric' : type };
}

export const judgeSchema = z.preprocess(
  normalizeType,
  z.discriminatedUnion(
    'type',
    [
      fields({ type: z.literal('contains'), expected }, 'a judge'),
      fields({ type: z.literal('not_contains'), expected }, 'a judge'),
      fields({ type: z.literal('regex'), pattern }, 'a judge'),
      fields(command, 'a judge').refine(namesCommand, NO_COMMAND),
      fields({ type: z.literal('pytest'), test_file: text }, 'a judge'),
      fields(
        { type: z.literal('llm-rubric'), rubric: text, pass_threshold: share.default(GRADED_THRESHOLD) },
        'a judge',
      ),
    ],
    oneOf('contains, not_contains, regex, command, pytest or llm-rubric'),
  ),
);

const TARGETS = ['answer', 'output', 'file_names', 'steps'] as const;
/** What a check reads: a target, or one file of the trial's folder. The default is the answer. */
const subject = { target: z.enum(TARGETS, wanted(TARGETS.join(', '))).optional(), file: text.optional() };
const common = { text: text.optional(), weight: numberIn(1e-6, 1e6, 'a number above 0').optional() };
const flags = z.string(wanted('letters among imsu')).regex(/^[gimsu]*$/, wanted('letters among imsu'));
const expression = { pattern, flags: flags.optional(), ...subject, ...common };
const call = { tool: text, input_match: pattern.optional() };
const toolCall = z.preprocess(
  (value) => (typeof value === 'string' ? { tool: value } : value),
  fields(call, "a tool's name"),
);
const WHAT = 'an assertion';

/** One entry of a task's `assertions`. Plain text is a statement for the grader. */
export const checkSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { type: 'llm-rubric', rubric: value } : normalizeType(value)),
  z.discriminatedUnion(
    'type',
    [
      fields({ type: z.literal('contains'), expected, ...subject, ...common }, WHAT),
      fields({ type: z.literal('not_contains'), expected, ...subject, ...common }, WHAT),
      fields({ type: z.literal('regex'), count: count.optional(), ...expression }, WHAT),
      fields({ type: z.literal('not_regex'), ...expression }, WHAT),
      fields(
        { type: z.literal('file_exists'), path: text, exists: flag.optional(), created: flag.optional(), ...common },
        WHAT,
      ),
      fields({ type: z.literal('tool_used'), ...call, min: count.optional(), max: count.optional(), ...common }, WHAT),
      fields({ type: z.literal('tool_order'), before: toolCall, after: toolCall, ...common }, WHAT),
      fields({ ...command, ...common }, WHAT).refine(namesCommand, NO_COMMAND),
      fields({ type: z.literal('pytest'), test_file: text, ...common }, WHAT),
      fields({ type: z.literal('llm-rubric'), rubric: text, ...subject, ...common }, WHAT),
    ],
    oneOf(
      'contains, not_contains, regex, not_regex, file_exists, tool_used, tool_order, command, pytest or llm-rubric',
    ),
  ),
);

export type Check = z.infer<typeof checkSchema>;
export type CheckOf<Type extends Check['type']> = Extract<Check, { type: Type }>;
export type CommandCheck = CheckOf<'command' | 'pytest'>;

/** A check with its name, which no other assertion of the task has. */
export type Assertion = Check & { text: string; weight: number };

export interface AssertionsSpec {
  type: 'assertions';
  assertions: Assertion[];
  pass_threshold: number;
  /** A description of a good answer. The grader reads it, and it earns no score of its own. */
  expected_output?: string | undefined;
}

export type JudgeSpec = z.infer<typeof judgeSchema> | AssertionsSpec;

export function assertionsOf(checks: readonly Check[]): Assertion[] {
  const times = new Map<string, number>();
  return checks.flatMap(onePerString).map((check) => {
    const name = check.text ?? nameOf(check);
    const time = (times.get(name) ?? 0) + 1;
    times.set(name, time);
    return { ...check, text: time === 1 ? name : `${name} (${time})`, weight: check.weight ?? 1 };
  });
}

function onePerString(check: Check): Check[] {
  return 'expected' in check && check.text === undefined
    ? check.expected.map((one) => ({ ...check, expected: [one] }))
    : [check];
}

/** For a check with no `text`: its fields as the suite has them. */
function nameOf(check: Check): string {
  if (check.type === 'llm-rubric') return check.rubric;
  const { type, weight: _, ...given } = check;
  const [first, ...rest] = Object.entries(given).filter(([, value]) => value !== undefined);
  const shown = (value: unknown): string => (isRecord(value) ? Object.values(value).join(' ') : String(value));
  return [`${type}: ${shown(first?.[1])}`, ...rest.map(([key, value]) => `${key}: ${shown(value)}`)].join(', ');
}

export function isCommand<T extends { type: string }>(check: T): check is Extract<T, { type: 'command' | 'pytest' }> {
  return check.type === 'command' || check.type === 'pytest';
}

/** Whether each trial costs a call of the grader. */
export function callsGrader(judge: JudgeSpec): boolean {
  return (judge.type === 'assertions' ? judge.assertions : [judge]).some(({ type }) => type === 'llm-rubric');
}

/** The parts of a judge that run code. */
export function commandsOf(judge: JudgeSpec): CommandCheck[] {
  if (judge.type === 'assertions') return judge.assertions.filter(isCommand);
  return isCommand(judge) ? [judge] : [];
}
