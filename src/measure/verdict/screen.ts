import { mean } from '../../stats/summary.js';
import type { Sample } from '../runner.js';
import { gainIn, gainOverMinimum, type PairSummary, summarisePairs } from './estimate.js';
import { type Noise, pairSd, updateNoise } from './noise.js';
import {
  type FailedRun,
  type MeasuredCandidate,
  mapOverMachines,
  type Pair,
  pairUp,
  reportProgress,
  runAgainstRecord,
  runWithRetry,
  shuffledRuns,
} from './pairs.js';
import { rejectionForFailedRun, rejectionForScores } from './rejections.js';
import type { MeasureContext, Rejection, ScoredCommit } from './types.js';

export interface ScreenResult {
  candidate: MeasuredCandidate;
  /** On an exact benchmark, a pair's `before` may be the incumbent's recorded score and not a new run. */
  pairs: Pair[];
  summary?: PairSummary;
  /** Absent for a candidate that is worth confirming. */
  rejection?: Rejection;
}

interface ScreenRuns {
  candidate: MeasuredCandidate;
  result: Pair[] | FailedRun;
}

/** Runs each candidate a few times, to choose and order those worth confirming. It proves nothing. */
export async function screen(
  context: MeasureContext,
  tip: ScoredCommit,
  known: Noise,
  candidates: readonly MeasuredCandidate[],
  key: string,
): Promise<{ screenResults: ScreenResult[]; noise: Noise }> {
  const { rules, runner } = context;
  const pairCount = known.deterministic ? 1 : 2;
  const runAll = runner.distributed ? runOnWorkers : known.deterministic ? runCandidatesOnly : runOnOneMachine;
  const runs = await runAll(context, tip, candidates, key, pairCount);
  const measured = runs.flatMap(({ result }) => ('failed' in result ? [] : [result]));
  if (known.deterministic && measured.flat().some((pair) => pair.before.score !== tip.score)) {
    return screen(context, tip, updateNoise(known, [], []), candidates, `${key}/again`);
  }
  let noise = known;
  for (const [index, pairs] of known.deterministic ? [] : measured.entries()) {
    const scores = index === 0 || runner.distributed ? pairs.map((pair) => pair.before.score) : [];
    const gains = pairs.map((pair) => gainIn(rules, pair));
    noise = updateNoise(noise, scores, gains);
  }
  return { screenResults: runs.map((each) => screenResultOf(context, tip, noise, each)), noise };
}

function screenResultOf(context: MeasureContext, tip: ScoredCommit, noise: Noise, runs: ScreenRuns): ScreenResult {
  const { candidate, result } = runs;
  const { rules } = context;
  if ('failed' in result) return { candidate, pairs: [], rejection: rejectionForFailedRun(result) };
  const sd = pairSd(noise, tip.score);
  // If one pair shows a gain, ignore a pair that is far worse: a spike may have hit it.
  const best = Math.max(...result.map((pair) => gainOverMinimum(rules, pair)));
  const pairs = result.filter((pair) => best <= 0 || gainOverMinimum(rules, pair) >= Math.min(0, best - 3.5 * sd));
  const summary = summarisePairs(context, pairs, tip);
  if (mean(pairs.map((pair) => gainOverMinimum(rules, pair))) > 0) return { candidate, pairs, summary };
  const stage = noise.deterministic ? 'exact' : 'screen';
  const rejection = rejectionForScores(rules, summary.estimate, stage, (2.5 * sd) / Math.sqrt(pairs.length));
  return { candidate, pairs, summary, rejection };
}

/** An exact benchmark on one machine: the incumbent's score is known, so only the candidates run. */
function runCandidatesOnly(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  key: string,
): Promise<ScreenRuns[]> {
  return mapOverMachines(context, candidates, async (candidate) => {
    const done = candidates.indexOf(candidate);
    reportProgress(context, { phase: 'screen', candidate: candidate.id, done, of: candidates.length });
    return { candidate, result: await runAgainstRecord(context, tip, candidate, key) };
  });
}

/** One machine: all candidates share the incumbent's runs, and a candidate that has failed does not run again. */
async function runOnOneMachine(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  key: string,
  pairCount: number,
): Promise<ScreenRuns[]> {
  const taken: Sample[] = [];
  const resultOf = (candidate: MeasuredCandidate): Pair[] | FailedRun => pairUp(taken, tip.commit, candidate.commit);
  for (let index = 0; index < pairCount; index++) {
    const running = candidates.filter((candidate) => !('failed' in resultOf(candidate)));
    if (running.length === 0) break;
    reportProgress(context, { phase: 'screen', done: taken.length, of: pairCount * (candidates.length + 1) });
    const commits = [tip.commit, ...running.map((candidate) => candidate.commit)];
    const { samples, all } = await runWithRetry(context, tip.commit, (retry) =>
      shuffledRuns(context, 'benchmark', commits, `${key}/${index}/${retry}`),
    );
    taken.push(...samples);
    for (const candidate of running)
      candidate.samples.push(...all.filter((run) => [tip.commit, candidate.commit].includes(run.commit)));
  }
  return candidates.map((candidate) => ({ candidate, result: resultOf(candidate) }));
}

/** Many machines: one job for each candidate, and each job has its own runs of the incumbent. */
function runOnWorkers(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  key: string,
  pairCount: number,
): Promise<ScreenRuns[]> {
  let done = 0;
  return mapOverMachines(context, candidates, async (candidate) => {
    reportProgress(context, { phase: 'screen', candidate: candidate.id, done, of: 2 * pairCount * candidates.length });
    const { samples, all } = await runWithRetry(context, tip.commit, (retry) =>
      Array.from({ length: pairCount }, (_, index) =>
        shuffledRuns(context, 'benchmark', [tip.commit, candidate.commit], `${key}/${index}/${retry}`),
      ).flat(),
    );
    done += samples.length;
    candidate.samples.push(...all);
    return { candidate, result: pairUp(samples, tip.commit, candidate.commit) };
  });
}
