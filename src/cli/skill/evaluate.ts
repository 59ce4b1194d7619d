import { join, resolve } from 'node:path';
import { sandboxFault } from '../../measure/sandbox/sandbox.js';
import { evaluationReport } from '../../report/skill/evidence.js';
import { undoCommand } from '../../report/skill/stages.js';
import { pickCandidate, readCandidates } from '../../skill/edit/candidate-file.js';
import { previewEdit } from '../../skill/edit/preview.js';
import { type EditToEvaluate, estimateCalls, evaluateAlone, evaluateEdit } from '../../skill/evaluate/evaluate.js';
import { requireCommandConsent } from '../../skill/evaluate/trials.js';
import { openSkill, type Skill } from '../../skill/skill.js';
import { refuseIfStale } from '../../skill/stages/execute.js';
import { newId, runFolder, safeName, skillKey } from '../../skill/state-root.js';
import { latestDecisions } from '../../skill/store/decision-log.js';
import { type Evaluation, evaluationFile } from '../../skill/store/evaluation-file.js';
import { loadSuite, runsCommands, type Suite } from '../../skill/suite/suite.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { shellQuote } from '../../system/text.js';
import { note, print } from '../terminal/output.js';
import { trialProgress } from '../terminal/trial-progress.js';
import { type AgentFlags, approveSpending } from './agent-flags.js';
import { withAgentRun } from './agent-run.js';
import { checkOutput } from './stage-files.js';

interface EvaluateFlags extends AgentFlags {
  input?: string;
  candidateId?: string;
  standalone?: boolean;
  skillPath?: string;
  taskSuite?: string;
  repeats: number;
  passK?: number;
  parallel: number;
  strict?: boolean;
  output?: string;
  stateRoot?: string;
}

interface EvaluateRequest {
  skill: Skill;
  run_id: string;
  candidate_id: string | null;
  edit?: EditToEvaluate;
}

export async function evaluate(flags: EvaluateFlags): Promise<void> {
  checkOutput(flags.output, 'file');
  const { skill, run_id, candidate_id, edit } = await readRequest(flags);
  const suite = await approvedSuite(skill, flags);
  const calls = estimateCalls(suite, { edits: edit ? 1 : 0, repeats: flags.repeats, passK: flags.passK });
  await approveSpending(flags, { calls, feedback: false });
  const evaluation = await runTrials({ skill, suite, edit }, flags);
  const name = candidate_id === null ? 'evaluation.json' : `evaluation-${safeName(candidate_id)}.json`;
  const path = resolve(flags.output ?? join(runFolder(skill.root, run_id), name));
  writeJson(path, evaluationFile({ run_id, candidate_id, evaluation }));
  if (evaluation.verdict !== null) note(evaluationReport(evaluation));
  print(path);
  if (evaluation.verdict === null) {
    throw new PawlError(
      `No verdict. ${evaluation.reason}\nScored trials are kept: run the command again to go on from them.`,
    );
  }
  if (flags.strict && evaluation.verdict !== 'pass') process.exitCode = 1;
}

function runTrials(
  { skill, suite, edit }: { skill: Skill; suite: Suite; edit: EditToEvaluate | undefined },
  flags: EvaluateFlags,
): Promise<Evaluation> {
  const { repeats, passK, parallel, yes: allowCommands = false } = flags;
  const stateRoot = skill.root;
  const key = skillKey(stateRoot, skill.folder);
  return withAgentRun(flags, { stateRoot, inputs: ['evaluate', key, edit?.text] }, (session, signal) => {
    const onEvent = trialProgress(() => session.client.spending());
    const settings = { allowCommands, repeats, passK, parallel, onEvent, signal };
    const evaluator = { skill: skill.folder, stateRoot, suite, session, ...settings };
    return edit ? evaluateEdit(evaluator, edit) : evaluateAlone(evaluator);
  });
}

async function readRequest(flags: EvaluateFlags): Promise<EvaluateRequest> {
  const { input, candidateId, standalone, skillPath, stateRoot, taskSuite } = flags;
  const options = { stateRoot, taskSuite };
  if (skillPath !== undefined && input === undefined && candidateId === undefined) {
    return { skill: openSkill(skillPath, options), run_id: newId(), candidate_id: null };
  }
  if (input === undefined || standalone || skillPath !== undefined) {
    throw new UsageError('Give either --input with --candidate-id, or --standalone with --skill-path.');
  }
  const batch = readCandidates(input);
  const only = batch.candidates.length === 1 ? batch.candidates[0]?.id : undefined;
  const candidate = pickCandidate(batch, candidateId ?? only);
  const skill = openSkill(batch.folder, options);
  refuseExecuted(skill, batch.run_id, candidate.id);
  const preview = previewEdit(skill, candidate);
  const { status, reason, file, after } = refuseIfStale(skill, batch.run_id, candidate, preview);
  if (status === 'failure') throw new PawlError(`Candidate ${candidate.id} cannot be applied: ${reason}`);
  // Any of the file's candidates may be evaluated next, so all of them share the test's 5% significance level.
  const edit = { file, text: after, tried: batch.candidates.length };
  return { skill, run_id: batch.run_id, candidate_id: candidate.id, edit };
}

/** Throws if the edit is already in the file: it would be compared with itself, or with itself applied twice. */
function refuseExecuted({ records, root }: Skill, runId: string, id: string): void {
  const made = latestDecisions(records).find(
    ({ run_id, candidate, decision }) => run_id === runId && candidate.id === id && decision === 'ungated',
  );
  if (!made) return;
  throw new PawlError(
    `${id} is in the file already, and evaluating comes before executing. Undo it first:\n  ${undoCommand(resolve(root, made.receipt))}`,
  );
}

async function approvedSuite({ folder }: Skill, { taskSuite, yes = false }: EvaluateFlags): Promise<Suite> {
  const suite = loadSuite(folder, taskSuite);
  if (!suite) {
    throw new UsageError(
      `${folder} has no task suite. Give one with --task-suite, or draft one: pawl skill suite ${shellQuote(folder)} --agent AGENT`,
    );
  }
  requireCommandConsent(suite, yes);
  const fault = runsCommands(suite) ? await sandboxFault() : undefined;
  if (fault) note(`warning: the judges' commands will run without a sandbox: ${fault}`);
  return suite;
}
