import { mapParallel } from '../../system/parallel.js';
import { familyLabel } from '../config/harness.js';
import { type Assignment, plannerPrompt } from '../prompts/planner.js';
import { type PlanReply, planReply, type Research } from '../replies.js';
import { type Plan, savePlan } from '../state/plans.js';
import { type Attempt, newAttempt, rejectionForCall } from './attempt.js';
import type { Round } from './context.js';
import { barredLabel } from './plan-rules.js';

export interface AssignedAttempt {
  attempt: Attempt;
  assignment: Assignment;
}

/** Gives each entrant a different lead, so that H002 and H003 reject few plans. */
export function assign(round: Round, research: Research | undefined): AssignedAttempt[] {
  const { harness } = round.briefing;
  const { agent } = round.settings;
  const { base, branches, ideas: userIdeas } = round.checkpoint;
  const barred = barredLabel(round.session.store.history, harness);
  const openFamilies = harness.families.filter((family) => family !== barred);
  const ideas = research?.ideas ?? [];
  const labels = ideas.map((idea) => familyLabel(idea.approach_family));
  const distinct = ideas.filter(
    (_, index) => labels[index] !== barred && labels.indexOf(labels[index] ?? '') === index,
  );
  const ranked = [...distinct, ...ideas.filter((idea) => !distinct.includes(idea))];
  const leads = [...(userIdeas.length > 0 ? [undefined] : []), ...ranked].slice(0, branches.length);
  return branches.map((_, index) => ({
    attempt: newAttempt(round.number, { kind: 'model', parent: base, position: index + 1, agent }),
    assignment: {
      position: index + 1,
      entrants: branches.length,
      openFamilies,
      barred,
      userIdeas: index === 0 ? userIdeas : [],
      research,
      leads,
    },
  }));
}

export function plannerContext({ openFamilies, userIdeas }: Assignment): Record<string, unknown> {
  return { open_families: openFamilies, user_ideas: userIdeas };
}

export async function plan(round: Round, assigned: readonly AssignedAttempt[]): Promise<void> {
  round.enter('planning');
  await mapParallel(assigned, assigned.length, async ({ attempt, assignment }) => {
    round.report(attempt, 'planning');
    const prompt = plannerPrompt(round.briefing, assignment);
    const context = plannerContext(assignment);
    const answer = await round.read({ role: 'planner', attempt, prompt, reply: planReply, context });
    if (answer.ok) savePlan(round.session.topic, adoptPlan(round, attempt, answer.value));
    else attempt.rejection = rejectionForCall('planner', answer);
    round.report(attempt, 'planned');
  });
}

/** Makes a proposal the entrant's plan, not yet reviewed. */
export function adoptPlan(round: Round, attempt: Attempt, proposal: PlanReply): Plan {
  attempt.plan = {
    plan_id: attempt.planId,
    planner_id: attempt.name,
    round: round.number,
    ...proposal,
    approach_family: familyLabel(proposal.approach_family),
    architect_review: null,
    critic_approved: false,
    critic_review: null,
  };
  return attempt.plan;
}
