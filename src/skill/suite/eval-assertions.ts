import { isRecord } from '../../system/json.js';
import { oneLine } from '../../system/text.js';
import { asList, type Fields, isEmpty, keyWithText, textAt, without, withoutBlanks } from './fields.js';
import { type Check, checkSchema } from './judge-schema.js';

type Warn = (message: string) => void;

/** Fields that list assertions. */
const LISTS =
  /^(expectations|assertions?|asserts?|checks|graders|requirements|rubric|(\w+_)?criteria|expected_behaviou?rs?)$/i;
/** Fields that list what the output must have, or must not. */
const WANTED = /^((must|should|expected|output)_(have|contains?|includes?|match|mention|keywords|patterns)|contains)$/i;
const BANNED =
  /^((must|should|expected|output)_not_(have|contains?|includes?|match|mention)|not_contains|forbidden_(patterns|strings|phrases|keywords|terms))$/i;
/** Any other field whose name says that it is a requirement. */
const REQUIREMENT = /^(expect|must|should|required|forbid|anti_?pattern)/i;
const PER_ITEM = /^(must|should)(_not)?$|^forbidden/i;
const PATTERN_SYNTAX = /\\[bdswBDSW.()[\]{}$*+?|]|\.[*+]|\(\?|^\^|\S\|\S/;

const WORDING = ['text', 'description', 'check', 'assertion', 'criterion', 'criteria', 'rubric', 'statement'];
const OPERANDS = ['value', 'values', 'phrase', 'pattern', 'regex', 'expected', 'substring'];
const NAMES = ['id', 'name'];
const GRADED_TYPES = /^(llm|llm_rubric|llm_judge|semantic|rubric|model|judge)$/;

/** The assertions that a field of an evals.json entry states, or undefined if it is no such field. */
export function checksIn(key: string, value: unknown, warn: Warn): Check[] | undefined {
  if (LISTS.test(key)) return listed(value, warn);
  if (typeof value === 'boolean') return undefined;
  if (WANTED.test(key) || BANNED.test(key)) return searched(key, asList(value), warn);
  if (PER_ITEM.test(key)) return asList(value).map((item) => statement(`${key}: ${shown(item)}`));
  if (!REQUIREMENT.test(key)) return undefined;
  return isEmpty(value) || value === 'None' ? [] : [statement(`${key}: ${shown(value)}`)];
}

const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
const statement = (rubric: string): Check => ({ type: 'llm-rubric', rubric });

function listed(value: unknown, warn: Warn): Check[] {
  const isMap = isRecord(value) && !('type' in value) && keyWithText(value, WORDING) === undefined;
  if (isMap)
    return Object.entries(value).flatMap(
      ([key, inner]) => checksIn(key, inner, warn) ?? statement(`${key}: ${shown(inner)}`),
    );
  return asList(value)
    .filter((item) => !isEmpty(item) && shown(item).trim() !== '')
    .map((item) => (isRecord(item) ? toCheck(withoutBlanks(item), warn) : statement(shown(item))));
}

/** Such a list holds patterns, or exact words, or prose. Only the grader can judge prose, and it can judge any phrase. */
function searched(key: string, items: unknown[], warn: Warn): Check[] {
  const strings = items.map(shown);
  const arePatterns = /match|pattern/i.test(key) || strings.some((item) => PATTERN_SYNTAX.test(item));
  const areExact = /contain|keyword|string|phrase|term/i.test(key) || strings.every((item) => /^[!-~]+$/.test(item));
  const prefix = BANNED.test(key) ? 'not_' : '';
  return items.map((item) => {
    const text = `${key}: ${shown(item)}`;
    const form = arePatterns
      ? { type: `${prefix}regex`, pattern: item }
      : { type: `${prefix}contains`, expected: item };
    const check = arePatterns || areExact ? checkSchema.safeParse({ ...form, target: 'output', text }).data : undefined;
    if (check === undefined) return statement(text);
    const kind = arePatterns ? 'regular expressions' : 'exact text';
    warn(`${key} is read as ${kind}, to look for in the answer and in the files that the agent made or changed.`);
    return check;
  });
}

/** A machine check if every field of the assertion is understood. Otherwise the grader gets all of it. */
function toCheck(assertion: Fields, warn: Warn): Check {
  const wordingKey = keyWithText(assertion, WORDING);
  const text = textAt(assertion, [...WORDING, 'name']);
  const weight = Number(assertion.weight) > 0 ? Number(assertion.weight) : undefined;
  const rest = without(assertion, [wordingKey, ...NAMES, weight === undefined ? undefined : 'weight']);
  const type = String(rest.type ?? '')
    .toLowerCase()
    .replace(/[ -]/g, '_');
  const machine = checkSchema.safeParse({ ...machineForm(type, without(rest, ['type'])), text, weight }).data;
  if (machine && machine.type !== 'llm-rubric') return machine;
  const details = GRADED_TYPES.test(type) ? without(rest, ['type']) : rest;
  const whole = [text, isEmpty(details) ? undefined : JSON.stringify(details)].filter(Boolean).join(' ');
  if (Object.keys(details).some((key) => /^(command|cmd|script|run|code)$/.test(key)))
    warn(
      `an assertion of the type ${oneLine(type, 40) || 'none'} names code. The grader reads it, and nothing runs it.`,
    );
  const rubric = whole || JSON.stringify(assertion);
  return { type: 'llm-rubric', rubric, text: text ?? rubric, weight };
}

/** The assertion in the form of task_suite.yaml. Fields with no counterpart stay, so that the schema refuses it. */
function machineForm(type: string, given: Fields): Fields {
  const isNegative = /(^|_)(not|no|absent|excludes)(_|$)/.test(type);
  const kind = type
    .replace(/(^|_)(not|no|absent|does|must|should)(?=_|$)/g, '')
    .replace(/^_?((content|output|response|answer|text)_)?/, '');
  const take = (keys: string[]): [unknown, Fields, string | undefined] => {
    const key = keys.find((one) => one in given);
    return [given[key ?? ''], without(given, [key]), key];
  };
  if (/^(command|shell|bash|script)$/.test(kind) && !isNegative) {
    const [command, rest] = take(['command', 'cmd', 'run', 'script']);
    const isScript = /^[\w./-]+\.(py|sh|[cm]?js)$/.test(String(command));
    return { ...rest, type: 'command', [isScript ? 'test_file' : 'command']: command };
  }
  if (kind === 'file_exists' || (kind === 'file' && isNegative)) {
    const [path, rest] = take(['path', 'file', 'value', 'pattern']);
    return { ...rest, type: 'file_exists', path, ...(isNegative ? { exists: false } : {}) };
  }
  if (/^tool_(used|called|use|call)$/.test(kind)) {
    const [tool, rest] = take(['tool', 'value']);
    return { ...rest, type: 'tool_used', tool, ...(isNegative ? { min: 0, max: 0 } : {}) };
  }
  const [operand, others, key] = take(OPERANDS);
  const { path, ...rest } = others;
  const where = path === undefined ? {} : { file: path };
  const prefix = isNegative ? 'not_' : '';
  const about = kind.replace(/^file_/, path === undefined && rest.file === undefined ? '$&' : '');
  const isPattern = /^(regex(_match)?|match(es)?(_regex|_pattern)?|(contains_)?pattern)$/.test(about);
  const isText = /^(i?contains?(_phrase|_all|_text)?|includes?|excludes|content|)$/.test(about) && type !== '';
  if (isPattern || (isText && (key === 'pattern' || key === 'regex') && PATTERN_SYNTAX.test(String(operand))))
    return { ...rest, ...where, type: `${prefix}regex`, pattern: operand };
  // With no operand of another name, the type may be one of task_suite.yaml's own, such as `pytest`.
  return isText ? { ...rest, ...where, type: `${prefix}contains`, expected: operand } : { ...given, type };
}
