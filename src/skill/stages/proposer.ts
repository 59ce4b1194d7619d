import { resolve } from 'node:path';
import * as z from 'zod';
import type { Answer } from '../../agents/calls.js';
import { oneLine } from '../../system/text.js';
import { CATEGORIES, type Candidate, dimensionOf, RISKS, slug } from '../candidate.js';
import type { Model } from '../model.js';
import type { Skill } from '../open.js';
import { categoriesToAvoid } from '../steering/rank.js';
import { consult } from './consult.js';
import { type Briefing, proposerPrompt } from './proposer-prompt.js';

/** However many a model sends, this many are looked at. */
const MOST_READ = 20;

const text = z.string().nullish();
const heading = z.union([z.string(), z.array(z.string())]).nullish();
// The editor checks a plan. Doing so here would let one bad candidate void the others.
const plan = z.looseObject({
  action: z.string(),
  heading,
  before_heading: heading,
  content: text,
  old: text,
  new: text,
  fields: z.looseObject({ description: text }).nullish(),
});
const proposal = z.looseObject({
  title: z.string(),
  category: z.string(),
  dimension: text,
  strategy: text,
  rationale: text,
  execution_plan: plan,
});
const reply = z.object({ candidates: z.array(proposal) });

/** The model's candidates, in its order, without ids. */
export async function askProposer(
  model: Model,
  id: string,
  skill: Skill,
  briefing: Briefing,
): Promise<Answer<Candidate[]>> {
  const answer = await consult(model, {
    id,
    role: 'skill_proposer',
    prompt: proposerPrompt(briefing),
    reply,
    context: { skill_text: briefing.text, avoid_categories: categoriesToAvoid(briefing.steering) },
  });
  if (!answer.ok) return answer;
  const proposals = answer.value.candidates.slice(0, MOST_READ);
  return { ...answer, value: proposals.map((raw, index) => toCandidate(raw, index, skill, briefing)) };
}

function toCandidate(raw: z.infer<typeof proposal>, index: number, skill: Skill, briefing: Briefing): Candidate {
  const category = slug(raw.category) || 'unknown';
  const named = slug(raw.dimension ?? '');
  const dimension = Object.values(CATEGORIES).includes(named) ? named : (dimensionOf(category) ?? 'accuracy');
  const failing = briefing.observation?.tasks.filter(({ passed, trials }) => passed < trials) ?? [];
  const said = briefing.steering.complaints.filter((complaint) => (complaint.dimension ?? dimension) === dimension);
  return {
    id: '',
    title: oneLine(raw.title, 120),
    target_path: typeof raw.target_path === 'string' ? resolve(skill.folder, raw.target_path) : skill.file,
    category,
    dimension,
    strategy: oneLine(raw.strategy ?? '', 120),
    risk_level: RISKS.find((risk) => risk === raw.risk_level) ?? 'low',
    rationale: oneLine(raw.rationale ?? '', 1000),
    evidence: [
      ...failing.slice(0, 5).map(({ task_id, passed, trials }) => `task ${task_id}: passed ${passed} of ${trials}`),
      ...said.slice(0, 3).map((complaint) => `feedback: ${oneLine(complaint.text)}`),
    ],
    execution_plan: Object.fromEntries(Object.entries(raw.execution_plan).filter(([, value]) => value !== null)),
    priority_score: 0.45 - index * 0.01,
    trace_adjusted: false,
  };
}
