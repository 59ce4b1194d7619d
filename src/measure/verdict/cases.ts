// Judges a suite case by case. Pure. A gain here is the logarithm of a ratio, and positive is better.
import { provesGain } from '../../stats/sequential.js';
import type { TestPlan } from '../../stats/sign-flip.js';
import { marginOfError, mean, median, standardDeviation } from '../../stats/summary.js';
import { afterGain, gainOf } from '../score.js';
import { isExact, LAYOUT_SHIFT } from './estimate.js';
import type { Pair } from './pairs.js';
import type { CaseResult, MeasureContext, VerdictRules } from './types.js';

/** The share of a test's risk that goes to the cases. The mean has the rest. */
const CASES_RISK = 0.4;
/** The chance that noise alone makes some case of a suite look worse. */
const FALSE_ALARM = 0.005;
/** A case is the same if it is shown to be within this share. */
const SAME_WITHIN = 0.01;
/** Fewer pairs say too little of one case's noise, so it is taken to be at least that of all cases. */
const FEW_PAIRS = 6;

/** One case's gain in each pair. */
interface CaseGains {
  name: string;
  gains: number[];
  /** The same, less the median case's gain. A run that is slow as a whole leaves these as they are. */
  own: number[];
  /** The standard deviation of `own`, and its degrees of freedom. */
  spread: { sd: number; freedom: number };
}

/** The cases of a suite. There are none if the score has only one. */
function casesIn(rules: VerdictRules, pairs: readonly Pair[]): CaseGains[] {
  const names = pairs[0]?.after.cases ?? [];
  if (names.length < 2) return [];
  const table = pairs.map(({ before, after }) =>
    names.map((name) =>
      gainOf(rules.benchmark_direction, 0, Math.log((after.sub_scores[name] ?? 1) / (before.sub_scores[name] ?? 1))),
    ),
  );
  // Of two cases, neither is the usual one.
  const common = table.map((row) => (names.length > 2 ? median(row) : 0));
  const owns = names.map((_, at) => table.map((row, pair) => (row[at] ?? 0) - (common[pair] ?? 0)));
  const pooled = Math.sqrt(mean(owns.map((own) => standardDeviation(own) ** 2)));
  const freedom = pairs.length - 1;
  return owns.map((own, at) => ({
    name: names[at] ?? '',
    gains: table.map((row) => row[at] ?? 0),
    own,
    spread:
      pairs.length < FEW_PAIRS
        ? { sd: Math.max(pooled, standardDeviation(own)), freedom: freedom * (names.length - 1) }
        : { sd: standardDeviation(own), freedom },
  }));
}

/** The risk that the test of the mean may take. */
export function riskForMean(risk: number, pairs: readonly Pair[]): number {
  return (pairs[0]?.after.cases?.length ?? 0) > 1 ? (1 - CASES_RISK) * risk : risk;
}

/** Whether some case stands out from the others in a few screening pairs. */
export function someCaseStandsOut(rules: VerdictRules, pairs: readonly Pair[]): boolean {
  return standingOut(casesIn(rules, pairs)).length > 0;
}

function standingOut(cases: readonly CaseGains[]): CaseGains[] {
  const sizes = cases.map(({ own }) => Math.abs(mean(own))).sort((a, b) => a - b);
  const usual = sizes[Math.floor((sizes.length - 1) / 2)] ?? 0;
  return cases.filter(({ own }) => own.every((gain) => gain > 0) && mean(own) > Math.max(4 * usual, SAME_WITHIN));
}

/** What the pairs so far say of the cases. */
export interface CaseFindings {
  /** The cases that are proven better. */
  proven: string[];
  /** Whether more pairs could prove one. */
  isPromising: boolean;
  /** The case that is furthest beyond `regression_threshold`, if noise does not explain that. */
  regression: string | undefined;
  /** Whether more pairs could not change that. A frugal test asks only about the cases that stand out as worse. */
  isSettled: boolean;
}

