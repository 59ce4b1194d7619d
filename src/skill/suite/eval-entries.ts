import { statSync } from 'node:fs';
import { basename, dirname, isAbsolute } from 'node:path';
import * as z from 'zod';
import { isRecord } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { slug } from '../candidate.js';
import { checksIn } from './eval-assertions.js';
import { type List, listsIn, PROMPT_KEYS, SKILL_KEYS } from './eval-lists.js';
import {
  asList,
  type Fields,
  flag,
  isBlank,
  keyWithText,
  text,
  textAt,
  wanted,
  without,
  withoutBlanks,
} from './fields.js';
import { assertionsOf, type Check, GRADED_THRESHOLD, type JudgeSpec } from './judge-schema.js';
import { type Label, type Names, ownEntries, plainName } from './owner.js';
import { nameEntry, ONLY_A_TRIGGER, type Remarks } from './remarks.js';
import { findNear } from './suite-files.js';
import { commit, type Entry, files, notesOf, schemaFor, seconds, type TaskSpec } from './suite-schema.js';

const ID_KEYS = ['id', 'name', 'eval_name', 'eval_id'];
const OUTCOME_KEYS = ['expected_output', 'ground_truth', 'expected_outcome', 'expected_answer', 'expected_result'];
const FOLDER_KEYS = ['folder', 'fixture', 'fixture_dir', 'workspace', 'project_path', 'cwd'];
const FLAG_KEYS = [
  'should_trigger',
  'shouldTrigger',
  'expected_trigger',
  'expect_trigger',
  'should_activate',
  'trigger',
];
/** They name the skill that should load. Null means none. */
const ROUTE_KEYS = ['expected_skill', 'expect_skill', 'expected_skills'];
/** In a trigger list, these hold a flag or a skill's name. */
const VAGUE_KEYS = ['expect', 'expected'];
const ASKS_IF_LOADED = /\bskill (is|was|gets|should( not)? be)( not)? (triggered|loaded|invoked|selected|activated)\b/i;

/** An entry, with what must be known of it before it is picked. */
interface Row extends Label {
  list: List;
  raw: unknown;
  fields: Fields;
  /** Whether it asks for anything but the loading of a skill. */
  isTask: boolean;
  /** The keys that say which skill should load. */
  routing: string[];
}

/** The owner's entries in the value of a task_suite.yaml, an evals.json or a trigger list. */
export function readEntries(top: unknown, known: Names, remarks: Remarks): Entry[] {
  const lists = listsIn(top, remarks);
  const names = known.shared ? known : { ...known, own: [...earlierNames(lists), ...known.own] };
  if (lists.every(({ entries }) => entries.length === 0) && remarks.faults.length === 0)
    remarks.faults.push('tasks: missing; give a list of at least one task');
  const rows = lists.flatMap((list) => list.entries.map((raw, index) => toRow(raw, index, list, names, remarks)));
  const home = dirname(remarks.path);
  const entries = ownEntries(rows, names, remarks).map(
    (row): Entry => ({
      home,
      ...(row.list.form === 'tasks' ? { task: readTask(row, remarks) } : readEval(row, names, remarks)),
    }),
  );
  const triggers = entries.flatMap(({ trigger }) => trigger ?? []);
  if (triggers.length > 0 && !triggers.some((trigger) => trigger.should_trigger))
    remarks.warn(
      undefined,
      `no request should load ${names.own.at(-1)}, so a description that never loads it would pass.`,
    );
  return entries;
}

/** A skill's own suite may know it by an earlier name: the one at its top, or the only one that it expects to load. */
function earlierNames(lists: readonly List[]): string[] {
  const entries = lists.flatMap((list) => list.entries).filter(isRecord);
  const expected = new Set(entries.flatMap((entry) => textAt(entry, ROUTE_KEYS) ?? []));
  return [...lists.flatMap((list) => list.under), ...(expected.size === 1 ? expected : [])].map(plainName);
}

