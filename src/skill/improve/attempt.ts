import { join } from 'node:path';
import * as z from 'zod';
import { costBetween } from '../../agents/calls/spending.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import { stageFile } from '../candidate.js';
import { staleFile } from '../edit/preview.js';
import { receiptFolder } from '../edit/receipt.js';
import { evaluateEdit } from '../evaluate/evaluate.js';
import { observe } from '../evaluate/observe.js';
import { historyItemOf } from '../history.js';
import { type Skill, textOrNull, withSkillLock } from '../skill.js';
import { gateThenApply } from '../stages/gate.js';
import { propose, proposeAvoidingFailures } from '../stages/propose.js';
import { type ScoredEdit, score } from '../stages/score.js';
import { FORMAT_VERSION, skillKey } from '../state-root.js';
import type { Complaint } from '../steering/sources.js';
import { type Proof, proofOf, writesOf } from '../store/decision-log.js';
import { evaluationFile } from '../store/evaluation-file.js';
import { type Evaluator, NoVerdict } from '../trial/evaluator.js';
import { type Choice, screenAndCombine } from './combine.js';
import type { ImproveEvent, StopReason } from './options.js';
import { type ImproveLimits, type ImproveProgress, mostTried, progressOf, stopReason } from './progress.js';

export const CANDIDATES_PER_ATTEMPT = 3;

const tallySchema = z.object({ calls: z.number(), cost_usd: z.number().nullable(), unpriced_calls: z.number() });

/** Everything needed to improve one skill with a model. */
export interface ImproveContext extends ImproveLimits {
  skill: Skill;
  runId: string;
  session: AgentSession;
  /** Undefined without a suite. */
  evaluator: Evaluator | undefined;
  complaints: Complaint[];
  allowUnproven: boolean | undefined;
  emit: (event: ImproveEvent) => void;
}

/** Why an attempt ended early. After an `error` another attempt may follow. A `stop` ends the loop. */
type EarlyEnd = { error: string } | { stop: StopReason };

/** Tries one edit after another, each steered by the failures before it, until there is a reason to stop. */
export async function iterate(context: ImproveContext): Promise<{ stop: StopReason; error?: string | undefined }> {
  for (let errors: string[] = []; ; ) {
    context.skill.signal?.throwIfAborted();
    const progress = progressOf(context.skill.records, context.runId, context);
    const stop = stopReason(progress, errors.length, context);
    if (stop) return { stop, error: errors.at(-1) };
    const end = await attempt(context, progress, errors.length);
    if (end && 'stop' in end) return end;
    if (end) context.emit({ type: 'attempt_failed', skill: context.skill.path, message: end.error });
    errors = end ? [...errors, end.error] : [];
  }
}

async function attempt(
  context: ImproveContext,
  progress: ImproveProgress,
  errors: number,
): Promise<EarlyEnd | undefined> {
  const { iteration, retry } = progress;
  context.emit({ type: 'attempt_started', skill: context.skill.path, iteration, retry });
  const costSoFar = trackAttemptCost(context, progress);
  const choice = await choose(context, progress, errors);
  if (!('chosen' in choice)) return choice;
  if (undoesKeptEdit(choice.chosen, progress)) return { stop: 'oscillation' };
  const evaluated = await tryOnTasks(context, progress, choice);
  if (!('proof' in evaluated)) return evaluated;
  return decide(context, choice, evaluated.proof, { iteration, cost_usd: costSoFar() });
}