export function judgeCases({ rules }: MeasureContext, pairs: readonly Pair[], plan: TestPlan): CaseFindings {
  const cases = casesIn(rules, pairs);
  const count = pairs.length;
  const floor = pairs[0]?.level === undefined ? 0 : LAYOUT_SHIFT;
  const risk = (CASES_RISK * plan.risk) / cases.length;
  // So small a risk needs almost every pair to gain, unless there are many pairs.
  const leastEffect = Math.min(1.2, 4.5 / Math.sqrt(plan.maxPairs));
  const promising = (plan.frugal ? standingOut(cases) : cases).filter(
    ({ own }) => mean(own) - floor > leastEffect * standardDeviation(own),
  );
  const isProven = ({ own, gains }: CaseGains): boolean => {
    const evidence = { gains: own.map((gain) => gain - floor), screeningGains: [], sd: 0, tick: 0, freedom: count - 1 };
    // One spike can defeat the count of signs at this risk, so the last look also tries Student's test.
    const atLast = count >= Math.max(2, plan.maxPairs) && mean(own) - floor > marginOf(own, risk / 2);
    return mean(gains) > 0 && (atLast || provesGain(evidence, { ...plan, risk: risk / 2, expectedSd: 0 }));
  };

  const limit = Math.log(Math.max(1e-9, afterGain(rules.benchmark_direction, 1, -rules.regression_threshold)));
  const slack = (gains: readonly number[]): number => mean(gains) + Math.abs(limit) * (1 + 1e-9);
  const beyond = cases
    .filter((each) => slack(each.gains) < 0 && isWorse(each, cases.length))
    .sort((a, b) => mean(a.gains) - mean(b.gains));
  const isClear = ({ gains }: CaseGains): boolean =>
    Math.abs(slack(gains)) >= marginOf(gains, slack(gains) < 0 ? FALSE_ALARM / cases.length : 0.025);
  const isSuspect = (each: CaseGains): boolean => slack(each.gains) + ownMargin(each, cases.length) < 0;
  const isSettled = plan.frugal
    ? count > 1 && (beyond.length > 0 || !cases.some(isSuspect))
    : beyond.length > 0
      ? count >= 4 && beyond.some(isClear)
      : cases.every((each) => slack(each.gains) >= 0 && isClear(each));
  return {
    proven: promising.filter(isProven).map(({ name }) => name),
    isPromising: promising.length > 0,
    regression: beyond[0]?.name,
    isSettled,
  };
}

function marginOf(gains: readonly number[], risk: number): number {
  return marginOfError(standardDeviation(gains), gains.length, risk);
}

function ownMargin({ own, spread }: CaseGains, cases: number): number {
  return marginOfError(spread.sd, own.length, FALSE_ALARM / cases, spread.freedom);
}

/**
 * Among many cases one may look worse by chance. For one that also falls behind the others, only its own noise needs
 * that allowance: the noise of a whole run is the same for all of them.
 */
function isWorse(each: CaseGains, cases: number): boolean {
  const { gains, own } = each;
  if (mean(gains) + marginOf(gains, FALSE_ALARM / cases) < 0) return true;
  const common = gains.map((gain, pair) => gain - (own[pair] ?? 0));
  return Math.max(mean(own), mean(gains) + marginOf(common, 0.05)) + ownMargin(each, cases) < 0;
}

/**
 * The pairs with each run's overall speed taken out. For a change that only some cases prove, this gives the better
 * estimate of the score.
 */
export function withoutCommonNoise(rules: VerdictRules, pairs: readonly Pair[]): Pair[] {
  const cases = casesIn(rules, pairs);
  return pairs.map((pair, at) => {
    const gain = mean(cases.map(({ own }) => own[at] ?? 0));
    return {
      ...pair,
      after: { ...pair.after, score: pair.before.score * Math.exp(afterGain(rules.benchmark_direction, 0, gain)) },
    };
  });
}

/** The table of the cases. `before` is the score on whose scale they are given. */
export function caseResults(
  rules: VerdictRules,
  pairs: readonly Pair[],
  before: number,
  proven: readonly string[] = [],
): CaseResult[] {
  const cases = casesIn(rules, pairs);
  const typical = (side: 'before' | 'after', name: string): number =>
    median(pairs.map((pair) => pair[side].sub_scores[name] ?? Number.NaN));
  const scale = before / Math.exp(mean(cases.map(({ name }) => Math.log(typical('before', name)))));
  const ratioAt = (gain: number): number => Math.exp(afterGain(rules.benchmark_direction, 0, gain));
  const isFixed = isExact(pairs);
  return cases.map((each) => {
    const { name, gains } = each;
    const [gain, margin] = [mean(gains), marginOf(gains, 0.025)];
    const ends = [ratioAt(gain - margin), ratioAt(gain + margin)];
    const a = typical('before', name) * (Math.abs(scale - 1) < 1e-9 ? 1 : scale);
    const b = isFixed && a === typical('before', name) ? typical('after', name) : a * ratioAt(gain);
    const mirrored = { ...each, gains: gains.map((value) => -value), own: each.own.map((value) => -value) };
    const isKnown = isFixed || pairs.length >= 4;
    const verdict =
      proven.includes(name) || (isKnown && isWorse(mirrored, cases.length))
        ? 'better'
        : isKnown && isWorse(each, cases.length)
          ? 'worse'
          : isKnown && Math.abs(gain) + margin <= SAME_WITHIN
            ? 'same'
            : 'inconclusive';
    const extra = (unit: string): [number, number] | undefined => {
      const both: [number, number] = [typical('before', `${name} ${unit}`), typical('after', `${name} ${unit}`)];
      return both.some(Number.isNaN) ? undefined : both;
    };
    return {
      name,
      a,
      b,
      ratio: b / a,
      interval: [Math.min(...ends), Math.max(...ends)],
      verdict,
      allocs: extra('allocs/op'),
      bytes: extra('B/op'),
    };
  });
}
