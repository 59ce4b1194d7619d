import { join } from 'node:path';
import * as z from 'zod';
import { costBetween } from '../../agents/calls/spending.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import { stageFile } from '../candidate.js';
import { receiptFolder } from '../edit/receipt.js';
import { evaluateEdit } from '../evaluate/evaluate.js';
import type { Evaluator } from '../evaluate/evaluator.js';
import { observe } from '../evaluate/observe.js';
import { historyItemOf } from '../history.js';
import { currentText, type Skill, withSkillLock } from '../skill.js';
import { gateThenApply } from '../stages/gate.js';
import { propose, proposeAvoidingFailures } from '../stages/propose.js';
import { type ScoredEdit, score } from '../stages/score.js';
import { FORMAT_VERSION, skillKey } from '../state-root.js';
import type { Complaint } from '../steering/sources.js';
import { type Proof, proofOf } from '../store/decision-log.js';
import { evaluationFile } from '../store/evaluation-file.js';
import type { ImproveEvent, StopReason } from './options.js';
import { type ImproveLimits, type ImproveProgress, mostTried, progressOf, stopReason } from './progress.js';

/** Only the best is tried. The next one is used when a trace or the scorer rules the best out. */
const CANDIDATES_PER_ATTEMPT = 3;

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
    if (end) context.emit({ type: 'attempt_failed', skill: context.skill.folder, message: end.error });
    errors = end ? [...errors, end.error] : [];
  }
}

async function attempt(
  context: ImproveContext,
  progress: ImproveProgress,
  errors: number,
): Promise<EarlyEnd | undefined> {
  const { iteration, retry } = progress;
  context.emit({ type: 'attempt_started', skill: context.skill.folder, iteration, retry });
  const costSoFar = trackAttemptCost(context, progress);
  const chosen = await choose(context, progress, errors);
  if (!('candidate' in chosen)) return chosen;
  if (undoesKeptEdit(chosen, progress)) return { stop: 'oscillation' };
  const evaluated = await tryOnTasks(context, progress, chosen);
  if (!('proof' in evaluated)) return evaluated;
  return decide(context, chosen, evaluated.proof, { iteration, cost_usd: costSoFar() });
}

/** Runs the current text, shows the model how it did, and takes the best edit that comes back. */
async function choose(
  context: ImproveContext,
  progress: ImproveProgress,
  errors: number,
): Promise<ScoredEdit | EarlyEnd> {
  const { skill, runId, session, evaluator, complaints } = context;
  const observation = evaluator && (await observe(evaluator));
  if (observation && observation.status !== 'success') return earlyEnd(observation.status, observation.reason);
  const proposal = await (evaluator ? proposeAvoidingFailures : propose)(skill, {
    session,
    callId: `${skillKey(skill.root, skill.folder)}/propose-${progress.attempts.length + 1}-${errors}`,
    observation,
    complaints,
    traces: progress.traces,
    excludedEdits: progress.attempts.flatMap(({ decision, edit_hash }) => (decision === 'keep' ? [] : edit_hash)),
    maxCandidates: CANDIDATES_PER_ATTEMPT,
    firstIndex: skill.records.filter(({ run_id }) => run_id === runId).length,
  });
  if (!proposal.ok) return earlyEnd(proposal.kind, proposal.message);
  const scored = score(skill, proposal.candidates);
  const batch = { run_id: runId, folder: skill.folder, candidates: scored.map(({ candidate }) => candidate) };
  writeJson(join(attemptFolder(context, progress), 'ranking.json'), stageFile('ranked', batch));
  const changes = scored.filter(({ preview }) => preview.status !== 'no_change');
  // If all are unusable, the first goes to the gate, and its fault becomes the next trace.
  const chosen = changes.find(({ candidate }) => candidate.recommendation !== 'reject') ?? changes[0];
  if (!chosen) return { stop: 'nothing_left' };
  const { id: candidate_id, title, category, base_hash } = chosen.candidate;
  const { status, before, diff } = chosen.preview;
  if (status === 'success' && base_hash !== sha256(before)) return changedMeanwhile(chosen);
  context.emit({ type: 'candidate_chosen', skill: skill.folder, candidate_id, title, category, diff });
  return chosen;
}

function undoesKeptEdit({ preview }: ScoredEdit, { attempts }: ImproveProgress): boolean {
  return preview.status === 'success' && attempts.some(({ wrote }) => wrote?.from === sha256(preview.after));
}

async function tryOnTasks(
  context: ImproveContext,
  progress: ImproveProgress,
  chosen: ScoredEdit,
): Promise<{ proof: Proof | undefined } | EarlyEnd> {
  const { candidate, preview } = chosen;
  if (!context.evaluator || candidate.recommendation === 'reject') return { proof: undefined };
  const edit = { file: preview.file, text: preview.after, tried: mostTried(context) };
  const evaluation = await evaluateEdit(context.evaluator, edit);
  const stored = evaluationFile({ run_id: context.runId, candidate_id: candidate.id, evaluation });
  writeJson(join(attemptFolder(context, progress), 'evaluation.json'), stored);
  if (evaluation.content_hash_before !== sha256(preview.before)) return changedMeanwhile(chosen);
  if (evaluation.verdict === null) return earlyEnd(evaluation.status, evaluation.reason);
  return { proof: evaluation.status === 'no_change' ? undefined : proofOf(evaluation) };
}

/** The lock is held for this step only, so that a long run never blocks a rollback. */
function decide(
  { skill, runId, allowUnproven, emit }: ImproveContext,
  chosen: ScoredEdit,
  proof: Proof | undefined,
  extra: { iteration: number; cost_usd: number | null },
): Promise<EarlyEnd | undefined> {
  return withSkillLock(skill, () => {
    const { status, file, before } = chosen.preview;
    if (status === 'success' && currentText(skill, file) !== before) return changedMeanwhile(chosen);
    const record = gateThenApply(skill, runId, { ...chosen, proof, allowUnproven }, extra);
    emit({ type: 'change_decided', skill: skill.folder, change: historyItemOf(skill, record) });
    return undefined;
  });
}

function earlyEnd(kind: string, message: string): EarlyEnd {
  return kind === 'budget' || kind === 'budget_exhausted' ? { stop: 'budget_exhausted' } : { error: message };
}

function changedMeanwhile({ preview }: ScoredEdit): EarlyEnd {
  return { error: `${preview.file} was changed by someone else during the attempt, so the edit was dropped.` };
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
