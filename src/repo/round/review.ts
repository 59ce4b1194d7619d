import { mapParallel } from '../../system/parallel.js';
import { architectPrompt, criticPrompt } from '../prompts/reviewers.js';
import { architectReply, criticReply, type PlanReply, planReply } from '../replies.js';
import { applyRules, barredLabel, withCritic } from '../rules/plan-rules.js';
import { type Plan, type PlanReview, savePlan } from '../state/plans.js';
import { type Attempt, rejectionForCall } from './attempt.js';
import type { Round } from './context.js';

type Planned = Attempt & { plan: Plan };

/** Checks the harness rules, then asks for the architect's advice, then for the critic's decision. */
export async function review(round: Round, attempts: readonly Attempt[]): Promise<void> {
  round.enter('critic_review');
  const passed = enforceRules(round, attempts);
  await mapParallel(passed, passed.length, async (attempt) => {
    const { plan } = attempt;
    const context = { plan };
    const prompt = architectPrompt(round.briefing, planReplyOf(plan));
    const call = { attempt, context, step: 'reviewing' as const };
    const advice = await round.read({ ...call, role: 'architect', prompt, reply: architectReply });
    // The architect's advice is optional. The critic's approval is required.
    if (advice.ok) plan.architect_review = advice.value;
    else if (advice.kind !== 'budget')
      round.session.warn(`${attempt.planId} goes on without the architect's advice: ${advice.message}`);
    const question = criticPrompt(round.briefing, planReplyOf(plan), plan.architect_review);
    const verdict = await round.read({ ...call, role: 'critic', prompt: question, reply: criticReply });
    if (verdict.ok) recordReview(round, attempt, withCritic(verdict.value, round.briefing.harness));
    else {
      attempt.rejection = rejectionForCall('critic', verdict);
      savePlan(round.session.topic, plan);
    }
    round.report(attempt, 'approved');
  });
}

/** Rejects the plans that break a rule, and returns the other attempts. */
function enforceRules(round: Round, attempts: readonly Attempt[]): Planned[] {
  const { harness } = round.briefing;
  const planned = attempts.filter((attempt): attempt is Planned => attempt.plan !== undefined);
  const plans = planned.map(({ plan }) => plan);
  const reviews = applyRules(plans, harness, barredLabel(round.session.store.history, harness));
  return planned.filter((attempt, index) => {
    const result = reviews[index];
    if (result?.verdict !== 'rejected') return true;
    recordReview(round, attempt, result);
    round.report(attempt, 'out');
    return false;
  });
}

export function recordReview(round: Round, attempt: Planned, result: PlanReview): void {
  attempt.plan.critic_review = result;
  attempt.plan.critic_approved = result.verdict === 'approved';
  if (!attempt.plan.critic_approved)
    attempt.rejection = { category: 'plan_rejected', why: result.rejection_reason ?? '' };
  savePlan(round.session.topic, attempt.plan);
}

/** What the planner wrote, without the fields that pawl adds or uses for tracking. */
export function planReplyOf(plan: PlanReply): PlanReply {
  return planReply.omit({ user_ideas_used: true }).parse(plan);
}
