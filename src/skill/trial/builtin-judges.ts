import { join } from 'node:path';
import { GAP } from '../../agents/steps.js';
import { oneLine } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import { judgePlain, type LeftFile, readsSteps } from '../judges/checks.js';
import { combine, type Part, partOf } from '../judges/outcome.js';
import { judgeContains, judgeNotContains, judgeRegex } from '../judges/text.js';
import { type AssertionsSpec, isCommand } from '../suite/judge-schema.js';
import type { WorkTask } from '../suite/suite.js';
import type { TrialFile } from '../suite/suite-files.js';
import { judgeByCommand } from './command-judge.js';
import { gradeByRubric, gradeStatements } from './grader.js';
import type { Judge, Judgement, JudgeRequest } from './judge.js';
import type { Snapshot } from './task-folder.js';

/** The trial that is being judged. */
interface TrialContext {
  id: string;
  session: AgentSession;
  /** The files of the unedited skill, whichever side the trial is on. */
  skillFiles: readonly TrialFile[];
  /** The trial's folder before and after the agent's work, without the files of the version under test. */
  before: Snapshot;
  after: Snapshot;
}

/** The judge that the suite gives for a task. */
export function judgeOf(task: WorkTask, trial: TrialContext): Judge {
  const spec = task.judge;
  return {
    name: spec.type,
    passThreshold: 'pass_threshold' in spec ? spec.pass_threshold : 1,
    async judge(request) {
      if (spec.type === 'contains') return judgeContains(request.output, spec.expected);
      if (spec.type === 'not_contains') return judgeNotContains(request.output, spec.expected);
      if (spec.type === 'regex') return judgeRegex(request.output, spec.pattern);
      if (spec.type === 'assertions') return judgeAssertions(spec, task, request, trial);
      if (spec.type !== 'llm-rubric') return judgeByCommand(spec, task, request, trial.skillFiles);
      return gradeByRubric({ ...trial, request, files: filesLeft(request.folder, trial) }, spec.rubric);
    },
  };
}

/** Commands run last, since they may change the folder that the other assertions read. */
async function judgeAssertions(
  { assertions, expected_output }: AssertionsSpec,
  task: WorkTask,
  request: JudgeRequest,
  trial: TrialContext,
): Promise<Judgement> {
  const blind = (request.steps?.some(({ tool }) => tool === GAP) ?? true) ? assertions.find(readsSteps) : undefined;
  if (blind) {
    const fault = `The assertion "${oneLine(blind.text, 80)}" is about tool calls, and this agent does not report ${request.steps ? 'all of them' : 'them'}.`;
    return { error: `${fault} Use an agent that does, or remove the assertion.` };
  }
  const files = filesLeft(request.folder, trial);
  const result = { answer: request.output, folder: request.folder, files, steps: request.steps ?? [] };
  const parts: Part[] = [];
  for (const assertion of assertions) {
    if (assertion.type === 'llm-rubric' || isCommand(assertion)) continue;
    const judged = judgePlain(assertion, result);
    if ('error' in judged) return judged;
    parts.push(partOf(assertion, judged));
  }
  const statements = assertions.filter((assertion) => assertion.type === 'llm-rubric');
  if (statements.length > 0) {
    const graded = await gradeStatements({ ...trial, request, files }, statements, expected_output);
    if ('error' in graded) return graded;
    parts.push(graded);
  }
  for (const assertion of assertions.filter(isCommand)) {
    const judged = await judgeByCommand(assertion, task, request, trial.skillFiles);
    if ('error' in judged) return judged;
    parts.push(partOf(assertion, judged));
  }
  return combine(assertions, parts);
}

/** The regular files in the trial's folder, each with what the agent did to it. */
function filesLeft(folder: string, { before, after }: TrialContext): LeftFile[] {
  return [...after].map(([name, hash]) => {
    const state = before.has(name) ? (before.get(name) === hash ? 'given' : 'changed') : 'created';
    return { name, from: join(folder, name), state };
  });
}
