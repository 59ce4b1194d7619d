import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { PawlError, UsageError } from '../../system/errors.js';
import { describeIssues } from '../../system/json.js';
import { oneLine } from '../../system/text.js';
import { defaultSuitePath, findTaskFile, findTriggerFile, suiteFrom } from '../suite/suite.js';
import { taskSchema } from '../suite/suite-schema.js';
import { askForTrial, DEFAULT_REPEATS, type Evaluator, NoVerdict } from '../trial/evaluator.js';
import { suitePrompt } from '../trial/prompts.js';
import { resetFolder, withScratch } from '../trial/scratch.js';
import { readSkillVersion, type SkillVersion } from '../trial/skill-version.js';
import { needsSkill, passesWithoutSkill, runControl, Trials } from '../trial/trials.js';

const DEFAULT_TASKS = 12;
const TRIGGERS = 12;

/** A model may not write a judge that runs code. */
export const replySchema = z.object({
  tasks: z.array(
    z.object({
      id: z.string(),
      prompt: z.string(),
      judge: z.object({
        type: z.enum(['contains', 'not_contains', 'regex', 'llm-rubric']),
        expected: z.array(z.string()).nullish(),
        pattern: z.string().nullish(),
        rubric: z.string().nullish(),
      }),
    }),
  ),
  triggers: z.array(z.object({ query: z.string(), should_trigger: z.boolean() })).default([]),
});

type Reply = z.infer<typeof replySchema>;
type Drafted = Reply['tasks'][number];
type Dropped = { id: string; reason: string }[];

interface DraftOptions extends Omit<Evaluator, 'suite' | 'allowCommands'> {
  /** Default: as `defaultSuitePath` gives it. */
  output?: string | undefined;
  tasks?: number | undefined;
  /** Users' complaints about the skill. They are sent to the model. */
  complaints?: readonly string[] | undefined;
}

interface DraftedSuite {
  path: string;
  tasks: number;
  triggers: number;
  dropped: Dropped;
}

/** The path for the draft. Throws if the draft would replace a file, or be used instead of the skill's own tasks. */
export function draftPath(skill: string, output?: string): string {
  const path = resolve(output ?? defaultSuitePath(skill));
  const taken = lstatSync(path, { throwIfNoEntry: false }) ? path : output === undefined && findTaskFile(skill);
  if (taken)
    throw new UsageError(`${taken} exists, and a draft never replaces a suite. Give a new path with --output.`);
  return path;
}

export function estimateDraftCalls(tasks = DEFAULT_TASKS): number {
  return 1 + tasks * DEFAULT_REPEATS * 2;
}

/** Has a model write tasks, runs them with no skill, and saves those that need one. */
export async function draftSuite(options: DraftOptions): Promise<DraftedSuite> {
  const path = draftPath(options.skill, options.output);
  const version = await readSkillVersion(options);
  const dropped: Dropped = [];
  try {
    const reply = await askForDraft(options, version);
    const valid = keepValid(reply.tasks, dropped).slice(0, options.tasks ?? DEFAULT_TASKS);
    const tasks = valid.length === 0 ? [] : await keepUseful(options, valid, path, dropped);
    if (tasks.length === 0) {
      const reasons = dropped.map(({ id, reason }) => `\n  ${id}: ${reason}`).join('');
      throw new PawlError(
        `No drafted task is of use, so no suite was written.${reasons}\nRun it again, or write tasks by hand.`,
      );
    }
    const unique = new Map(reply.triggers.map((trigger) => [trigger.query.trim(), trigger]));
    const triggers = findTriggerFile(options.skill)
      ? []
      : [...unique].flatMap(([query, trigger]) => (query ? trigger : []));
    save(path, { skill_id: version.listing.name, version: '1.0', model_written: true, tasks, triggers });
    return { path, tasks: tasks.length, triggers: triggers.length, dropped };
  } catch (error) {
    throw error instanceof NoVerdict ? new PawlError(`No suite was written. ${error.message}`) : error;
  }
}

function askForDraft(options: DraftOptions, version: SkillVersion): Promise<Reply> {
  const { session, skill, complaints = [], tasks = DEFAULT_TASKS } = options;
  return withScratch(async (cwd) => {
    const answer = await askForTrial(session, {
      id: 'suite',
      role: 'skill_suite_writer',
      prompt: suitePrompt(version.text, complaints, tasks, findTriggerFile(skill) ? 0 : TRIGGERS),
      reply: replySchema,
      cwd,
      canEdit: false,
      context: { skill_text: version.text, feedback: complaints, count: tasks },
      prepare: async () => resetFolder(cwd, version.files),
    });
    if ('error' in answer) throw new NoVerdict('error', answer.error);
    return answer.value;
  });
}

function keepValid(drafted: readonly Drafted[], dropped: Dropped): Drafted[] {
  const ids = new Set<string>();
  return drafted.flatMap(({ id, prompt, judge }) => {
    const field = judge.type === 'regex' ? 'pattern' : judge.type === 'llm-rubric' ? 'rubric' : 'expected';
    const task = { id, prompt, judge: { type: judge.type, [field]: judge[field] } };
    const { error } = taskSchema.safeParse(task);
    if (!error && ids.size < ids.add(id).size) return task;
    dropped.push({ id, reason: error ? oneLine(describeIssues(error.issues)) : 'its id is used twice' });
    return [];
  });
}

/** Keeps the tasks that fail at least once with no skill. */
async function keepUseful(options: DraftOptions, tasks: Drafted[], path: string, dropped: Dropped): Promise<Drafted[]> {
  const suite = suiteFrom({ tasks }, path);
  const trials = await Trials.open({ ...options, suite, allowCommands: false });
  await runControl(trials, suite.tasks, DEFAULT_REPEATS);
  const useful = new Set<string>();
  for (const task of suite.tasks) {
    const reason = passesWithoutSkill(trials, task) ? 'it passes with no skill' : 'its runs ended in errors';
    if (needsSkill(trials, task)) useful.add(task.id);
    else dropped.push({ id: task.id, reason });
  }
  return tasks.filter(({ id }) => useful.has(id));
}

function save(path: string, suite: object): void {
  const notice = '# Written by a model. Check that each judge asks for what you want, then delete `model_written`.\n';
  const text = /\.json$/i.test(path)
    ? `${JSON.stringify(suite, null, 2)}\n`
    : notice + stringify(suite, { lineWidth: 0 });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { flag: 'wx' });
}
