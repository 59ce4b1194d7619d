import type { AttemptRecord, RoundRecord } from '../state/records.js';
import { attemptRef, FORMAT_VERSION, type Topic } from '../state/topic.js';

const REASONS = {
  merged: null,
  no_improvement: 'No attempt was shown to beat the best so far.',
  no_winner: 'No attempt got as far as a score.',
  all_rejected: 'Every plan was rejected.',
};

function statusOf({ winner, losers }: RoundRecord): keyof typeof REASONS {
  if (winner) return 'merged';
  if (losers.every(({ failure_analysis }) => failure_analysis.category === 'plan_rejected')) return 'all_rejected';
  return losers.some(({ score }) => score !== null) ? 'no_improvement' : 'no_winner';
}

/** A round's record as OMC's merge report. */
export function mergeReportOf(
  topic: Topic,
  record: RoundRecord,
  branches: readonly string[],
  goalSlug: string | null,
): object {
  const { iteration, winner, also_merged, losers } = record;
  const merged = ({ entrant = 0, hypothesis, estimate, score, sub_scores, merge_commit }: AttemptRecord): object => ({
    executor_id: `executor_${entrant}`,
    branch: branches[entrant - 1] ?? attemptRef(topic, 'experiment', iteration, entrant),
    hypothesis,
    score_before: estimate?.before ?? record.baseline_score,
    score_after: score,
    sub_scores,
    interval: estimate?.interval,
    merge_commit,
  });
  const status = statusOf(record);
  return {
    format_version: FORMAT_VERSION,
    iteration,
    goal_slug: goalSlug,
    status,
    reason: REASONS[status],
    winner: winner && merged(winner),
    also_merged: also_merged.map(merged),
    archived: losers.flatMap(({ tag }) => tag ?? []),
    regressions_detected: losers.some(({ failure_analysis }) =>
      ['regression', 'holdout_failed'].includes(failure_analysis.category),
    ),
    re_benchmark_score: winner?.score ?? null,
  };
}
