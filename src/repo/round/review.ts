import { mapParallel } from '../../system/parallel.js';
import { architectReply, criticReply, type Proposal, planReply } from '../roles/replies.js';
import { architectPrompt, criticPrompt } from '../roles/reviewers.js';
import { type Plan, type Review, savePlan } from '../state/plans.js';
import type { Round } from './context.js';
import { type Entry, lossFrom } from './entry.js';
import { applyRules, barredLabel, withCritic } from './plan-rules.js';

type Planned = Entry & { plan: Plan };

/** The mechanical rules, then the architect's advice, then the critic's decision. */
export async function review(round: Round, entries: readonly Entry[]): Promise<void> {
  round.enter('critic_review');
  const passed = enforceRules(round, entries);
  await mapParallel(passed, passed.length, async (entry) => {
    const { plan } = entry;
    round.report(entry, 'reviewing');
    const prompt = architectPrompt(round.briefing, proposalOf(plan));
    const advice = await round.read({ role: 'architect', entry, prompt, reply: architectReply, context: { plan } });
    // Advice can be done without. The critic's approval cannot.
    if (advice.ok) plan.architect_review = advice.value;
    else if (advice.kind !== 'budget')
      round.session.warn(`${entry.planId} goes on without the architect's advice: ${advice.message}`);
    const question = criticPrompt(round.briefing, proposalOf(plan), plan.architect_review);
    const verdict = await round.read({
      role: 'critic',
      entry,
      prompt: question,
      reply: criticReply,
      context: { plan },
    });
    if (verdict.ok) return conclude(round, entry, withCritic(verdict.value, round.briefing.harness));
    entry.loss = lossFrom('critic', verdict);
    savePlan(round.session.topic, plan);
    round.report(entry, 'out');
  });
}

/** Puts out the plans that break a rule, and returns the others. */
export function enforceRules(round: Round, entries: readonly Entry[]): Planned[] {
  const { harness } = round.briefing;
  const planned = entries.filter((entry): entry is Planned => entry.plan !== undefined);
  const reviews = applyRules(
    planned.map(({ plan }) => plan),
    harness,
    barredLabel(round.session.store.history, harness),
  );
  return planned.filter((entry, index) => {
    const result = reviews[index];
    if (result?.verdict === 'rejected') conclude(round, entry, result);
    return result?.verdict === 'approved';
  });
}

export function conclude(round: Round, entry: Planned, result: Review): void {
  entry.plan.critic_review = result;
  entry.plan.critic_approved = result.verdict === 'approved';
  if (!entry.plan.critic_approved) entry.loss = { category: 'plan_rejected', why: result.rejection_reason ?? '' };
  savePlan(round.session.topic, entry.plan);
  round.report(entry, entry.commit ? 'ready' : 'approved');
}

/** The planner's own words, without the bookkeeping. */
export function proposalOf(plan: Plan): Proposal {
  return planReply.omit({ user_ideas_used: true }).parse(plan);
}
