import { messageOrRethrow } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { executorPrompt } from '../prompts/executor.js';
import { failureOf, followUpPrompt } from '../prompts/follow-up.js';
import { entrantPrompt } from '../prompts/planner.js';
import { type EditNotes, entrantReply, executorReply, followUpReply, type PlanReply, planReply } from '../replies.js';
import { APPROVED } from '../rules/plan-rules.js';
import { lineOf, type Parent } from '../rules/seats.js';
import { type Plan, readArchivedPlan } from '../state/plans.js';
import { type Attempt, notRejected } from './attempt.js';
import type { Round } from './context.js';
import { describeEdit, edit } from './edit.js';
import { type AssignedAttempt, adoptPlan, plannerContext } from './plan.js';
import { planReplyOf, recordReview } from './review.js';

/** Each entrant edits in its own worktree: by its approved plan, by a plan of its own in `lean`, or as a follow-up. */
export async function implement(round: Round, assigned: readonly AssignedAttempt[]): Promise<void> {
  round.enter('execution');
  const open = assigned.filter(({ attempt }) => notRejected([attempt]).length > 0);
  await mapParallel(open, open.length, async (entrant) => {
    const { attempt } = entrant;
    if (attempt.parent) await followUp(round, entrant, attempt.parent);
    else if (attempt.plan) await execute(round, attempt, planReplyOf(attempt.plan));
    else await planAndEdit(round, entrant);
    await recordUnreviewedPlan(round, attempt);
    round.report(attempt, 'ready');
  });
}

function execute(round: Round, attempt: Attempt, steps: PlanReply): Promise<void> {
  const { plan } = attempt;
  const prompt = executorPrompt(round.briefing, steps, plan?.architect_review ?? null);
  return edit(round, attempt, { role: 'executor', prompt, reply: executorReply, context: { plan } }, (reply) => {
    attempt.summary = reply.summary;
    takeNotes(attempt, reply);
  });
}

function planAndEdit(round: Round, { attempt, assignment }: AssignedAttempt): Promise<void> {
  return askEntrant(round, attempt, entrantPrompt(round.briefing, assignment), plannerContext(assignment));
}

function askEntrant(round: Round, attempt: Attempt, prompt: string, context: Record<string, unknown>): Promise<void> {
  return edit(round, attempt, { role: 'entrant', prompt, reply: entrantReply, context }, (reply) => {
    adoptPlan(round, attempt, planReply.parse(reply));
    takeNotes(attempt, reply);
  });
}

/** The attempt has its parent's plan, until its author describes it anew. */
async function followUp(
  round: Round,
  { attempt, assignment }: AssignedAttempt,
  parent: NonNullable<Attempt['parent']>,
): Promise<void> {
  const { briefing, checkpoint, session } = round;
  const { plan_id, hypothesis, approach_family } = parent.attempt;
  const plan = { ...barePlan(hypothesis, approach_family), plan_id, ...archivedPlan(round, parent), hypothesis };
  const steps = planReplyOf(plan);
  const inherited = adoptPlan(round, attempt, steps);
  const role = checkpoint.workflow === 'lean' ? 'entrant' : 'executor';
  const line = lineOf(parent.attempt, session.store.history);
  const prompt = followUpPrompt(briefing, { role, job: parent.job, line, plan: steps, assignment });
  const context = { plan, failure: failureOf(briefing, parent.attempt) };
  if (role === 'entrant') return askEntrant(round, attempt, prompt, { ...plannerContext(assignment), ...context });
  return edit(round, attempt, { role, prompt, reply: followUpReply, context }, (reply) => {
    attempt.summary = reply.summary;
    inherited.hypothesis = reply.hypothesis?.trim() || hypothesis;
    takeNotes(attempt, reply);
  });
}

/** The parent's hypothesis is enough to go on, so a damaged file only warns. */
function archivedPlan({ session }: Round, { record, attempt }: Parent): Partial<Plan> | undefined {
  try {
    return readArchivedPlan(session.topic, record.iteration, attempt.plan_id);
  } catch (error) {
    session.warn(`The follow-up of ${attempt.plan_id} goes on without its plan. ${messageOrRethrow(error)}`);
    return undefined;
  }
}

function takeNotes(attempt: Attempt, { notes, unfinished, commit_message }: EditNotes): void {
  attempt.commitMessage = commit_message?.trim() || undefined;
  attempt.notes = notes?.trim() || undefined;
  attempt.unfinished = unfinished === true;
}

function barePlan(hypothesis: string, approach_family: string): PlanReply {
  const blanks = { target_files: [], steps: [], expected_outcome: {}, history_reference: {} };
  return planReply.parse({ hypothesis, approach_family, ...blanks });
}

/** No rule rejects a plan whose edit is paid for already. */
async function recordUnreviewedPlan(round: Round, attempt: Attempt): Promise<void> {
  const { commit, plan } = attempt;
  if (plan?.critic_review) return;
  if (commit && !plan?.hypothesis.trim())
    adoptPlan(round, attempt, { ...(plan ?? barePlan('', 'other')), hypothesis: await describeEdit(round, commit) });
  if (attempt.plan) recordReview(round, Object.assign(attempt, { plan: attempt.plan }), APPROVED);
}
