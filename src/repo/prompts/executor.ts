import type { ArchitectReview, PlanReply } from '../replies.js';
import {
  type Briefing,
  compose,
  customRules,
  editingRules,
  opening,
  planSection,
  replySection,
  situation,
} from './briefing.js';
import { adviceSection } from './reviewers.js';

export function executorPrompt(briefing: Briefing, plan: PlanReply, advice: ArchitectReview | null): string {
  return compose(
    opening('executor', briefing.round, 'You carry out one approved plan.'),
    situation(briefing),
    customRules(briefing),
    planSection(plan),
    adviceSection(advice),
    '## Your task\n\nImplement the plan completely, in the style of the code around it. Where a step is wrong about the code, do what the hypothesis needs. Add no other improvement, however tempting: other agents are trying those now, and stray edits cause merge conflicts. If the plan cannot work, leave the files as they were and say why.',
    editingRules(briefing),
    replySection(['`summary`: what you changed, where you departed from the plan, and what you checked']),
  );
}
