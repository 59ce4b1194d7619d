import { basename, join } from 'node:path';
import * as z from 'zod';
import { deriveSeed, seededRandom, shuffled } from '../../stats/random.js';
import { clip } from '../../system/text.js';
import type { TriggerTask, WorkTask } from '../suite/suite.js';
import { judgeOf } from './builtin-judges.js';
import { runSetup } from './command-judge.js';
import { askForTrial, type Evaluator } from './evaluator.js';
import { routerPrompt, taskPrompt } from './prompts.js';
import { resetFolder, withResumableScratch, withScratch } from './scratch.js';
import { readSkillVersion, type SkillListing, type SkillVersion } from './skill-version.js';

export const scoredSchema = z.object({
  passed: z.boolean(),
  score: z.number(),
  reason: z.string(),
  answer: z.string(),
});

type ScoredTrial = z.infer<typeof scoredSchema>;
export type Trial = ScoredTrial | { error: string };

export const answerSchema = z.object({ text: z.string() });
export const routeSchema = z.object({ skill: z.string().nullable() });
/** These judges read only the answer. The others may read the trial's folder. */
const TEXT_JUDGES = ['contains', 'not_contains', 'regex'];
const MAX_STORED_LENGTH = 20_000;

interface Work {
  id: string;
  task: WorkTask;
  /** Null for the control. */
  version: SkillVersion | null;
}

/** Runs a task once in its own folder, and judges it. `keep` gets the trial before the folder is removed. */
export function runWork(evaluator: Evaluator, work: Work, keep: (trial: Trial) => Trial): Promise<Trial> {
  const run = async (id: string, folder: string): Promise<Trial> =>
    keep(await runAndJudge(evaluator, { ...work, id }, folder));
  if (!evaluator.judge && TEXT_JUDGES.includes(work.task.judge.type))
    return withScratch((folder) => run(work.id, folder));
  // The call ids include the folder's name, so that an earlier answer is reused only together with its files.
  const note = join(evaluator.session.folder, 'unjudged', work.id.replaceAll('/', '-'));
  return withResumableScratch(note, (folder) => run(`${work.id}-${basename(folder)}`, folder));
}

async function runAndJudge(evaluator: Evaluator, { id, task, version }: Work, folder: string): Promise<Trial> {
  const { session, signal } = evaluator;
  const skillText = version?.text ?? null;
  const inputNames = task.inputs.map((file) => file.name);
  const reply = await askForTrial(session, {
    id,
    role: 'skill_task',
    prompt: taskPrompt(skillText, task.prompt, inputNames),
    reply: answerSchema,
    cwd: folder,
    canEdit: true,
    context: { skill_text: skillText, task_id: task.id, task_prompt: task.prompt },
    prepare: async () => {
      resetFolder(folder, [...(version?.files ?? []), ...task.inputs]);
      await runSetup(task, folder, evaluator);
    },
    timeoutMs: task.timeoutSeconds === undefined ? undefined : task.timeoutSeconds * 1000,
  });
  if ('error' in reply) return reply;
  const output = reply.value.text;
  const skillFiles = readSkillVersion(evaluator.skill, evaluator.suite, evaluator.stateRoot).files;
  const judge = evaluator.judge ?? judgeOf(task, { id, session, skillFiles });
  const judgement = await judge.judge({ task: { id: task.id, prompt: task.prompt }, output, folder, signal });
  if ('error' in judgement) return judgement;
  const { score, reason } = judgement;
  if (!(score >= 0 && score <= 1)) return { error: `The judge ${judge.name} gave ${score}, not a score from 0 to 1.` };
  const passed = score >= (judge.passThreshold ?? 1);
  return { passed, score, reason: clip(reason, MAX_STORED_LENGTH), answer: clip(output, MAX_STORED_LENGTH) };
}

/** Asks which skill a request needs. `turn` seeds the order of the list: it varies, and is the same on both sides. */
export function runTrigger(
  { session }: Evaluator,
  id: string,
  task: TriggerTask,
  { own, neighbours, turn }: { own: SkillListing; neighbours: readonly SkillListing[]; turn: number },
): Promise<Trial> {
  const skills = shuffled([own, ...neighbours], seededRandom(deriveSeed(task.id, turn)));
  return withScratch(async (cwd) => {
    const reply = await askForTrial(session, {
      id,
      role: 'skill_router',
      prompt: routerPrompt(task.prompt, skills),
      reply: routeSchema,
      cwd,
      canEdit: false,
      context: { query: task.prompt, skills },
    });
    if ('error' in reply) return reply;
    const answer = clip(reply.value.skill?.trim() || 'no skill', 200);
    const passed = (answer.toLowerCase() === own.name.toLowerCase()) === task.shouldTrigger;
    const other = neighbours.find(({ name }) => name === answer);
    const chosen = other ? `${answer} ("${clip(other.description, 200)}")` : answer;
    const reason = `This request should ${task.shouldTrigger ? '' : 'not '}load ${own.name}. The agent chose ${chosen}.`;
    return { passed, score: Number(passed), reason, answer };
  });
}
