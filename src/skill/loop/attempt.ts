import { join } from 'node:path';
import type { Tally } from '../../agents/calls.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { stageFile } from '../candidate.js';
import { evaluateEdit, observe } from '../evaluate/evaluate.js';
import { evaluationFile } from '../evaluate/evaluation.js';
import type { Evaluator } from '../evaluate/evaluator.js';
import { changeOf } from '../history.js';
import type { Proof } from '../journal.js';
import type { Model } from '../model.js';
import { changing, currentText, type Skill } from '../open.js';
import { proofOf } from '../proof.js';
import { receiptFolder } from '../receipt.js';
import { gateThenApply } from '../stages/decide.js';
import { propose, proposeAfresh } from '../stages/propose.js';
import { type Scored, score } from '../stages/score.js';
import { FORMAT_VERSION, skillKey, storedShape } from '../state-root.js';
import type { Complaint } from '../steering/sources.js';
import { mostTried, type Progress, progressOf, type Rules, stopReason } from './progress.js';
import type { ImproveEvent, StopReason } from './types.js';

/** Only the best is tried. The others stand in when a trace or the scorer rules it out. */
const CANDIDATES_PER_ATTEMPT = 3;

/** The model's work on one skill. */
export interface Job extends Rules {
  skill: Skill;
  runId: string;
  model: Model;
  /** Undefined without a suite. */
  evaluator: Evaluator | undefined;
  complaints: Complaint[];
  allowUnproven: boolean | undefined;
  emit: (event: ImproveEvent) => void;
}

/** Ends an attempt early: with an error, after which there may be another, or with the end of the loop. */
type Halt = { error: string } | { stop: StopReason };

/** Tries one edit after another, each steered by the failures before it, until a rule says stop. */
export async function iterate(job: Job): Promise<{ stop: StopReason; error?: string | undefined }> {
  for (let errors: string[] = []; ; ) {
    job.skill.signal?.throwIfAborted();
    const progress = progressOf(job.skill.entries, job.runId, job);
    const stop = stopReason(progress, errors.length, job);
    if (stop) return { stop, error: errors.at(-1) };
    const halt = await attempt(job, progress, errors.length);
    if (halt && 'stop' in halt) return halt;
    if (halt) job.emit({ type: 'attempt_failed', skill: job.skill.folder, message: halt.error });
    errors = halt ? [...errors, halt.error] : [];
  }
}

async function attempt(job: Job, progress: Progress, errors: number): Promise<Halt | undefined> {
  job.emit({ type: 'attempt_started', skill: job.skill.folder, iteration: progress.iteration, retry: progress.retry });
  const costSoFar = meter(job, progress);
  const chosen = await choose(job, progress, errors);
  if (!('candidate' in chosen)) return chosen;
  if (undoesKeptEdit(chosen, progress)) return { stop: 'oscillation' };
  const trial = await tryOnTasks(job, progress, chosen);
  if (!('proof' in trial)) return trial;
  return decide(job, chosen, trial.proof, { iteration: progress.iteration, cost_usd: costSoFar() });
}

/** Runs the current text, shows the model how it did, and takes the best edit that comes back. */
async function choose(job: Job, progress: Progress, errors: number): Promise<Scored | Halt> {
  const { skill, runId, model, evaluator, complaints } = job;
  const observation = evaluator && (await observe(evaluator));
  if (observation && observation.status !== 'success') return halted(observation.status, observation.reason);
  const proposal = await (evaluator ? proposeAfresh : propose)(skill, {
    model,
    callId: `${skillKey(skill.root, skill.folder)}/propose-${progress.attempts.length + 1}-${errors}`,
    observation,
    complaints,
    traces: progress.traces,
    spent: progress.attempts.flatMap(({ decision, edit_hash }) => (decision === 'keep' ? [] : edit_hash)),
    maxCandidates: CANDIDATES_PER_ATTEMPT,
    firstIndex: skill.entries.filter(({ run_id }) => run_id === runId).length,
  });
  if (!proposal.ok) return halted(proposal.kind, proposal.message);
  const scored = await score(skill, proposal.candidates);
  const batch = { run_id: runId, folder: skill.folder, candidates: scored.map(({ candidate }) => candidate) };
  writeJson(join(attemptFolder(job, progress), 'ranking.json'), stageFile('ranked', batch));
  const changes = scored.filter(({ preview }) => preview.status !== 'no_change');
  // If all are unusable, the first goes to the gate, and its fault becomes the next trace.
  const chosen = changes.find(({ candidate }) => candidate.recommendation !== 'reject') ?? changes[0];
  if (!chosen) return { stop: 'nothing_left' };
  const { id: candidate_id, title, category, base_hash } = chosen.candidate;
  if (chosen.preview.status === 'success' && base_hash !== sha256(chosen.preview.before))
    return changedMeanwhile(chosen);
  job.emit({ type: 'candidate_chosen', skill: skill.folder, candidate_id, title, category, diff: chosen.preview.diff });
  return chosen;
}

