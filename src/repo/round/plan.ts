import { mapParallel } from '../../system/parallel.js';
import { familyLabel } from '../config/harness.js';
import { type Assignment, plannerPrompt } from '../prompts/planner.js';
import { type PlanReply, planReply, type Research } from '../replies.js';
import { barredLabel } from '../rules/plan-rules.js';
import { findParent } from '../rules/seats.js';
import { type Plan, savePlan } from '../state/plans.js';
import { type Attempt, newAttempt, rejectionForCall } from './attempt.js';
import type { Round } from './context.js';

export interface AssignedAttempt {
  attempt: Attempt;
  assignment: Assignment;
}

/** Gives each entrant its job and a different lead, so that H002 and H003 reject few plans. */
export function assign(round: Round, research: Research | undefined): AssignedAttempt[] {
  const { harness } = round.briefing;
  const { agent } = round.settings;
  const { base, branches, seats, ideas: userIdeas } = round.checkpoint;
  const barred = barredLabel(round.session.store.history, harness);
  const openFamilies = harness.families.filter((family) => family !== barred);
  const ideas = research?.ideas ?? [];
  const labels = ideas.map((idea) => familyLabel(idea.approach_family));
  const distinct = ideas.filter(
    (_, index) => labels[index] !== barred && labels.indexOf(labels[index] ?? '') === index,
  );
  const ranked = [...distinct, ...ideas.filter((idea) => !distinct.includes(idea))];
  const attempts = branches.map((_, index) => {
    const { job = 'new', parent } = seats[index] ?? {};
    const start = { kind: 'model' as const, base, position: index + 1, agent, job };
    const found = findParent(parent, round.session.store.history);
    return newAttempt(
      round.number,
      found && job !== 'new' && job !== 'restart' ? { ...start, parent: { ...found, job } } : start,
    );
  });
  const fresh = attempts.filter(({ job }) => job === 'new').length;
  const leads = [...(userIdeas.length > 0 ? [undefined] : []), ...ranked].slice(0, fresh);
  return attempts.map((attempt, index) => ({
    attempt,
    assignment: {
      position: index + 1,
      entrants: branches.length,
      restart: attempt.job === 'restart',
      openFamilies,
      barred,
      userIdeas: index === 0 ? userIdeas : [],
      research,
      leads,
      followedUp: attempts.flatMap(({ parent }) => parent?.attempt.hypothesis ?? []),
    },
  }));
}

export function plannerContext({ openFamilies, userIdeas }: Assignment): Record<string, unknown> {
  return { open_families: openFamilies, user_ideas: userIdeas };
}

/** A follow-up needs no plan of its own. */
export async function plan(round: Round, assigned: readonly AssignedAttempt[]): Promise<void> {
  round.enter('planning');
  const planners = assigned.filter(({ attempt }) => !attempt.parent);
  await mapParallel(planners, planners.length, async ({ attempt, assignment }) => {
    const prompt = plannerPrompt(round.briefing, assignment);
    const context = plannerContext(assignment);
    const answer = await round.explore({
      role: 'planner',
      step: 'planning',
      attempt,
      prompt,
      reply: planReply,
      context,
    });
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
