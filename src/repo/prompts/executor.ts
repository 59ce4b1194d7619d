import type { ArchitectReview, PlanReply } from '../replies.js';
import {
  type Briefing,
  compose,
  customRules,
  historySection,
  opening,
  planSection,
  profileSection,
  replySection,
  situation,
} from './briefing.js';
import { editingRules, noteFields } from './editing.js';
import { adviceSection } from './reviewers.js';

export function executorPrompt(briefing: Briefing, plan: PlanReply, advice: ArchitectReview | null): string {
  return compose(
    opening(briefing, 'executor', 'You carry out one approved plan.'),
    situation(briefing),
    customRules(briefing),
    profileSection(briefing),
    historySection(briefing),
    planSection(plan),
    adviceSection(advice),
    '## Your task\n\nImplement the plan completely, in the style of the code around it. Where a step is wrong about the code, do what the hypothesis needs, and refine it while the score improves. Add no unrelated improvement, however tempting: other agents are trying those now, and stray edits cause merge conflicts. If the plan cannot work, leave the files as they were and say why.',
    editingRules(briefing),
    replySection([
      '`summary`: what you changed, where you departed from the plan, and what you checked',
      ...noteFields(briefing),
    ]),
  );
}
