import { oneLine } from '../../system/text.js';
import {
  type Briefing,
  bullets,
  compose,
  customRules,
  historySection,
  opening,
  profileSection,
  replySection,
  situation,
  THROWAWAY,
} from './briefing.js';

/** The stage of the search, which decides what kind of idea to ask for. */
export type Stage = 'start' | 'stuck' | 'streak' | 'near_target' | 'under_way';

const ADVICE: Record<Stage, string> = {
  start: 'This is the start, so explore broadly: find where the score really comes from, and cover several families.',
  stuck:
    'The last rounds kept nothing. Question the assumptions behind them, and turn to families and parts of the code that are untried.',
  streak: 'One family has won the last rounds and may be running dry. Turn to families that are untried.',
  near_target: 'The target is close. Prefer small, safe steps to rewrites.',
  under_way: 'Kept changes move the bottleneck. Find where it is now, in the code as it stands.',
};

export function researcherPrompt(briefing: Briefing, stage: Stage, earlierIdeas: readonly string[]): string {
  return compose(
    opening(briefing, 'researcher', `You find ideas; each planner then turns one into a plan.`),
    situation(briefing),
    customRules(briefing),
    profileSection(briefing),
    historySection(briefing),
    earlierIdeas.length > 0 &&
      `## Ideas from earlier rounds\n\nSome of these were never tried. Offer such a one again if it is still promising.\n\n${bullets(earlierIdeas.map((idea) => oneLine(idea, 120)))}`,
    `## Your task\n\n${THROWAWAY} Start from the benchmark, and follow it into the code that it exercises. ${ADVICE[stage]}`,
    'Give up to eight ideas, best first. Each is one change, grounded in code that you read or a technique that you can name. Ideas that touch different places are worth more, since every gain that merges cleanly is kept. Do not offer what already failed, unless you can say what would be different; an inconclusive attempt has not failed. If nothing is left, give no ideas.',
    replySection([
      '`repo_analysis_summary`: a paragraph on what decides the score, naming files and functions',
      `\`ideas\`: a list of \`{title, source, evidence, approach_family, confidence, estimated_impact}\`. \`source\` is the file, function or publication; \`evidence\` is why it should work here; \`confidence\` is "high", "medium" or "low"; \`estimated_impact\` is text such as "5-10%"`,
      `\`approach_family\` is one of ${briefing.harness.families.join(', ')}, best with a subtype of your own, as in "optimization/caching"`,
    ]),
  );
}
