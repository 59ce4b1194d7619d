import { join, resolve } from 'node:path';
import { sandboxFault } from '../../measure/sandbox.js';
import { evaluationReport } from '../../report/skill-evidence.js';
import { undoCommand } from '../../report/skill-stages.js';
import { pickCandidate, readCandidates } from '../../skill/candidate-file.js';
import { type Edit, estimateCalls, evaluateAlone, evaluateEdit } from '../../skill/evaluate/evaluate.js';
import { type Evaluation, evaluationFile } from '../../skill/evaluate/evaluation.js';
import { loadSuite, runsCommands, type Suite } from '../../skill/evaluate/suite.js';
import { requireConsent } from '../../skill/evaluate/trials.js';
import { standing } from '../../skill/journal.js';
import { inSession } from '../../skill/loop/session.js';
import { openSkill, type Skill } from '../../skill/open.js';
import { previewEdit } from '../../skill/preview.js';
import { unlessStale } from '../../skill/stages/execute.js';
import { newId, runFolder, safeName, skillKey } from '../../skill/state-root.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { shellQuote } from '../../system/text.js';
import { interruptible } from '../interrupt.js';
import { note, print } from '../output.js';
import { approveSpending, noteCallEvent, noteSpending, openRun, type PaidFlags } from './paid.js';
import { checkOutput } from './stage.js';
import { trialProgress } from './trial-progress.js';

interface Flags extends PaidFlags {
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

interface Job {
  skill: Skill;
  run_id: string;
  candidate_id: string | null;
  edit?: Edit;
}

export async function evaluate(flags: Flags): Promise<void> {
  checkOutput(flags.output, 'file');
  const { skill, run_id, candidate_id, edit } = await readJob(flags);
  const suite = await approvedSuite(skill, flags);
  const calls = estimateCalls(suite, { edits: edit ? 1 : 0, repeats: flags.repeats, passK: flags.passK });
  await approveSpending(flags, { calls, feedback: false });
  const evaluation = await interruptible((signal) => runTrials({ skill, suite, edit }, flags, signal));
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

/** After an interruption the same command carries on in the same run, and so gets the answers that were paid for. */
function runTrials(
  { skill, suite, edit }: { skill: Skill; suite: Suite; edit: Edit | undefined },
  flags: Flags,
  signal: AbortSignal,
): Promise<Evaluation> {
  const { repeats, passK, parallel, yes: allowCommands = false } = flags;
  const stateRoot = skill.root;
  const identity = ['evaluate', flags.agent, skillKey(stateRoot, skill.folder), edit?.text];
  return inSession(stateRoot, identity, { signal, onEvent: noteCallEvent }, async (runId, resumed) => {
    const model = await openRun(flags, { stateRoot, signal }, runId);
    if (resumed) note('Carrying on with the interrupted run.');
    const onEvent = trialProgress(() => model.caller.spending());
    const settings = { allowCommands, repeats, passK, parallel, onEvent, signal };
    const evaluator = { skill: skill.folder, stateRoot, suite, model, ...settings };
    const result = await (edit ? evaluateEdit(evaluator, edit) : evaluateAlone(evaluator));
    noteSpending(model.caller.spending());
    return result;
  });
}

async function readJob({ input, candidateId, standalone, skillPath, stateRoot, taskSuite }: Flags): Promise<Job> {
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
  const preview = await previewEdit(skill, candidate);
  const { status, reason, file, after } = unlessStale(skill, batch.run_id, candidate, preview);
  if (status === 'failure') throw new PawlError(`Candidate ${candidate.id} cannot be applied: ${reason}`);
  // Any of the file's candidates may be evaluated next, so all of them share the 5%.
  const edit = { file, text: after, tried: batch.candidates.length };
  return { skill, run_id: batch.run_id, candidate_id: candidate.id, edit };
}

/** The edit would be compared with itself, or with itself made twice. */
function refuseExecuted({ entries, root }: Skill, runId: string, id: string): void {
  const made = standing(entries).find(
    ({ run_id, candidate, decision }) => run_id === runId && candidate.id === id && decision === 'ungated',
  );
  if (!made) return;
  throw new PawlError(
    `${id} is in the file already, and evaluating comes before executing. Undo it first:\n  ${undoCommand(resolve(root, made.receipt))}`,
  );
}

async function approvedSuite({ folder }: Skill, { taskSuite, yes = false }: Flags): Promise<Suite> {
  const suite = loadSuite(folder, taskSuite);
  if (!suite) {
    throw new UsageError(
      `${folder} has no task suite. Give one with --task-suite, or draft one: pawl skill suite ${shellQuote(folder)} --agent AGENT`,
    );
  }
  requireConsent(suite, yes);
  const fault = runsCommands(suite) ? await sandboxFault() : undefined;
  if (fault) note(`warning: the judges' commands will run without a sandbox: ${fault}`);
  return suite;
}
