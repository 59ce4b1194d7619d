import { relative } from 'node:path';
import * as z from 'zod';
import type { Model } from '../model.js';
import { askAfresh } from './ask.js';
import type { Judge, Judgement, JudgeRequest } from './judge.js';
import { graderPrompt } from './prompts.js';
import { inScratch, resetFolder } from './scratch.js';
import { filesUnder, hashFiles, type Subject } from './subject.js';
import type { WorkTask } from './suite.js';
import type { Placed } from './suite-files.js';
import { judgeContains, judgeNotContains, judgeRegex } from './text-judges.js';

const gradeSchema = z.object({ score: z.number().min(0).max(1), reason: z.string() });

/** The trial that is being judged. */
interface Sitting {
  id: string;
  model: Model;
  subject: Subject | null;
}

/** The judge that a task's entry in the suite describes. */
export function judgeOf(task: WorkTask, sitting: Sitting): Judge {
  const spec = task.judge;
  return {
    name: spec.type,
    passThreshold: spec.type === 'llm-rubric' ? spec.pass_threshold : 1,
    async judge(request) {
      if (spec.type === 'contains') return judgeContains(request.output, spec.expected);
      if (spec.type === 'not_contains') return judgeNotContains(request.output, spec.expected);
      if (spec.type === 'regex') return judgeRegex(request.output, spec.pattern);
      if (spec.type === 'llm-rubric') return grade(request, spec.rubric, sitting);
      return (await import('./command-judge.js')).judgeByCommand(task, request);
    },
  };
}

/** The grader gets the task's files and what the agent made, but not the skill's: it must not know which side it grades. */
function grade(
  { task, output, folder }: JudgeRequest,
  rubric: string,
  { id, model, subject }: Sitting,
): Promise<Judgement> {
  const isSkills = (file: Placed): boolean =>
    subject?.files.some((own) => own.name === file.name && hashFiles([own]) === hashFiles([file])) ?? false;
  const made = filesUnder(folder, [], { links: false })
    .map((from) => ({ name: relative(folder, from), from }))
    .filter((file) => !isSkills(file));
  return inScratch(async (cwd) => {
    const answer = await askAfresh(model, {
      id: `${id}-grade`,
      role: 'skill_grader',
      prompt: graderPrompt(
        task.prompt,
        output,
        rubric,
        made.map((file) => file.name),
      ),
      reply: gradeSchema,
      cwd,
      canEdit: false,
      context: { task_prompt: task.prompt, answer: output, rubric },
      prepare: async () => resetFolder(cwd, made),
    });
    return 'error' in answer ? answer : answer.value;
  });
}