/** Runs the current text, shows the model how it did, and takes the best of the edits that come back. */
async function choose(context: ImproveContext, progress: ImproveProgress, errors: number): Promise<Choice | EarlyEnd> {
  const { skill, runId, session, evaluator, complaints } = context;
  const observation = evaluator && (await observe(evaluator));
  if (observation && observation.status !== 'success') return earlyEnd(observation.status, observation.reason);
  const proposal = await (evaluator ? proposeAvoidingFailures : propose)(skill, {
    session,
    callId: `${skillKey(skill.root, skill.path)}/propose-${progress.attempts.length + 1}-${errors}`,
    observation,
    complaints,
    traces: progress.traces,
    excludedEdits: progress.attempts.flatMap(({ decision, edit_hash }) => (decision === 'keep' ? [] : edit_hash)),
    maxCandidates: CANDIDATES_PER_ATTEMPT,
    firstIndex: skill.records.filter(({ run_id }) => run_id === runId).length,
  });
  if (!proposal.ok) return earlyEnd(proposal.kind, proposal.message);
  const scored = score(skill, proposal.candidates);
  const batch = { run_id: runId, path: skill.path, candidates: scored.map(({ candidate }) => candidate) };
  writeJson(join(attemptFolder(context, progress), 'ranking.json'), stageFile('ranked', batch));
  const changes = scored.filter(({ preview }) => preview.status !== 'no_change');
  const stale = changes.find(({ candidate, preview }) => preview.status === 'success' && staleFile(candidate, preview));
  if (stale) return changedMeanwhile(stale);
  const usable = changes.filter(({ candidate }) => candidate.recommendation !== 'reject');
  // If all are unusable, the first goes to the gate, and its fault becomes the next trace.
  const first = usable[0] ?? changes[0];
  if (!first) return { stop: 'nothing_left' };
  try {
    const screened = evaluator && observation && (await screenAndCombine(skill, evaluator, observation, usable));
    const choice = screened ?? { chosen: first, missed: [] };
    const { candidate, preview } = choice.chosen;
    const { id: candidate_id, title, category } = candidate;
    context.emit({ type: 'candidate_chosen', skill: skill.path, candidate_id, title, category, diff: preview.diff });
    return choice;
  } catch (error) {
    if (error instanceof NoVerdict) return earlyEnd(error.status, error.message);
    throw error;
  }
}

function undoesKeptEdit({ preview: { changes } }: ScoredEdit, { attempts }: ImproveProgress): boolean {
  const earlier = attempts.flatMap(writesOf).map(({ from }) => from);
  return changes.length > 0 && changes.every(({ after }) => earlier.includes(sha256(after)));
}

async function tryOnTasks(
  context: ImproveContext,
  progress: ImproveProgress,
  { chosen }: Choice,
): Promise<{ proof: Proof | undefined } | EarlyEnd> {
  const { candidate, preview } = chosen;
  if (!context.evaluator || candidate.recommendation === 'reject') return { proof: undefined };
  // An edit that may be kept with no gain needs the full test for harm.
  const screen = !context.allowUnproven;
  const evaluation = await evaluateEdit(context.evaluator, {
    changes: preview.changes,
    tried: mostTried(context),
    screen,
  });
  const stored = evaluationFile({ run_id: context.runId, candidate_id: candidate.id, evaluation });
  writeJson(join(attemptFolder(context, progress), 'evaluation.json'), stored);
  if (evaluation.verdict === null) return earlyEnd(evaluation.status, evaluation.reason);
  return { proof: evaluation.status === 'no_change' ? undefined : proofOf(evaluation) };
}

/** The lock is held for this step only, so that a long run never blocks a rollback. */
function decide(
  { skill, runId, allowUnproven, emit }: ImproveContext,
  { chosen, missed }: Choice,
  proof: Proof | undefined,
  extra: { iteration: number; cost_usd: number | null },
): Promise<EarlyEnd | undefined> {
  return withSkillLock(skill, () => {
    if (chosen.preview.changes.some(({ file, before }) => textOrNull(skill, file) !== before))
      return changedMeanwhile(chosen);
    // The edits that missed their aims are remembered. They use up no retry, and do not count against their category.
    const records = [
      gateThenApply(skill, runId, { ...chosen, proof, allowUnproven }, extra),
      ...missed.map((edit) => gateThenApply(skill, runId, edit, { failed: false })),
    ];
    for (const record of records)
      emit({ type: 'change_decided', skill: skill.path, change: historyItemOf(skill, record) });
    return undefined;
  });
}

function earlyEnd(kind: string, message: string): EarlyEnd {
  return kind === 'budget' || kind === 'budget_exhausted' ? { stop: 'budget_exhausted' } : { error: message };
}

function changedMeanwhile({ preview }: ScoredEdit): EarlyEnd {
  return {
    error: `${preview.changes.map(({ file }) => file).join(' or ')} was changed by someone else during the attempt, so the edit was dropped.`,
  };
}

function attemptFolder({ skill, runId }: ImproveContext, { attempts }: ImproveProgress): string {
  return join(receiptFolder(skill, runId), `attempt-${attempts.length + 1}`);
}

/** Returns a function for the attempt's cost so far. The starting figure is on disk, so it survives a restart. */
function trackAttemptCost(context: ImproveContext, progress: ImproveProgress): () => number | null {
  const path = join(attemptFolder(context, progress), 'start.json');
  const stored = readStored(path, tallySchema, FORMAT_VERSION);
  const start = stored ?? context.session.client.spending();
  if (!stored) writeJson(path, { format_version: FORMAT_VERSION, ...start });
  return () => costBetween(start, context.session.client.spending());
}
