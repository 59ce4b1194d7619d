import type { HotFunction } from '../../measure/profile/profile.js';
import { clip, oneLine } from '../../system/text.js';
import type { Research } from '../replies.js';
import {
  type Briefing,
  bullets,
  compose,
  customRules,
  describeHotFunction,
  fenced,
  historySection,
  opening,
  profileSection,
  replySection,
  situation,
  THROWAWAY,
} from './briefing.js';
import { editingRules, noteFields } from './editing.js';

/** What sets one planner apart from the others, who work at the same time. */
export interface Assignment {
  /** From 1. */
  position: number;
  entrants: number;
  /** Whether it is asked for a different method. */
  restart: boolean;
  openFamilies: string[];
  /** The label that H002 bars this round. */
  barred: string | undefined;
  userIdeas: string[];
  research: Research | undefined;
  /** The research idea that each planner is advised to take, by position. */
  leads: (Research['ideas'][number] | undefined)[];
  /** The hypotheses of the attempts that other seats follow up. */
  followedUp: string[];
}

/** Where to look first. Each planner that has no research idea to start from gets one of these. */
const ANGLES = [
  'the algorithm or method that matters most to the score',
  'the data: its structures, its representation, what is computed more than once',
  'the details of the innermost step, and the parameters that govern it',
  'work that is not needed at all, or could be done in another order',
  'a part of the code that the obvious ideas overlook',
];

export function plannerPrompt(briefing: Briefing, assignment: Assignment): string {
  return compose(
    opening(
      briefing,
      'planner',
      'You write one plan. It is reviewed, and another agent carries it out knowing only what you wrote.',
    ),
    ...background(briefing, assignment),
    `## Your task\n\n${THROWAWAY} Check the idea against the code before you commit to it. Make the steps exact enough to follow without guessing, and say which behaviour must stay the same.`,
    rules(briefing, assignment, 'These rules are enforced, and a plan that breaks one is dropped:'),
    replySection(planFields(assignment, 'the change')),
  );
}

/** The `lean` workflow: one call plans and edits. */
export function entrantPrompt(briefing: Briefing, assignment: Assignment): string {
  return compose(
    opening(briefing, 'entrant', 'You choose one idea, make the change, and report it as a plan.'),
    ...background(briefing, assignment),
    '## Your task\n\nRead the benchmark and the code that it exercises, choose one idea, and implement it completely, in the style of the code around it.',
    editingRules(briefing),
    rules(briefing, assignment, 'Choose your idea by these rules, which keep the search broad:'),
    replySection([...planFields(assignment, 'the change that you made'), ...noteFields(briefing)]),
  );
}

function background(briefing: Briefing, assignment: Assignment): (string | undefined)[] {
  return [
    situation(briefing),
    customRules(briefing),
    profileSection(briefing),
    historySection(briefing),
    researchSection(assignment.research),
    lead(briefing, assignment),
  ];
}

function researchSection(research: Research | undefined): string | undefined {
  if (!research) return undefined;
  const ideas = research.ideas
    .slice(0, 12)
    .map(
      (idea) =>
        `${oneLine(idea.title)} [${oneLine(idea.approach_family, 60)}; ${idea.confidence} confidence; ${oneLine(idea.estimated_impact, 80)}] ${oneLine(idea.source)}: ${oneLine(idea.evidence, 700)}`,
    );
  return compose("## This round's research", clip(research.repo_analysis_summary, 4000), bullets(ideas));
}

/** A function with a smaller share than this is no lead. */
const LEAST_SHARE = 0.08;

const RESTART =
  'The last rounds kept nothing, so small steps on the present method seem to be used up. Use a different method: another algorithm, representation or overall design than the code has and than was tried. Rewrite as much as that takes.';

/** A file's top level mostly runs on import, before the benchmark starts its clock. */
function isLead({ name, share }: HotFunction): boolean {
  return share >= LEAST_SHARE && name !== '<module>' && name !== '(top level)';
}

function hotFunctions({ profile }: Briefing): HotFunction[] {
  return profile && 'functions' in profile ? profile.functions.filter(isLead) : [];
}

/** Each entrant gets a hot function of its own while there are enough, and after that the hottest from another angle. */
function whereToLook(briefing: Briefing, position: number): string {
  const angle = ANGLES[(position - 1) % ANGLES.length];
  const hot = hotFunctions(briefing);
  const [own, hottest] = [hot[position - 1], hot[0]];
  if (own)
    return `Look first at ${describeHotFunction(own)}, which is hot in the profile: make it cheaper, or call it less.`;
  return `Look first at ${angle}${hottest ? `, in and around ${describeHotFunction(hottest)}` : ''}.`;
}

function lead(briefing: Briefing, { position, entrants, restart, userIdeas, leads, followedUp }: Assignment): string {
  if (userIdeas.length > 0) {
    const ideas = userIdeas.map((idea, index) => `Idea ${index + 1}:\n${fenced(clip(idea, 4000))}`);
    return compose(
      "## Your lead: the user's own ideas\n\nThese come before any other. Take the first one; the rest wait for later rounds.",
      ...ideas,
    );
  }
  const own = leads[position - 1];
  const titles = leads.flatMap((idea) => (idea && idea !== own ? idea.title : []));
  const fresh = hotFunctions(briefing).slice(0, entrants - followedUp.length);
  if (titles.length === 0) titles.push(...fresh.flatMap(({ name }, at) => (at === position - 1 ? [] : name)));
  const others = [...titles, ...followedUp].map((title) => `"${oneLine(title, 100)}"`);
  const start = own
    ? `Start from the idea "${oneLine(own.title)}". Leave it only if the code shows that it cannot work.`
    : whereToLook(briefing, position);
  return compose(
    '## Your lead',
    restart ? RESTART : own ? start : `${start} If that does not fit the code as it is now, look elsewhere.`,
    entrants > 1 &&
      `You are number ${position} of ${entrants} who work at the same time${others.length > 0 ? `; others were pointed at ${others.join(', ')}` : ', each with another lead'}. Every gain that merges cleanly with the others is kept, so touch only the lines that your idea needs.`,
  );
}

function rules({ harness }: Briefing, { openFamilies, barred }: Assignment, heading: string): string {
  return `${heading}\n\n${bullets([
    harness.h001 && 'Test exactly one hypothesis. Several edits are fine if they serve one idea.',
    `\`approach_family\` is one of ${openFamilies.join(', ')}. Add a specific subtype of your own, as in "optimization/caching". Labels are compared whole.`,
    barred && `The label "${barred}" won the last two rounds and may not enter this one.`,
    harness.h003 &&
      'No two plans in a round may have the same label. You cannot see the others, so make the subtype specific.',
  ])}`;
}

export function planFields({ userIdeas }: Assignment, change: string): string[] {
  return [
    `\`hypothesis\`: ${change} and why it should improve the score, in one sentence of at most 160 characters`,
    '`approach_family`: the label',
    '`target_files`: a list of the paths that change',
    '`steps`: a list of `{step, file, change}`, with `step` counting from 1',
    '`expected_outcome`: `{metric, estimated_impact, rationale}`, all text',
    '`history_reference`: `{builds_on, avoids}`: the earlier success and the earlier failure that bear on this, each as text or "none"',
    `\`user_ideas_used\`: ${userIdeas.length > 0 ? 'a list with the number of each user idea that this plan tries' : "an empty list, since you were given no idea of the user's"}`,
  ];
}
