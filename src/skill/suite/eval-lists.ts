import { basename } from 'node:path';
import { isRecord } from '../../system/json.js';
import { type Fields, isBlank, isEmpty, keyWithText, textAt } from './fields.js';
import type { Remarks } from './remarks.js';

/** A list of entries, found somewhere in a suite's file. */
export interface List {
  /** `tasks` are in the form of task_suite.yaml. Each of the `evals` may be a task, a trigger or both. */
  form: 'tasks' | 'evals' | 'triggers';
  entries: unknown[];
  /** The keys and names that it lies under, any of which may be a skill's name. */
  under: string[];
  /** What the list's key says of all its requests, as `should_not_trigger` does. */
  loads?: boolean | undefined;
}

export const PROMPT_KEYS = ['prompt', 'query', 'question', 'task', 'input', 'user_prompt', 'request', 'user_message'];
export const SKILL_KEYS = ['skill', 'skill_name', 'skill_id'];
const MAIN_KEYS = ['tasks', 'evals', 'triggers'] as const;
const POSITIVE = /^(should[_-]?trigger|positives?)([_-]?(queries|prompts|cases|examples))?$/i;
const NEGATIVE = /^(should[_-]?not[_-]?trigger|negatives?|near[_-]miss(es)?)([_-]?(queries|prompts|cases|examples))?$/i;
const MOST_LEVELS = 3;

const anyHas = (list: unknown[], key: string): boolean => list.some((entry) => isRecord(entry) && key in entry);
const hasPrompt = (entry: unknown): boolean => isRecord(entry) && keyWithText(entry, PROMPT_KEYS) !== undefined;

/** The lists in the value of a suite's file. Lists under other keys are looked for only if the main keys have none. */
export function listsIn(top: unknown, remarks: Remarks): List[] {
  if (Array.isArray(top)) {
    if (anyHas(top, 'judge')) return [{ form: 'tasks', entries: top, under: [] }];
    const grouped = top.some(hasPrompt) ? [] : top.flatMap((group) => search(group, [], remarks));
    const form = anyHas(top, 'query') && anyHas(top, 'should_trigger') ? 'triggers' : 'evals';
    return grouped.length > 0 ? grouped : [{ form, entries: top, under: [] }];
  }
  if (!isRecord(top)) return [];
  const { model_written: _, ...rest } = top;
  const main = MAIN_KEYS.filter((key) => !isEmpty(top[key]));
  if (main.length === 0)
    return hasPrompt(top) ? [{ form: 'evals', entries: [top], under: [] }] : search(rest, [], remarks);
  const under = namesIn(top);
  remarks.unused(undefined, Object.fromEntries(Object.entries(rest).filter(([key]) => !isKnown(key))));
  return main.flatMap((key): List[] => {
    const entries = top[key];
    if (!Array.isArray(entries)) {
      const inner = key === 'tasks' ? [] : search(entries, under, remarks);
      if (inner.length === 0) remarks.faults.push(`${key}: give a list, each entry starting with "- "`);
      return inner;
    }
    const isForeign = key === 'tasks' && /eval/i.test(basename(remarks.path)) && !anyHas(entries, 'judge');
    return [{ form: isForeign ? 'evals' : key, entries, under }];
  });
}

function isKnown(key: string): boolean {
  return [...MAIN_KEYS, ...SKILL_KEYS].includes(key);
}

function namesIn(group: Fields): string[] {
  return [textAt(group, [...SKILL_KEYS, 'name']) ?? []].flat();
}

function search(group: unknown, above: string[], remarks: Remarks, levels = MOST_LEVELS): List[] {
  if (!isRecord(group) || levels === 0) return [];
  const unused: Fields = {};
  const lists = Object.entries(group).flatMap(([key, value]): List[] => {
    if (isBlank(value) || (SKILL_KEYS.includes(key) && typeof value === 'string')) return [];
    const under = [...above, ...namesIn(group), key];
    const loads = POSITIVE.test(key) || (NEGATIVE.test(key) ? false : undefined);
    if (Array.isArray(value) && (loads !== undefined || value.some(hasPrompt)))
      return [{ form: 'evals', entries: value, under, loads }];
    const inner = [value].flat().flatMap((one) => search(one, under, remarks, levels - 1));
    if (inner.length === 0) unused[key] = value;
    return inner;
  });
  if (lists.length > 0) remarks.unused(undefined, unused);
  return lists;
}
