import { clip } from '../../system/text.js';
import type { ArchitectReview, PlanReply } from '../replies.js';
import {
  type Briefing,
  bullets,
  compose,
  customRules,
  fenced,
  historySection,
  opening,
  planSection,
  profileSection,
  READ_ONLY,
  replySection,
  situation,
} from './briefing.js';

export function architectPrompt(briefing: Briefing, plan: PlanReply): string {
  return compose(
    opening(
      briefing,
      'architect',
      'You check one plan against the code. Your review is advice, and even "reject" stops nothing: it goes to the critic, who decides, and to the agent who carries the plan out.',
    ),
    situation(briefing),
    profileSection(briefing),
    historySection(briefing),
    planSection(plan),
    `## Your task\n\n${READ_ONLY} Open the files that the plan names, and ask:`,
    bullets([
      'Testable: will this benchmark show whether the hypothesis is true?',
      'New: does it differ from what failed, and from what the code already does?',
      'The right size: enough to matter, and small enough to get right in one go?',
      'Files: do they exist (or are they meant to be new), and may they be changed?',
      'Clear: can the steps be followed without guessing? Which edge cases would they break?',
      'Realistic: is the expected gain believable?',
    ]),
    replySection([
      '`verdict`: "approve" or "reject"',
      '`feedback`: what the executor should do differently or watch for, in a few sentences',
      '`structural_concerns`: a list of specific risks, as text; empty if there are none',
    ]),
  );
}

export function criticPrompt(briefing: Briefing, plan: PlanReply, advice: ArchitectReview | null): string {
  return compose(
    opening(briefing, 'critic', 'You decide whether one plan may be carried out. A rejection is final.'),
    situation(briefing),
    customRules(briefing),
    historySection(briefing),
    planSection(plan),
    adviceSection(advice),
    `## Your task\n\n${READ_ONLY} The benchmark will decide whether the idea works, so doubt about its gain is no reason to reject it. The harness has already checked its family. Reject it only if:`,
    bullets([
      briefing.harness.h001 &&
        'it does not test exactly one hypothesis (several edits that serve one idea are one; independent ideas bundled together are not)',
      'it repeats an attempt that failed, with nothing that answers the reason it failed (an inconclusive measurement or a merge conflict is no failure)',
      'it would change behaviour that the goal says must stay the same',
      briefing.harness.customRules !== '' && "it breaks one of the user's rules",
      'it games the benchmark, or needs a file that may not change',
    ]),
    replySection([
      '`verdict`: "approved" or "rejected"',
      '`rejection_reason`: a sentence that a later planner can learn from; null if approved',
      briefing.harness.h001
        ? '`h001_hypothesis_count`: "pass" for exactly one hypothesis, else "fail"'
        : '`h001_hypothesis_count`: "pass", since the user turned that rule off',
      '`history_aware`: "fail" if it blindly repeats a failure, else "pass"',
    ]),
  );
}

export function adviceSection(advice: ArchitectReview | null): string | undefined {
  return advice
    ? `## The architect's advice\n\n${fenced(clip(JSON.stringify(advice, null, 2), 8000), 'json')}`
    : undefined;
}
