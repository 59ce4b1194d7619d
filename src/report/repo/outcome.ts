// What became of an attempt, in the same terms for the chart, the page and the log.
import type { JudgedAttempt } from '../../repo/attempt-details.js';
import type { Category } from '../../repo/state/records.js';
import { oneLine } from '../../system/text.js';

export type Outcome =
  | 'merged'
  | 'reverted'
  | 'unproven'
  | 'worse'
  /** A change that was kept before it did as much, or touched the same lines. */
  | 'displaced'
  /** It did not pass a check other than that of its score. */
  | 'refused'
  /** It crashed, or could not be judged. */
  | 'failed'
  | 'unchanged';

const OUTCOMES: Record<Category, Outcome> = {
  no_gain: 'unproven',
  inconclusive: 'unproven',
  regression: 'worse',
  outranked: 'displaced',
  merge_conflict: 'displaced',
  guard_failed: 'refused',
  output_changed: 'refused',
  holdout_failed: 'refused',
  audit_failed: 'refused',
  sealed_file_violation: 'refused',
  scope_error: 'refused',
  too_large: 'refused',
  plan_rejected: 'refused',
  no_change: 'unchanged',
  agent_error: 'failed',
  timeout: 'failed',
  oom: 'failed',
  logic_error: 'failed',
  benchmark_parse_error: 'failed',
  infrastructure: 'failed',
};

/** A record that OMC wrote may have any category. */
export function outcomeOf({ verdict, failure_analysis, estimate, audit, score }: JudgedAttempt): Outcome {
  if (!failure_analysis) return verdict === 'reverted' ? 'reverted' : 'merged';
  // A regression that gained on the whole lost for one case of a suite.
  if (audit?.verdict === 'cheats' || (verdict === 'regression' && estimate && estimate.gain > 0)) return 'refused';
  if (Object.hasOwn(OUTCOMES, verdict)) return OUTCOMES[verdict as Category];
  return score === null ? 'failed' : 'unproven';
}

/** The score, unless the attempt was refused or could not be judged. Wrong code often has the best score of all. */
export function scoreThatCounts(attempt: JudgedAttempt): number | null {
  return ['refused', 'failed'].includes(outcomeOf(attempt)) ? null : attempt.score;
}

/** Why it is not on the branch, on one line and without the output that the full reason quotes. */
export function whyNotKept({ failure_analysis: analysis, reverted }: JudgedAttempt): string | undefined {
  if (reverted) {
    const how = reverted.commit ? 'Reverted' : 'Taken out by hand';
    return `${how} after round ${reverted.after_round}: ${oneLine(reverted.because, 240)}`;
  }
  if (!analysis) return undefined;
  const [first = ''] = (analysis.why.trim() || analysis.what.trim() || analysis.category).split('\n');
  return oneLine(first.replace(/ Its output ended:$/, '').replace(/:$/, '.'), 240);
}