function undoesKeptEdit({ preview }: Scored, { attempts }: Progress): boolean {
  return preview.status === 'success' && attempts.some(({ wrote }) => wrote?.from === sha256(preview.after));
}

async function tryOnTasks(job: Job, progress: Progress, chosen: Scored): Promise<{ proof: Proof | undefined } | Halt> {
  const { candidate, preview } = chosen;
  if (!job.evaluator || candidate.recommendation === 'reject') return { proof: undefined };
  const evaluation = await evaluateEdit(job.evaluator, {
    file: preview.file,
    text: preview.after,
    tried: mostTried(job),
  });
  const stored = evaluationFile({ run_id: job.runId, candidate_id: candidate.id, evaluation });
  writeJson(join(attemptFolder(job, progress), 'evaluation.json'), stored);
  if (evaluation.content_hash_before !== sha256(preview.before)) return changedMeanwhile(chosen);
  if (evaluation.verdict === null) return halted(evaluation.status, evaluation.reason);
  return { proof: evaluation.status === 'no_change' ? undefined : proofOf(evaluation) };
}

/** The lock is held for this step alone, so that a night's run never blocks a rollback. */
function decide(
  { skill, runId, allowUnproven, emit }: Job,
  chosen: Scored,
  proof: Proof | undefined,
  extra: { iteration: number; cost_usd: number | null },
): Promise<Halt | undefined> {
  return changing(skill, () => {
    const { status, file, before } = chosen.preview;
    if (status === 'success' && currentText(skill, file) !== before) return changedMeanwhile(chosen);
    const entry = gateThenApply(skill, runId, { ...chosen, proof, allowUnproven }, extra);
    emit({ type: 'change_decided', skill: skill.folder, change: changeOf(skill, entry) });
    return undefined;
  });
}

function halted(kind: string, message: string): Halt {
  return kind === 'budget' || kind === 'budget_exhausted' ? { stop: 'budget_exhausted' } : { error: message };
}

function changedMeanwhile({ preview }: Scored): Halt {
  return { error: `${preview.file} was changed by someone else during the attempt, so the edit was dropped.` };
}

function attemptFolder({ skill, runId }: Job, { attempts }: Progress): string {
  return join(receiptFolder(skill, runId), `attempt-${attempts.length + 1}`);
}

/** Returns what the attempt has cost so far. Its starting figure is on disk, so a restart loses none of it. */
function meter(job: Job, progress: Progress): () => number | null {
  const path = join(attemptFolder(job, progress), 'start.json');
  const stored = readStored(path, storedShape<Tally>({ calls: 'number', unpriced_calls: 'number' }), FORMAT_VERSION);
  const start = stored ?? job.model.caller.spending();
  if (!stored) writeJson(path, { format_version: FORMAT_VERSION, ...start });
  return () => {
    const { cost_usd, unpriced_calls } = job.model.caller.spending();
    const cost = (cost_usd ?? 0) - (start.cost_usd ?? 0);
    return unpriced_calls > start.unpriced_calls ? null : Math.round(cost * 1e6) / 1e6;
  };
}
