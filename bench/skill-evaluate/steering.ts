import { CATEGORIES, type Candidate } from '../../src/skill/candidate.js';
import { memoryOf } from '../../src/skill/steering/memory.js';
import { type HashedCandidate, rank } from '../../src/skill/steering/rank.js';
import type { Trace } from '../../src/skill/steering/trace.js';
import { deriveSeed, type Random, seededRandom, shuffled } from '../../src/stats/random.js';

const FAVOURITE = 'add_code_examples';
const FAVOURITE_CHANCE = 0.7;
const OTHERS = Object.keys(CATEGORIES).filter((category) => category !== FAVOURITE);
/** One proposal and three retries, as in an iteration of `improve`. */
const PROPOSALS = 4;

/** The categories of three edits, best first. Neither proposer reads the trace: only pawl's ranking steers them. */
export const PROPOSERS = {
  'Leads with its favourite 70% of the time, and offers two others'(random: Random): string[] {
    return [...(random() < FAVOURITE_CHANCE ? [FAVOURITE] : []), ...shuffled(OTHERS, random)].slice(0, 3);
  },
  'Each of its three edits is in its favourite 70% of the time'(random: Random): string[] {
    return shuffled(OTHERS, random)
      .slice(0, 3)
      .map((other) => (random() < FAVOURITE_CHANCE ? FAVOURITE : other));
  },
};

function draftOf(category: string, proposal: number, position: number): HashedCandidate {
  const id = `${proposal}-${position}`;
  const candidate: Candidate = {
    id,
    title: id,
    target_path: 'SKILL.md',
    category,
    dimension: CATEGORIES[category] ?? '',
    strategy: `idea_${id}`,
    risk_level: 'low',
    rationale: '',
    evidence: [],
    execution_plan: {},
    priority_score: 0.9 - position / 10,
    trace_adjusted: false,
  };
  return { candidate, hash: id };
}

/** In iterations where every edit fails, the share of retries that are in a category which has failed already. */
export function repeatRate(propose: (random: Random) => string[], traced: boolean, runs: number): number {
  let [retries, repeats] = [0, 0];
  for (let run = 0; run < runs; run++) {
    const random = seededRandom(deriveSeed('steering', run));
    const traces: Trace[] = [];
    for (let proposal = 0; proposal < PROPOSALS; proposal++) {
      const drafts = propose(random).map((category, position) => draftOf(category, proposal, position));
      const steering = { traces: traced ? traces : [], memory: memoryOf([]), complaints: [], excludedEdits: [] };
      const [chosen] = rank(drafts, steering).candidates;
      if (!chosen) break;
      retries += Number(proposal > 0);
      repeats += Number(traces.some((trace) => trace.failed_category === chosen.category));
      const attempted_strategies = [chosen.strategy];
      traces.push({ failed_category: chosen.category, failure_reason: '', attempted_strategies, failed_tasks: [] });
    }
  }
  return repeats / retries;
}
