import { mapParallel } from '../../system/parallel.js';
import { familyLabel } from '../config/harness.js';
import { type Assignment, plannerPrompt } from '../roles/planner.js';
import { type Proposal, planReply, type Research } from '../roles/replies.js';
import { type Plan, savePlan } from '../state/plans.js';
import type { Round } from './context.js';
import { type Entry, lossFrom, newEntry, plannerName } from './entry.js';
import { barredLabel } from './plan-rules.js';

export interface Seat {
  entry: Entry;
  assignment: Assignment;
}

/** Gives each entrant a different lead, so that few plans are lost to H002 and H003. */
export function assign(round: Round, research: Research | undefined): Seat[] {
  const { harness } = round.briefing;
  const { branches, ideas: userIdeas } = round.checkpoint;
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
    entry: newEntry(round.number, index + 1, plannerName(index + 1), round.settings.agent),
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

export async function plan(round: Round, seats: readonly Seat[]): Promise<void> {
  round.enter('planning');
  await mapParallel(seats, seats.length, async ({ entry, assignment }) => {
    round.report(entry, 'planning');
    const prompt = plannerPrompt(round.briefing, assignment);
    const answer = await round.read({
      role: 'planner',
      entry,
      prompt,
      reply: planReply,
      context: plannerContext(assignment),
    });
    if (answer.ok) savePlan(round.session.topic, adoptPlan(round, entry, answer.value));
    else entry.loss = lossFrom('planner', answer);
    round.report(entry, 'planned');
  });
}

/** Makes a proposal the entrant's plan, not yet reviewed. */
export function adoptPlan(round: Round, entry: Entry, proposal: Proposal): Plan {
  entry.plan = {
    plan_id: entry.planId,
    planner_id: entry.name,
    round: round.number,
    ...proposal,
    approach_family: familyLabel(proposal.approach_family),
    architect_review: null,
    critic_approved: false,
    critic_review: null,
  };
  return entry.plan;
}