function toRow(raw: unknown, index: number, list: List, names: Names, remarks: Remarks): Row {
  const given = typeof raw === 'string' && list.loads !== undefined ? { query: raw } : raw;
  const fields = isRecord(given) ? given : {};
  const inTriggerFile = /trigger/i.test(basename(remarks.path));
  const routing = [
    ...FLAG_KEYS.filter((key) => flag.safeParse(fields[key]).success),
    ...ROUTE_KEYS.filter((key) => key in fields),
    ...VAGUE_KEYS.filter((key) => inTriggerFile && key in fields),
  ];
  const rest = Object.entries(without(fields, [...routing, ...FLAG_KEYS]));
  const asks = rest.some(([key, value]) => checksIn(key, value, () => {})?.length) || keyWithText(fields, OUTCOME_KEYS);
  const isTrigger = routing.length > 0 && (inTriggerFile || 'query' in fields) && !isSkillCreators(fields);
  const isTask = list.form === 'tasks' || (list.form === 'evals' && Boolean(asks) && !isTrigger);
  const named = [...ROUTE_KEYS, ...routing, ...SKILL_KEYS, 'skills'].flatMap((key) => asList(fields[key]));
  const known = (found: unknown[]): string[] =>
    found.map((name) => plainName(String(name))).filter((name) => [...names.own, ...names.others].includes(name));
  const skills = [known(named), known(list.under)].find((found) => found.length > 0) ?? [];
  const kind = list.form === 'triggers' || (!isTask && routing.length > 0) ? 'trigger' : 'task';
  const subject = nameEntry(kind, textAt(fields, ID_KEYS), index);
  const row = { list, raw: given, fields, isTask, routing, subject, skills, loads: undefined };
  return { ...row, loads: isTask ? undefined : shouldLoad(row, [...names.own, ...names.others]) };
}

/** Whether the entry says that its request should load a skill with one of these names. */
function shouldLoad({ fields, routing, list }: Row, names: readonly string[]): boolean | undefined {
  const [key] = routing;
  if (key === undefined) return list.loads;
  const value = fields[key];
  const said = flag.safeParse(value).data ?? { trigger: true }[String(value)];
  return said ?? asList(value).some((name) => names.includes(plainName(String(name))));
}

function readTask({ raw, subject }: Row, remarks: Remarks): TaskSpec | undefined {
  const task = isRecord(raw) ? withoutBlanks(raw) : raw;
  if (isRecord(task)) {
    const notes = notesOf(task).filter((key) => !SKILL_KEYS.includes(key));
    remarks.unused(subject, Object.fromEntries(notes.map((key) => [key, task[key]])));
  }
  return remarks.parse(subject, schemaFor(task), task);
}

const evalSchema = z.object(
  { prompt: text, files, holdout: flag.optional(), should_trigger: flag.optional() },
  wanted('a map with a prompt'),
);
const triggerSchema = z.object(
  { query: text, should_trigger: flag, holdout: flag.optional() },
  wanted('a map with query and should_trigger'),
);

function readEval(row: Row, names: Names, remarks: Remarks): Omit<Entry, 'home'> {
  const { subject, list, routing, isTask } = row;
  const fields = withoutBlanks(row.fields);
  const promptKey = keyWithText(fields, isTask ? PROMPT_KEYS : ['query', ...PROMPT_KEYS]);
  const prompt = fields[promptKey ?? ''];
  const loads = shouldLoad(row, names.own);
  const rest = without(fields, [promptKey, ...ID_KEYS, ...SKILL_KEYS, 'holdout', ...routing.slice(0, 1)]);
  const unused = names.shared ? without(rest, ['skills', ...routing]) : rest;
  const parse = <T>(schema: z.ZodType<T>, more: Fields): T | undefined =>
    remarks.parse(subject, schema, isRecord(row.raw) ? { ...fields, ...more } : row.raw);
  if (list.form === 'triggers' || (!isTask && (loads !== undefined || promptKey === 'query'))) {
    remarks.unused(subject, unused);
    const trigger = parse(triggerSchema, { query: prompt, should_trigger: loads ?? fields.should_trigger });
    return { trigger: trigger && { ...trigger, id: textAt(fields, ['id']) } };
  }
  const given = parse(evalSchema, { prompt, should_trigger: loads });
  if (given === undefined) return {};
  const { holdout } = given;
  const id = textAt(fields, ID_KEYS) ?? idOf(given.prompt);
  const trigger = loads === undefined ? undefined : { id, query: given.prompt, should_trigger: loads, holdout };
  if (loads === false && !isSkillCreators(fields)) {
    remarks.warn(subject, ONLY_A_TRIGGER);
    return { trigger };
  }
  const settings = settingsOf(unused, dirname(remarks.path));
  const judge = judgeFrom(without(unused, ['files', ...settings.keys]), subject, remarks);
  return {
    trigger,
    task: judge && { id, prompt: given.prompt, files: given.files, holdout, judge, ...settings.values },
  };
}

