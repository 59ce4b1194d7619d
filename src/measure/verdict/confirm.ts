import { type Evidence, repeatsToRuleOutLuck } from '../../stats/sequential.js';
import { formatNumber } from '../../system/text.js';
import { judgeCases } from './cases.js';
import {
  evidenceOf,
  gainIn,
  gainOverMinimum,
  isExact,
  leastGain,
  type PairSummary,
  scoreResolution,
  summarisePairs,
} from './estimate.js';
import { lossHiddenByLoad, reasonForTurns } from './in-turn.js';
import { knownSpread, type Noise, noiseWith, pairSd, unknownNoise, updateNoise } from './noise.js';
import {
  type FailedRun,
  levelOf,
  type MeasuredCandidate,
  type Pair,
  reportProgress,
  runAgainstRecord,
  runsTogether,
  seriesOf,
  takePairs,
} from './pairs.js';
import { type Proof, proofFrom, withCases } from './proof.js';
import { caseRegression, inconclusive, rejectionForFailedRun, rejectionForScores } from './rejections.js';
import type { MeasureContext, Rejection, ScoredCommit } from './types.js';

/** A coarse timer can give five equal baseline runs by chance. So the incumbent is re-run until this many repeats. */
const TRUSTED_REPEATS = 8;

/** One candidate against the tip. */
export interface Matchup {
  tip: ScoredCommit;
  candidate: MeasuredCandidate;
  /** The candidate's screening pairs, if it was screened against this tip. */
  screened: readonly Pair[];
  /** The accepted chance of confirming a change that does nothing. */
  risk: number;
}

export type Confirmation = { noise: Noise } & (
  | { rejection: Rejection; summary?: PairSummary }
  | { rejection?: undefined; summary: PairSummary; pairs: Pair[] }
);

/** Decides on fresh runs whether the candidate beats the tip. */
export async function confirm(context: MeasureContext, matchup: Matchup, noise: Noise): Promise<Confirmation> {
  const { tip, candidate } = matchup;
  if (!candidate.inTurn) {
    const result = await (noise.deterministic ? confirmExact : confirmNoisy)(context, matchup, noise);
    if (result.rejection || !runsTogether(context)) return result;
    const { ratio } = result.summary.estimate;
    const reason = await reasonForTurns(context, seriesOf('watch/winner', tip, candidate), 1 - (ratio ?? 1));
    if (reason === undefined) return result;
    if (typeof reason === 'object') return { noise, rejection: rejectionForFailedRun(reason) };
    candidate.inTurn = reason;
  }
  // These pairs are far noisier than the benchmark's usual ones, so neither kind says anything about the other.
  const result = await confirmNoisy(context, { ...matchup, screened: [] }, unknownNoise(tip.score));
  if (!result.rejection) return { ...result, noise };
  const why = `It was timed alone, and not on a shared core, because ${candidate.inTurn}. ${result.rejection.why}`;
  return { ...result, noise, rejection: { ...result.rejection, why } };
}

async function confirmExact(context: MeasureContext, matchup: Matchup, noise: Noise): Promise<Confirmation> {
  const plan = planRepeats(context, matchup, noise);
  const pairs = await repeat(context, matchup, plan);
  if ('failed' in pairs) return { noise, rejection: rejectionForFailedRun(pairs) };
  const allPairs = [...matchup.screened, ...pairs];
  if (isExact(allPairs)) {
    const repeats = noise.repeats + plan.runs + plan.paired;
    return { noise: { ...noise, repeats }, ...exactResult(context, matchup, pairs) };
  }
  const moved = allPairs.find(({ before }) => before.score !== matchup.tip.score)?.before.score;
  if (moved !== undefined) {
    const message = `The best version scored ${formatNumber(moved)}, where it has always scored ${formatNumber(matchup.tip.score)}. Either the benchmark is noisy after all, something outside the repository changed, or all checkouts share a build folder.`;
    context.onEvent?.({ type: 'warning', message });
  }
  // A pair with the recorded score is no evidence once that score has moved.
  const screened = moved === undefined ? allPairs : pairs;
  const gains = screened.map((pair) => gainIn(context.rules, pair));
  const result = await confirmNoisy(context, { ...matchup, screened }, updateNoise(noise, [], gains));
  // If the candidate is rejected and the tip's score never varied, the noise was the candidate's own. Forget it.
  const tipWasExact = matchup.candidate.samples.every(
    (run) => !run.ok || run.commit !== matchup.tip.commit || run.score === matchup.tip.score,
  );
  return result.rejection && tipWasExact ? { ...result, noise } : result;
}

