import { relative, sep } from 'node:path';
import { oneLine } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import { judgePlain, type LeftFile, readsFileStates, readsSteps } from '../judges/checks.js';
import { combine, type Part, partOf } from '../judges/outcome.js';
import { judgeContains, judgeNotContains, judgeRegex } from '../judges/text.js';
import { type AssertionsSpec, isCommand } from '../suite/judge-schema.js';
import type { WorkTask } from '../suite/suite.js';
import type { TrialFile } from '../suite/suite-files.js';
import { judgeByCommand, runSetup } from './command-judge.js';
import { gradeByRubric, gradeStatements } from './grader.js';
import type { Judge, Judgement, JudgeRequest } from './judge.js';
import { withScratch, writeTrialFiles } from './scratch.js';
import { filesUnder, hashFiles } from './skill-version.js';

/** The trial that is being judged. */
interface TrialContext {
  id: string;
  session: AgentSession;
  /** The files of the unedited skill, whichever side the trial is on. */
  skillFiles: readonly TrialFile[];
  /** Writes the files that the trial's folder started with. Only a task with a `commit` needs it. */
  writeWorkspace?: ((folder: string) => Promise<void>) | undefined;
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
      return gradeByRubric({ ...trial, request, files: filesLeft(request.folder, trial.skillFiles) }, spec.rubric);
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
  const blind = request.steps === undefined ? assertions.find(readsSteps) : undefined;
  if (blind) {
    const fault = `The assertion "${oneLine(blind.text, 80)}" is about tool calls, and this agent does not report them.`;
    return { error: `${fault} Use an agent that does, or remove the assertion.` };
  }
  const left = filesLeft(request.folder, trial.skillFiles);
  const given = assertions.some(readsFileStates) ? await hashGivenFiles(task, trial, request.signal) : new Map();
  const files = left.map((file): LeftFile => ({ ...file, state: stateOf(file, given) }));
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

type NamedFile = { name: string; from: string };

/** The regular files in a folder, without copies of the skill's. */
function filesLeft(folder: string, skillFiles: readonly TrialFile[]): NamedFile[] {
  const isSkillFile = (file: TrialFile): boolean =>
    skillFiles.some((own) => own.name === file.name && hashFiles([own]) === hashFiles([file]));
  return filesUnder(folder, [], { links: false })
    .map((from) => ({ name: relative(folder, from).replaceAll(sep, '/'), from }))
    .filter((file) => !isSkillFile(file));
}

/** The files that the trial started with, made again: a resumed command has no other record of them. */
function hashGivenFiles(task: WorkTask, trial: TrialContext, signal?: AbortSignal): Promise<Map<string, string>> {
  return withScratch(async (folder) => {
    const from = task.workspace?.folder;
    if (trial.writeWorkspace) await trial.writeWorkspace(folder);
    else if (from !== undefined) writeTrialFiles(folder, [{ name: '.', from }]);
    writeTrialFiles(folder, task.inputs);
    await runSetup(task, folder, { allowCommands: true, signal });
    return new Map(filesLeft(folder, []).map((file) => [file.name, hashFiles([file])]));
  });
}

function stateOf(file: NamedFile, given: ReadonlyMap<string, string>): LeftFile['state'] {
  if (!given.has(file.name)) return 'created';
  return given.get(file.name) === hashFiles([file]) ? 'given' : 'changed';
}
