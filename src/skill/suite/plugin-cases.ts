import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import * as z from 'zod';
import { ifPresent, listFolder } from '../../system/files.js';
import { isRecord } from '../../system/json.js';
import { oneLine } from '../../system/text.js';
import { entriesOf } from '../find.js';
import { asList, type Fields, isEmpty, text, textAt, without, withoutBlanks } from './fields.js';
import { assertionsOf, type Check, checkSchema, compilePattern } from './judge-schema.js';
import { type Label, type Names, ownEntries, plainName } from './owner.js';
import { parseFile, parseMarkdown } from './parse-file.js';
import { nameEntry, ONLY_A_TRIGGER, type Remarks } from './remarks.js';
import { type Entry, files, seconds } from './suite-schema.js';

/** A case of `claude plugin eval`, with its files merged. */
interface Case extends Label {
  id: string;
  folder: string;
  /** Those of `execution` and `context` too. */
  fields: Fields;
  graders: Fields[];
}

const MOST_LEVELS = 4;
/** They set up Claude Code's own runner. */
const RUN_SETTINGS = ['model', 'max_turns', 'allowed_tools', 'runs'];
const TARGETS: Fields = { last_message: 'answer', trace: 'steps', files: 'file_names' };

const caseSchema = z.object({
  prompt: text,
  timeout_seconds: seconds.optional(),
  add_dirs: files,
  scaffold_script: text.optional(),
});

/** The folders at or below `top` that hold a case. */
export function caseFoldersIn(top: string, levels = MOST_LEVELS): string[] {
  const entries = ifPresent(() => entriesOf(top)) ?? [];
  const names = entries.map(({ name }) => name);
  if (names.includes('case.yaml') || (names.includes('prompt.md') && names.includes('graders'))) return [top];
  if (levels === 0) return [];
  return entries
    .filter((entry) => entry.isDirectory() && !/^(\..*|results|mocks|node_modules)$/.test(entry.name))
    .flatMap(({ name }) => caseFoldersIn(join(top, name), levels - 1));
}

/** The owner's cases at or below `top`. */
export function readCases(top: string, names: Names, remarks: Remarks): Entry[] {
  const cases = caseFoldersIn(top).map((folder) => readCase(folder, top, names));
  if (existsSync(join(top, 'mocks'))) remarks.warn(undefined, 'mocks/ is not used: a trial has no MCP servers.');
  return ownEntries(cases, names, remarks).map((one) => toEntry(one, names, remarks));
}

function readCase(folder: string, top: string, names: Names): Case {
  const yaml = existsSync(join(folder, 'case.yaml')) ? parseFile(join(folder, 'case.yaml')) : {};
  const { execution, context, graders: listed, ...general } = isRecord(yaml) ? yaml : {};
  const markdown = parseMarkdown(join(folder, 'prompt.md'));
  const parts = [general, execution, context, markdown.fields, { prompt: markdown.body }];
  const fields: Fields = Object.assign({}, ...parts.filter(isRecord).map(withoutBlanks));
  const graders = [...asList(listed).map((one) => (isRecord(one) ? one : {})), ...graderFiles(folder)].map(
    withoutBlanks,
  );
  const steps = (relative(top, folder) || basename(folder)).split(sep);
  const id = steps.length > 1 ? steps.join('/') : (textAt(fields, ['name']) ?? basename(folder));
  const loading = graders.filter(isSkillCheck);
  const known = [...names.own, ...names.others];
  const called = /^[/$]\S+/.exec(String(fields.prompt))?.[0];
  const byName = steps.flatMap((step) => longestPrefix(step.replace(/^\d+[-_]/, ''), known) ?? []);
  const hints = [
    known.filter((name) => loading.some((grader) => mustLoad(grader) && asksFor(grader, name, top))),
    [...asList(fields.tags), called].map((tag) => plainName(String(tag))).filter((tag) => known.includes(tag)),
    byName,
    known.filter((name) => loading.some((grader) => asksFor(grader, name, top))),
  ];
  const skills = hints.find((found) => found.length > 0) ?? [];
  const loads = loading.length > 0 && !loading.some(mustLoad) ? false : undefined;
  return { id, subject: nameEntry('task', id), folder, fields, graders, skills, loads };
}

function graderFiles(folder: string): Fields[] {
  const names = listFolder(join(folder, 'graders')).filter((name) => name.endsWith('.md'));
  return names.sort().map((name) => {
    const { fields, body } = parseMarkdown(join(folder, 'graders', name));
    const field = fields.type === 'regex' ? 'pattern' : 'criteria';
    const takesBody = fields.type === 'regex' || fields.type === 'llm';
    return { name: basename(name, '.md'), ...(takesBody ? { [field]: body } : {}), ...withoutBlanks(fields) };
  });
}

function longestPrefix(step: string, names: readonly string[]): string | undefined {
  return names.filter((name) => `${step.toLowerCase()}-`.startsWith(`${name}-`)).sort((a, b) => b.length - a.length)[0];
}