/** An exact gain of the mean still loses if a case got worse. */
function exactResult(
  context: MeasureContext,
  { tip, risk }: Matchup,
  pairs: Pair[],
): { summary: PairSummary } & ({ rejection: Rejection } | { pairs: Pair[] }) {
  const { rules } = context;
  const measured = summarisePairs(context, pairs, tip);
  const summary = { ...measured, estimate: withCases(context, measured.estimate, pairs) };
  const { regression } = judgeCases(context, pairs, { risk, maxPairs: rules.max_pairs, expectedSd: 0 });
  return regression ? { summary, rejection: caseRegression(rules, summary.estimate, regression) } : { summary, pairs };
}

/** How many more runs of the candidate confirm an exact gain, and how many of those need a run of the tip too. */
interface Repeats {
  runs: number;
  paired: number;
}

function planRepeats({ runner, rules, method }: MeasureContext, { screened }: Matchup, noise: Noise): Repeats {
  const tick = scoreResolution(screened);
  const forLuck = Math.max(1, ...screened.map((pair) => repeatsToRuleOutLuck(gainIn(rules, pair), tick)));
  // The tip always runs again, since something outside the repository may have moved its score.
  const forTip = method?.frugal ? 1 : Math.max(1, Math.ceil((TRUSTED_REPEATS - noise.repeats) / 2));
  const runs = Math.min(Math.max(forLuck, forTip), rules.max_pairs);
  const onlyPairs = runner.distributed || Object.keys(rules.guard_metrics).length > 0;
  return { runs, paired: onlyPairs ? runs : Math.min(forTip, runs) };
}

/** Repeats an exact result with new seeds, until the plan is done or a run disagrees. */
async function repeat(context: MeasureContext, matchup: Matchup, plan: Repeats): Promise<Pair[] | FailedRun> {
  const { tip, candidate, screened } = matchup;
  const disagree = (pairs: readonly Pair[]): boolean => !isExact([...screened, ...pairs]);
  const pairs = await takePairs(context, { ...seriesOf('repeat', tip, candidate), most: plan.paired }, disagree);
  if ('failed' in pairs) return pairs;
  while (pairs.length < plan.runs && !disagree(pairs)) {
    reportProgress(context, { phase: 'confirm', candidate: candidate.id, done: pairs.length, of: plan.runs });
    const fresh = await runAgainstRecord(context, tip, candidate, `repeat/${candidate.id}/${pairs.length}`);
    if ('failed' in fresh) return fresh;
    pairs.push(...fresh);
  }
  return pairs;
}

async function confirmNoisy(context: MeasureContext, matchup: Matchup, known: Noise): Promise<Confirmation> {
  const { rules, method } = context;
  const { tip, candidate, risk } = matchup;
  const plan = { risk, maxPairs: rules.max_pairs, expectedSd: pairSd(known, tip.score), frugal: method?.frugal };
  const screeningGains = matchup.screened.map((pair) => gainOverMinimum(rules, pair));
  const noiseAfter = (pairs: readonly Pair[]): Noise => noiseWith(context, known, pairs, !context.runner.distributed);
  const evidenceFrom = (pairs: readonly Pair[]): Evidence => {
    const noise = noiseAfter(pairs);
    return evidenceOf(
      rules,
      pairs,
      screeningGains,
      method?.frugal ? knownSpread(noise, tip.score) : { sd: pairSd(noise, tip.score), freedom: pairs.length - 1 },
    );
  };

  const series = { ...seriesOf('confirm', tip, candidate), level: levelOf(context, known, tip.score) };
  const proofBy = (pairs: readonly Pair[]): Proof => proofFrom(context, pairs, evidenceFrom(pairs), plan);
  const pairs = await takePairs(context, series, (soFar) => proofBy(soFar).isOver);
  if ('failed' in pairs) return { noise: known, rejection: rejectionForFailedRun(pairs) };

  const noise = noiseAfter(pairs);
  const proof = proofBy(pairs);
  const measured = summarisePairs(context, pairs, tip, evidenceFrom(pairs).sd);
  const estimate = withCases(context, measured.estimate, pairs, proof);
  const summary = { ...measured, estimate };
  if (proof.regression) return { noise, summary, rejection: caseRegression(rules, estimate, proof.regression) };
  if (proof.isProven) {
    const loss = await lossHiddenByLoad(context, seriesOf('watch/load', tip, candidate), pairs);
    if (!loss) return { noise, summary, pairs };
    return { noise, summary, rejection: { category: 'inconclusive', why: `It measured better, but ${loss}.` } };
  }
  const largeEnough = estimate.gain > leastGain(rules, estimate.before, estimate.timing);
  if (largeEnough && !proof.meanIsHopeless) return { noise, summary, rejection: inconclusive(estimate) };
  const doubt = estimate.interval[1] - estimate.gain;
  return { noise, summary, rejection: rejectionForScores(rules, estimate, 'confirm', doubt) };
}
