// Whether noisy pairs prove a gain: by the mean, or for a suite also by one of its cases.
import { type Evidence, provesGain, shouldGiveUp } from '../../stats/sequential.js';
import type { TestPlan } from '../../stats/sign-flip.js';
import { afterGain } from '../score.js';
import { caseResults, judgeCases, riskForMean, withoutCommonNoise } from './cases.js';
import { estimateOf, leastGain, ratioOf } from './estimate.js';
import type { Pair } from './pairs.js';
import type { Estimate, MeasureContext } from './types.js';

export interface Proof {
  isProven: boolean;
  /** Whether more pairs would be wasted. */
  isOver: boolean;
  /** Whether the mean shows too little gain to go on for its sake. */
  meanIsHopeless: boolean;
  /** The case that is worse beyond `regression_threshold`. */
  regression: string | undefined;
  provenCases: string[];
  mayBeProvenByCase: boolean;
  /** Whether only cases prove it, and not the mean. */
  byCasesAlone: boolean;
}

export function proofFrom(context: MeasureContext, pairs: readonly Pair[], evidence: Evidence, plan: TestPlan): Proof {
  const { rules } = context;
  const meanPlan = { ...plan, risk: riskForMean(plan.risk, pairs) };
  const isLargeEnough = ({ gain, before, timing }: Estimate): boolean => gain > leastGain(rules, before, timing);
  const byMean = provesGain(evidence, meanPlan) && isLargeEnough(estimateOf(rules, pairs, evidence.sd));
  const cases = judgeCases(context, pairs, plan);
  const byCasesAlone = !byMean && cases.proven.length > 0 && meanAllows(context, pairs);
  const meanIsHopeless = shouldGiveUp(evidence, meanPlan);
  const hasGain = byMean || byCasesAlone;
  const isLost = cases.regression !== undefined && cases.isSettled;
  const isOver = isLost || (hasGain ? cases.isSettled : meanIsHopeless && !cases.isPromising);
  const { regression, proven: provenCases } = cases;
  return {
    isProven: hasGain && regression === undefined,
    isOver,
    meanIsHopeless,
    regression,
    provenCases,
    byCasesAlone,
    mayBeProvenByCase: cases.isPromising,
  };
}

/** The mean must not be shown worse, and must still reach `min_gain`. */
function meanAllows({ rules }: MeasureContext, pairs: readonly Pair[]): boolean {
  const steady = estimateOf(rules, withoutCommonNoise(rules, pairs));
  return steady.gain > leastGain(rules, steady.before) && estimateOf(rules, pairs).interval[1] > 0;
}

/** Adds the table of the cases. If only they prove the gain, it is estimated from them, and its interval holds both estimates. */
export function withCases(
  { rules }: MeasureContext,
  estimate: Estimate,
  pairs: readonly Pair[],
  proof?: Proof,
): Estimate {
  const cases = caseResults(rules, pairs, estimate.before, proof?.provenCases);
  if (cases.length === 0) return estimate;
  if (!proof?.byCasesAlone) return { ...estimate, cases };
  const { before, timing } = estimate;
  const steady = estimateOf(rules, withoutCommonNoise(rules, pairs));
  const [gain = 0, ...ends] = [steady.gain, ...steady.interval].map((value) => (value * before) / steady.before);
  const interval: Estimate['interval'] = [
    Math.min(...ends, estimate.interval[0]),
    Math.max(...ends, estimate.interval[1]),
  ];
  const after = afterGain(rules.benchmark_direction, before, gain);
  return {
    ...estimate,
    after,
    gain,
    interval,
    ...ratioOf(rules.benchmark_direction, before, { gain, interval }, timing),
    cases,
  };
}