const isSkillCheck = ({ type, tool }: Fields): boolean => type === 'tool_used' && tool === 'Skill';
const mustLoad = ({ min = 1, max }: Fields): boolean => Number(min) > 0 && Number(max ?? 1) > 0;

/** Whether the grader's `input_match` fits a call that loads the skill, with or without its plugin's name. */
function asksFor({ input_match: pattern }: Fields, name: string, top: string): boolean {
  const valid = checkSchema.safeParse({ type: 'regex', pattern }).success;
  const prefixes = ['', `${basename(dirname(top))}:`, ...(String(pattern).match(/[\w-]+:/g) ?? [])];
  const fits = (skill: string): boolean => compilePattern(String(pattern)).test(JSON.stringify({ skill }));
  return valid && prefixes.some((prefix) => fits(prefix + name));
}

function toEntry(one: Case, names: Names, remarks: Remarks): Entry {
  const { id, subject, folder: home, fields, graders } = one;
  const given = remarks.parse(subject, caseSchema, fields);
  if (graders.length === 0) remarks.faults.push(`${subject}, graders: missing; give at least one, in graders/`);
  if (given === undefined) return { home };
  if ('history_file' in fields) {
    remarks.warn(subject, 'it is left out, since a trial cannot resume the conversation in history_file.');
    return { home };
  }
  warnOfUnused(one, remarks);
  const loads = shouldLoad(one, names, remarks);
  const trigger = loads === undefined ? undefined : { id, query: given.prompt, should_trigger: loads };
  const others = graders.filter((grader) => !isSkillCheck(grader));
  if (loads === false && others.length > 0) remarks.warn(subject, ONLY_A_TRIGGER);
  const checks = loads === false ? [] : others.flatMap((grader) => toCheck(grader, subject, remarks) ?? []);
  if (checks.length === 0) return { home, trigger };
  const judge = { type: 'assertions' as const, assertions: assertionsOf(checks), pass_threshold: 1 };
  const { prompt, timeout_seconds, add_dirs, scaffold_script } = given;
  return { home, trigger, task: { id, prompt, judge, timeout_seconds, files: add_dirs, setup: scaffold_script } };
}

function warnOfUnused({ subject, folder, fields }: Case, remarks: Remarks): void {
  if (RUN_SETTINGS.some((key) => !isEmpty(fields[key])))
    remarks.warn(subject, `${RUN_SETTINGS.join(', ')} are not used: --agent and --repeats decide how a trial runs.`);
  if (existsSync(join(folder, 'mocks'))) remarks.warn(subject, 'mocks/ is not used: a trial has no MCP servers.');
  const used = [...Object.keys(caseSchema.shape), ...RUN_SETTINGS, 'expected_outcome', 'plugins'];
  remarks.unused(subject, without(fields, used));
}

/** What the case's checks on the Skill tool say of the owner. Pawl loads the skill itself, so only a trigger can ask. */
function shouldLoad({ subject, folder, graders, skills }: Case, names: Names, remarks: Remarks): boolean | undefined {
  const isSure = names.others.length === 0 || skills.some((name) => names.own.includes(name));
  const verdicts = graders.filter(isSkillCheck).flatMap((grader) => {
    const isOwn =
      grader.input_match === undefined
        ? isSure || !mustLoad(grader)
        : names.own.some((name) => asksFor(grader, name, dirname(folder)));
    if (isOwn && (mustLoad(grader) || Number(grader.max) === 0)) return mustLoad(grader);
    remarks.warn(
      subject,
      'a check on the Skill tool is not used, since it does not say whether this skill should load.',
    );
    return [];
  });
  return verdicts[0];
}

function toCheck(grader: Fields, subject: string, remarks: Remarks): Check | undefined {
  const { name, type, weight, target, focus, match = 'contains', criteria, arm: _, ...options } = grader;
  const seen = target ?? focus;
  const where = isRecord(seen) ? { file: seen.path ?? '' } : { target: TARGETS[String(seen)] ?? seen };
  const [, count] = /^count:\s*(\d+)$/.exec(String(match)) ?? [];
  const regex = { contains: 'regex', not_contains: 'not_regex' }[String(match)] ?? (count && 'regex');
  const forms: Record<string, Fields | undefined> = {
    regex: regex ? { type: regex, ...where, ...(count ? { count } : {}) } : undefined,
    llm: { type: 'llm-rubric', rubric: criteria, ...where },
    file_exists: { type, created: true },
    tool_used: { type },
    tool_order: { type },
  };
  const form = forms[String(type)];
  const label = oneLine(String(name ?? type), 60);
  const ordersSkill = [options.before, options.after].some((call) => (isRecord(call) ? call.tool : call) === 'Skill');
  if (form && seen !== 'mock_calls' && !ordersSkill)
    return remarks.parse(`${subject}, grader ${label}`, checkSchema, { ...options, ...form, text: name, weight });
  remarks.warn(subject, `the grader ${label} is not used: pawl has no such check.`);
  return undefined;
}
