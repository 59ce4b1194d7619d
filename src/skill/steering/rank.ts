import { type Candidate, slug } from '../candidate.js';
import type { Memory } from './memory.js';
import { type Complaint, complaintStrength } from './sources.js';
import { failedDimension, type Trace } from './trace.js';

/** The most that feedback and past success can each raise a priority, as a share of its distance from 1. */
const FEEDBACK_BOOST = 0.8;
const SUCCESS_BOOST = 0.3;

/** All that steers a proposal. */
export interface Steering {
  traces: readonly Trace[];
  memory: Memory;
  complaints: readonly Complaint[];
  /** Hashes of further edits not to offer. */
  excludedEdits: readonly string[];
}

export interface HashedCandidate {
  candidate: Candidate;
  /** The edit's hash; undefined if the edit changes nothing. */
  hash: string | undefined;
}

export interface Ranked {
  candidates: Candidate[];
  left_out: { title: string; category: string; reason: string }[];
}

/** Maps the Python tool's name for a category to pawl's. */
function canonical(category: string): string {
  return category === 'guardrail' ? 'add_guardrail' : category;
}

/** How many of the traces are of an edit in this category. */
export function failuresOf(category: string, traces: readonly Trace[]): number {
  return traces.filter(({ failed_category }) => canonical(failed_category ?? '') === canonical(category)).length;
}

/** The categories that a proposer should stay away from. */
export function categoriesToAvoid({ traces, memory }: Steering): string[] {
  return [...new Set([...traces.flatMap((trace) => trace.failed_category ?? []), ...memory.dropped])];
}

/** Applies the rules of traces, memory and feedback to whatever was proposed. Pure. */
export function rank(drafts: readonly HashedCandidate[], steering: Steering): Ranked {
  const left_out: Ranked['left_out'] = [];
  const tiers: Candidate[][] = [[], [], []];
  const offered = new Set<string | undefined>();
  for (const { candidate, hash } of drafts) {
    const duplicate = hash !== undefined && offered.has(hash) ? 'another candidate makes the same edit' : undefined;
    const reason = exclusion(candidate, hash, steering) ?? duplicate;
    if (reason) {
      left_out.push({ title: candidate.title, category: candidate.category, reason });
      continue;
    }
    offered.add(hash);
    const tier = tierOf(candidate, steering.traces);
    tiers[tier]?.push({ ...candidate, priority_score: priorityOf(candidate, steering), trace_adjusted: tier > 0 });
  }
  // Each tier is scaled to below the one before, so that the scores agree with the order.
  let ceiling = 1;
  const candidates = tiers.flatMap((tier, index) => {
    const scale = index === 0 ? 1 : Math.min(ceiling, 1 / 2 ** index);
    const scaled = tier
      .sort((a, b) => b.priority_score - a.priority_score)
      .map((candidate) => ({ ...candidate, priority_score: Math.floor(candidate.priority_score * scale * 1e4) / 1e4 }));
    ceiling = scaled.at(-1)?.priority_score ?? ceiling;
    return scaled;
  });
  return { candidates, left_out };
}

function exclusion(candidate: Candidate, hash: string | undefined, steering: Steering): string | undefined {
  const { category, strategy } = candidate;
  const { traces, memory, excludedEdits } = steering;
  if (failuresOf(category, traces) >= 2) return 'its category has failed twice';
  if (memory.dropped.map(canonical).includes(canonical(category)))
    return 'its category has failed three times across runs';
  const attempted = traces.flatMap((trace) => trace.attempted_strategies.map(slug));
  if (slug(strategy) !== '' && attempted.includes(slug(strategy))) return 'its strategy has been attempted';
  const tried = [...excludedEdits, ...[...traces, ...memory.rejected].map(({ edit_hash }) => edit_hash)];
  return hash !== undefined && tried.includes(hash) ? 'this very edit has been tried' : undefined;
}

/** 2 for a category that failed, 1 for another in a dimension that failed, else 0. */
function tierOf({ category, dimension }: Candidate, traces: readonly Trace[]): number {
  if (failuresOf(category, traces) > 0) return 2;
  return traces.map(failedDimension).includes(dimension) ? 1 : 0;
}

function priorityOf({ priority_score, category, dimension }: Candidate, { memory, complaints }: Steering): number {
  const wins = memory.successes.get(category) ?? 0;
  const factor =
    (1 - FEEDBACK_BOOST * complaintStrength(dimension, complaints)) * (1 - (SUCCESS_BOOST * wins) / (wins + 1));
  return 1 - (1 - priority_score) * factor + 1e-9;
}
