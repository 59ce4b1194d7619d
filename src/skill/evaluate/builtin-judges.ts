import { relative } from 'node:path';
import { runInNewContext } from 'node:vm';
import * as z from 'zod';
import { oneLine } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import type { WorkTask } from '../suite/suite.js';
import type { TrialFile } from '../suite/suite-files.js';
import { compilePattern } from '../suite/suite-schema.js';
import { judgeByCommand } from './command-judge.js';
import { askForTrial } from './evaluator.js';
import type { Judge, Judgement, JudgeRequest } from './judge.js';
import { graderPrompt } from './prompts.js';
import { resetFolder, withScratch } from './scratch.js';
import { filesUnder, hashFiles, type SkillVersion } from './skill-version.js';

const PATTERN_TIMEOUT_MS = 2000;

export const gradeSchema = z.object({ score: z.number().min(0).max(1), reason: z.string() });

/** The trial that is being judged. */
interface TrialContext {
  id: string;
  session: AgentSession;
  version: SkillVersion | null;
}

/** The judge that the suite gives for a task. */
export function judgeOf(task: WorkTask, trial: TrialContext): Judge {
  const spec = task.judge;
  return {
    name: spec.type,
    passThreshold: spec.type === 'llm-rubric' ? spec.pass_threshold : 1,
    async judge(request) {
      if (spec.type === 'contains') return judgeContains(request.output, spec.expected);
      if (spec.type === 'not_contains') return judgeNotContains(request.output, spec.expected);
      if (spec.type === 'regex') return judgeRegex(request.output, spec.pattern);
      if (spec.type === 'llm-rubric') return grade(request, spec.rubric, trial);
      return judgeByCommand(task, request);
    },
  };
}

/** The grader gets the task's files and the agent's, but not the skill's: it must not know which side it grades. */
function grade({ task, output, folder }: JudgeRequest, rubric: string, trial: TrialContext): Promise<Judgement> {
  const { id, session, version } = trial;
  const isSkillFile = (file: TrialFile): boolean =>
    version?.files.some((own) => own.name === file.name && hashFiles([own]) === hashFiles([file])) ?? false;
  const made = filesUnder(folder, [], { links: false })
    .map((from) => ({ name: relative(folder, from), from }))
    .filter((file) => !isSkillFile(file));
  const names = made.map((file) => file.name);
  return withScratch(async (cwd) => {
    const answer = await askForTrial(session, {
      id: `${id}-grade`,
      role: 'skill_grader',
      prompt: graderPrompt(task.prompt, output, rubric, names),
      reply: gradeSchema,
      cwd,
      canEdit: false,
      context: { task_prompt: task.prompt, answer: output, rubric },
      prepare: async () => resetFolder(cwd, made),
    });
    return 'error' in answer ? answer : answer.value;
  });
}

export function judgeContains(output: string, expected: readonly string[]): Judgement {
  const missing = expected.filter((text) => !normalize(output).includes(normalize(text)));
  if (missing.length === 0) return { score: 1, reason: 'The answer has all that was expected.' };
  return { score: 1 - missing.length / expected.length, reason: `The answer lacks ${quote(missing)}.` };
}

export function judgeNotContains(output: string, banned: readonly string[]): Judgement {
  const found = banned.filter((text) => normalize(output).includes(normalize(text)));
  if (found.length === 0) return { score: 1, reason: 'The answer has nothing that was ruled out.' };
  return { score: 1 - found.length / banned.length, reason: `The answer has ${quote(found)}, and must not.` };
}

export function judgeRegex(output: string, pattern: string): Judgement {
  const shown = `/${oneLine(pattern)}/`;
  try {
    // Only a separate VM context can put a time limit on backtracking.
    const scope = { expression: compilePattern(pattern), output };
    const matches: unknown = runInNewContext('expression.test(output)', scope, { timeout: PATTERN_TIMEOUT_MS });
    return { score: matches ? 1 : 0, reason: `The answer ${matches ? 'matches' : 'does not match'} ${shown}.` };
  } catch {
    return { error: `The pattern ${shown} takes too long on this answer. Remove its nested repeats.` };
  }
}

function normalize(text: string): string {
  return text.normalize('NFC').replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ').toLowerCase();
}

function quote(texts: readonly string[]): string {
  return texts.map((text) => JSON.stringify(oneLine(text, 120))).join(', ');
}
