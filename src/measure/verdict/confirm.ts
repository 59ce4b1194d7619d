import { type Evidence, provesGain, repeatsToRuleOutLuck, shouldGiveUp } from '../../stats/sequential.js';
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
import { type Noise, pairSd, updateNoise } from './noise.js';
import {
  type FailedRun,
  type MeasuredCandidate,
  type Pair,
  reportProgress,
  runAgainstRecord,
  seriesOf,
  takePairs,
} from './pairs.js';
import { inconclusive, rejectionForFailedRun, rejectionForScores } from './rejections.js';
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
  if (!noise.deterministic) return confirmNoisy(context, matchup, noise);
  const plan = planRepeats(context, matchup, noise);
  const pairs = await repeat(context, matchup, plan);
  if ('failed' in pairs) return { noise, rejection: rejectionForFailedRun(pairs) };
  const allPairs = [...matchup.screened, ...pairs];
  if (isExact(allPairs)) {
    const repeats = noise.repeats + plan.runs + plan.paired;
    return { noise: { ...noise, repeats }, summary: summarisePairs(context, pairs, matchup.tip), pairs };
  }
  const gains = allPairs.map((pair) => gainIn(context.rules, pair));
  const result = await confirmNoisy(context, { ...matchup, screened: allPairs }, updateNoise(noise, [], gains));
  // If the candidate is rejected and the tip's score never varied, the noise was the candidate's own. Forget it.
  const tipWasExact = matchup.candidate.samples.every(
    (run) => !run.ok || run.commit !== matchup.tip.commit || run.score === matchup.tip.score,
  );
  return result.rejection && tipWasExact ? { ...result, noise } : result;
}

/** How many more runs of the candidate confirm an exact gain, and how many of those need a run of the tip too. */
interface Repeats {
  runs: number;
  paired: number;
}

function planRepeats({ runner, rules }: MeasureContext, { screened }: Matchup, noise: Noise): Repeats {
  const tick = scoreResolution(screened);
  const forLuck = Math.max(1, ...screened.map((pair) => repeatsToRuleOutLuck(gainIn(rules, pair), tick)));
  // A gain of a few timer ticks may only mean that the machine has become less busy since the tip last ran.
  const forTip = Math.max(Math.ceil((TRUSTED_REPEATS - noise.repeats) / 2), forLuck > 1 ? 1 : 0);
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
  const { rules, runner } = context;
  const plan = { risk: matchup.risk, maxPairs: rules.max_pairs, expectedSd: pairSd(known, matchup.tip.score) };
  const screeningGains = matchup.screened.map((pair) => gainOverMinimum(rules, pair));
  const noiseAfter = (pairs: readonly Pair[]): Noise =>
    updateNoise(
      known,
      runner.distributed ? [] : pairs.map((pair) => pair.before.score),
      pairs.map((pair) => gainIn(rules, pair)),
    );
  const evidenceFrom = (pairs: readonly Pair[]): Evidence =>
    evidenceOf(rules, pairs, screeningGains, pairSd(noiseAfter(pairs), matchup.tip.score));

  const pairs = await takePairs(context, seriesOf('confirm', matchup.tip, matchup.candidate), (soFar) => {
    const evidence = evidenceFrom(soFar);
    return provesGain(evidence, plan) || shouldGiveUp(evidence, plan);
  });
  if ('failed' in pairs) return { noise: known, rejection: rejectionForFailedRun(pairs) };

  const noise = noiseAfter(pairs);
  const evidence = evidenceFrom(pairs);
  const summary = summarisePairs(context, pairs, matchup.tip, evidence.sd);
  const { estimate } = summary;
  const largeEnough = estimate.gain > leastGain(rules, estimate.before);
  if (largeEnough && provesGain(evidence, plan)) return { noise, summary, pairs };
  if (largeEnough && !shouldGiveUp(evidence, plan)) return { noise, summary, rejection: inconclusive(estimate) };
  const doubt = estimate.interval[1] - estimate.gain;
  return { noise, summary, rejection: rejectionForScores(rules, estimate, 'confirm', doubt) };
}
