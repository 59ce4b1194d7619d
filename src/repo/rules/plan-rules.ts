// The harness rules that code can check, before any paid call reviews a plan.
import { familyLabel, type Harness } from '../config/harness.js';
import type { CriticReply } from '../replies.js';
import type { PlanReview } from '../state/plans.js';
import { isByTuner, type RoundRecord } from '../state/records.js';

export const APPROVED: PlanReview = {
  h001_hypothesis_count: 'pass',
  h002_family_streak: 'pass',
  h003_intra_round_diversity: 'pass',
  schema_valid: 'pass',
  history_aware: 'pass',
  verdict: 'approved',
  rejection_reason: null,
};

/** H002: the label that won both of the last two rounds. */
export function barredLabel(history: readonly RoundRecord[], harness: Harness): string | undefined {
  const [first, second] = history
    .slice(-2)
    .map(({ winner }) => (winner && !isByTuner(winner) ? familyLabel(winner.approach_family) : undefined));
  return harness.h002 && first === second ? first : undefined;
}

/** Reviews a round's plans, in the planners' order. For H003, only a plan that passes reserves its label. */
export function applyRules(
  plans: readonly { hypothesis: string; approach_family: string }[],
  harness: Harness,
  barred: string | undefined,
): PlanReview[] {
  const taken = new Set<string>();
  return plans.map(({ hypothesis, approach_family }) => {
    const label = familyLabel(approach_family);
    const known = harness.families.some((family) => label === family || label.startsWith(`${family}/`));
    const faults = [
      !known && {
        check: 'schema_valid',
        reason: `"${approach_family}" is not an approach family. Use one of ${harness.families.join(', ')}.`,
      },
      harness.h001 &&
        hypothesis.trim() === '' && { check: 'h001_hypothesis_count', reason: 'H001: the plan has no hypothesis.' },
      label === barred && {
        check: 'h002_family_streak',
        reason: `H002: "${label}" won the last two rounds, and may not enter this one.`,
      },
      harness.h003 &&
        taken.has(label) && {
          check: 'h003_intra_round_diversity',
          reason: `H003: an earlier plan in this round is also "${label}".`,
        },
    ].filter((fault) => fault !== false);
    if (faults.length === 0) {
      taken.add(label);
      return APPROVED;
    }
    const failed = Object.fromEntries(faults.map(({ check }) => [check, 'fail']));
    const rejection_reason = faults.map(({ reason }) => reason).join(' ');
    return { ...APPROVED, ...failed, verdict: 'rejected', rejection_reason };
  });
}

/** The critic's review of a plan that passed the rules. If it finds that H001 is broken, its approval is ignored. */
export function withCritic(
  { verdict, rejection_reason, h001_hypothesis_count, history_aware }: CriticReply,
  harness: Harness,
): PlanReview {
  const breaksH001 = harness.h001 && h001_hypothesis_count === 'fail';
  const review = { ...APPROVED, h001_hypothesis_count, history_aware, by_critic: true };
  if (verdict === 'approved' && !breaksH001) return review;
  const fallback = breaksH001
    ? 'H001: the plan does not test exactly one hypothesis.'
    : 'The critic rejected the plan and gave no reason.';
  return { ...review, verdict: 'rejected', rejection_reason: rejection_reason?.trim() || fallback };
}
