import { readSpending } from '../agents/calls/spending.js';
import type { Spending } from '../agents/calls/types.js';
import type { Direction } from '../measure/score.js';
import type { Pairing, Ratio } from '../measure/verdict/types.js';
import { isLocked } from '../system/lock.js';
import { type Correctness, correctnessOf } from './state/correctness.js';
import { readBaseline, readHistory } from './state/history.js';
import { stillKept } from './state/records.js';
import { type Topic, workingPath } from './state/topic.js';
import { improvementBranch, readTopicStatus, type TopicStatus } from './state/topic-status.js';

/** A topic's status, scores and cost. */
export interface Summary extends Ratio {
  /** How pairs run. null for a topic that has not been measured by this release. */
  pairing: Pairing | null;
  /** The unit of the scores, if the benchmark names one. Every time is in `s`. */
  unit: string | null;
  /** `idle`, `running`, `paused`, or the stop rule that ended the last run. */
  status: string;
  /** Why it stopped, and what would let it go on. */
  reason: string | null;
  iterations: number;
  baseline_score: number | null;
  best_score: number | null;
  direction: Direction | null;
  /** The total of the confirmed gains, in the score's unit; positive is better. */
  gain: number | null;
  /** The gain's 95% interval. */
  interval: [number, number] | null;
  /** null when unknown. */
  cost_usd: number | null;
  spending: Spending;
  /** null unless every call's cost is known and something was spent. */
  gain_per_usd: number | null;
  /** What is known of whether the kept changes are right. null before the first run. */
  correctness: Correctness | null;
  current_phase: string | null;
  topic_slug: string;
  branch: string | null;
  root: string;
}

export function summaryOf(topic: Topic, state: TopicStatus, spending: Spending): Summary & TopicStatus {
  return withGainPerDollar({
    ...state,
    topic_slug: topic.slug,
    root: topic.paths.root,
    branch: state.goal_slug === null ? null : improvementBranch(state.goal_slug),
    cost_usd: spending.cost_usd,
    spending,
  });
}

export function withGainPerDollar<T extends Pick<Summary, 'gain' | 'spending'>>(
  summary: T,
): T & Pick<Summary, 'gain_per_usd'> {
  const {
    gain,
    spending: { cost_usd, unpriced_calls },
  } = summary;
  return { ...summary, gain_per_usd: gain !== null && cost_usd && unpriced_calls === 0 ? gain / cost_usd : null };
}

/** Reads the summary that the loop last wrote. It takes no lock, so it works while the loop runs. */
export function readSummary(topic: Topic): Summary & TopicStatus {
  const state = readTopicStatus(topic);
  if (state.status === 'running' && !isLocked(workingPath(topic, 'lock'))) {
    state.status = 'paused';
    state.reason = 'The last run was cut off. The next one resumes where it was.';
  }
  // OMC keeps the baseline only in its own file.
  state.baseline_score ??= readBaseline(topic)?.baseline_score ?? null;
  // An earlier pawl stored no such summary.
  if (state.iterations > 0) state.correctness ??= correctnessOf(stillKept(readHistory(topic)));
  return summaryOf(topic, state, readSpending(topic.paths.calls_dir));
}
