import { join, resolve } from 'node:path';
import { sandboxFault } from '../../measure/sandbox/sandbox.js';
import { evaluationReport } from '../../report/skill/evidence.js';
import { evaluationMarkdown } from '../../report/skill/evidence-markdown.js';
import { displayPath, undoCommand } from '../../report/skill/stages.js';
import { pickCandidate, readCandidates } from '../../skill/edit/candidate-file.js';
import { previewEdit } from '../../skill/edit/preview.js';
import { fewestCalls, mostCalls } from '../../skill/evaluate/estimate.js';
import { type EditToEvaluate, evaluateAgainst, evaluateAlone, evaluateEdit } from '../../skill/evaluate/evaluate.js';
import { withOtherVersion } from '../../skill/evaluate/other-version.js';
import { openWholeSkill, type Skill } from '../../skill/skill.js';
import { refuseIfStale } from '../../skill/stages/execute.js';
import { newId, runFolder, safeName, skillKey } from '../../skill/state-root.js';
import { latestDecisions } from '../../skill/store/decision-log.js';
import { type Evaluation, evaluationFile } from '../../skill/store/evaluation-file.js';
import { loadSuite, runsCommands, type Suite } from '../../skill/suite/suite.js';
import type { SkillVersion } from '../../skill/trial/skill-version.js';
import { requireCommandConsent } from '../../skill/trial/trials.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { shellQuote } from '../../system/text.js';
import { note, print } from '../terminal/output.js';
import { trialProgress } from '../terminal/trial-progress.js';
import { type AgentFlags, approveSpending } from './agent-flags.js';
import { withAgentRun } from './agent-run.js';
import { checkOutput, warn } from './stage-files.js';

interface EvaluateFlags extends AgentFlags {
  input?: string;
  candidateId?: string;
  standalone?: boolean;
  skillPath?: string;
  taskSuite?: string;
  against?: string;
  markdown?: boolean;
  repeats?: number;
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
  const request = await readRequest(flags);
  const { skill, run_id, candidate_id } = request;
  const suite = await approvedSuite(skill, flags);
  const evaluation = await (flags.against === undefined
    ? runTrials(request, suite, flags)
    : withOtherVersion(skill, suite, flags.against, (other) => runTrials(request, suite, flags, other)));
  const name = candidate_id === null ? 'evaluation.json' : `evaluation-${safeName(candidate_id)}.json`;
  const path = resolve(flags.output ?? join(runFolder(skill.root, run_id), name));
  writeJson(path, evaluationFile({ run_id, candidate_id, evaluation }));
  if (evaluation.verdict !== null) note(evaluationReport(evaluation, flags.against));
  if (flags.markdown) note(`The evaluation is in ${path}`);
  print(flags.markdown ? evaluationMarkdown(evaluation, displayPath(skill.path), flags.against) : path);
  if (evaluation.verdict === null) {
    throw new PawlError(
      `No verdict. ${evaluation.reason}\nScored trials are kept: run the command again to go on from them.`,
    );
  }
  if (flags.strict && evaluation.verdict !== 'pass') process.exitCode = 1;
}

/** `other` is the version that `--against` names. */
async function runTrials(
  { skill, edit }: EvaluateRequest,
  suite: Suite,
  flags: EvaluateFlags,
  other?: SkillVersion,
): Promise<Evaluation> {
  const { repeats, passK, parallel, yes: allowCommands = false } = flags;
  const edits = edit || other ? 1 : 0;
  const calls_for_verdict = fewestCalls(suite, () => 1 + edits, flags);
  const suites = [{ skill: skill.path, paths: suite.paths, tasks: suite.tasks.length, calls_for_verdict }];
  await approveSpending(flags, { calls: mostCalls(suite, edits, flags), feedback: false, suites });
  const stateRoot = skill.root;
  const compared = other?.hash ?? edit?.changes.map(({ after }) => after).join('\0');
  return withAgentRun(
    flags,
    { stateRoot, inputs: ['evaluate', skillKey(stateRoot, skill.path), compared] },
    (session, signal) => {
      const onEvent = trialProgress(() => session.client.spending());
      const settings = { allowCommands, repeats, passK, parallel, onEvent, signal };
      const evaluator = { skill: skill.path, stateRoot, suite, session, ...settings };
      if (other) return evaluateAgainst(evaluator, other);
      return edit ? evaluateEdit(evaluator, edit) : evaluateAlone(evaluator);
    },
  );
}

async function readRequest(flags: EvaluateFlags): Promise<EvaluateRequest> {
  const { input, candidateId, standalone, skillPath, stateRoot, taskSuite, against } = flags;
  const options = { stateRoot, taskSuite, onWarning: warn };
  if (skillPath !== undefined && input === undefined && candidateId === undefined && !(standalone && against)) {
    return { skill: await openWholeSkill(skillPath, options), run_id: newId(), candidate_id: null };
  }
  if (input === undefined || standalone || skillPath !== undefined || against !== undefined) {
    throw new UsageError(
      'Give either --input with --candidate-id, or --skill-path with one of --standalone and --against.',
    );
  }
  const batch = readCandidates(input);
  const only = batch.candidates.length === 1 ? batch.candidates[0]?.id : undefined;
  const candidate = pickCandidate(batch, candidateId ?? only);
  const skill = await openWholeSkill(batch.path, options);
  refuseExecuted(skill, batch.run_id, candidate.id);
  const { status, reason, changes } = refuseIfStale(skill, batch.run_id, candidate, previewEdit(skill, candidate));
  if (status === 'failure') throw new PawlError(`Candidate ${candidate.id} cannot be applied: ${reason}`);
  // Any of the file's candidates may be evaluated next, so all of them share the test's 5% significance level.
  return { skill, run_id: batch.run_id, candidate_id: candidate.id, edit: { changes, tried: batch.candidates.length } };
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

async function approvedSuite({ path }: Skill, { taskSuite, yes = false }: EvaluateFlags): Promise<Suite> {
  const suite = loadSuite(path, taskSuite);
  if (!suite) {
    throw new UsageError(
      `${path} has no task suite. Give one with --task-suite, or draft one: pawl skill suite ${shellQuote(path)} --agent AGENT`,
    );
  }
  for (const message of suite.warnings) warn(message);
  requireCommandConsent(suite, yes);
  const fault = runsCommands(suite) ? await sandboxFault() : undefined;
  if (fault) note(`warning: the judges' commands will run without a sandbox: ${fault}`);
  return suite;
}