/** An id for an entry that has none. It stays the same when entries are added or moved. */
export function idOf(prompt: string): string {
  return `${[...slug(prompt)].slice(0, 30).join('')}-${sha256(prompt).slice(0, 6)}`;
}

/** An entry in skill-creator's own form is always a task, whatever else it says. */
function isSkillCreators(fields: Fields): boolean {
  return (
    'id' in fields &&
    'prompt' in fields &&
    ['expected_output', 'expectations', 'assertions'].some((key) => key in fields)
  );
}

/** The fields that say where and how long a task runs. One whose value does not fit is left to be warned of. */
function settingsOf(fields: Fields, home: string): { keys: (string | undefined)[]; values: Partial<TaskSpec> } {
  const folderKey = FOLDER_KEYS.find((key) => {
    const name = textAt(fields, [key]);
    const path = name === undefined || isAbsolute(name) ? undefined : findNear(name, home);
    return path !== undefined && statSync(path).isDirectory();
  });
  const values = withoutBlanks({
    timeout_seconds: seconds.safeParse(fields.timeout_seconds).data,
    // Beside a field such as `repo`, it is a commit of some other repository.
    commit: Object.keys(fields).some((key) => /^repo/.test(key)) ? undefined : commit.safeParse(fields.commit).data,
  });
  return {
    keys: [folderKey, ...Object.keys(values)],
    values: { ...values, folder: textAt(fields, [folderKey ?? '']) },
  };
}

function judgeFrom(fields: Fields, subject: string, remarks: Remarks): JudgeSpec | undefined {
  const warn = (message: string): void => remarks.warn(subject, message);
  const outcomeKey = keyWithText(fields, OUTCOME_KEYS);
  const outcome = textAt(fields, OUTCOME_KEYS);
  const checks = Object.entries(without(fields, [outcomeKey])).flatMap(([key, value]): Check[] => {
    const found = isBlank(value) ? [] : checksIn(key, value, warn);
    if (found === undefined) remarks.unused(subject, { [key]: value });
    return found ?? [];
  });
  const scored = checks.filter((check) => !(check.type === 'tool_used' && check.tool === 'Skill'));
  if (scored.length < checks.length) warn('a check on the Skill tool is not used. Give should_trigger in its place.');
  const statements = scored.flatMap((check) => (check.type === 'llm-rubric' ? check.rubric : []));
  if (statements.some((rubric) => ASKS_IF_LOADED.test(rubric)))
    warn('an assertion asks whether the skill was loaded, which pawl does itself. Only a trigger can test that.');
  const whole = { type: 'llm-rubric' as const, rubric: `Expected output: ${outcome}` };
  const pass_threshold = GRADED_THRESHOLD;
  if (scored.length === 0) {
    if (outcome !== undefined) return { ...whole, pass_threshold };
    if (checks.length > 0) return undefined;
    remarks.faults.push(
      `${subject}, expected_output: missing; give expected_output, expectations or assertions to grade by`,
    );
    return undefined;
  }
  if (outcome !== undefined && statements.length === 0)
    return { type: 'assertions', assertions: assertionsOf([...scored, { ...whole, text: outcome }]), pass_threshold };
  return { type: 'assertions', assertions: assertionsOf(scored), pass_threshold, expected_output: outcome };
}
