import { screeningCutoff } from '../../stats/sequential.js';
import { mean } from '../../stats/summary.js';
import type { Run, Sample } from '../runner.js';
import { someCaseStandsOut } from './cases.js';
import { gainOverMinimum, type PairSummary, summarisePairs } from './estimate.js';
import { type Noise, noiseSd, noiseWith, pairSd, updateNoise } from './noise.js';
import {
  type FailedRun,
  levelOf,
  type MeasuredCandidate,
  mapOverMachines,
  type Pair,
  pairUp,
  prunableBut,
  reportProgress,
  runAgainstRecord,
  runJob,
  runsTogether,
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

interface ScreenPlan {
  key: string;
  pairCount: number;
  level: number | undefined;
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
  const { runner, method } = context;
  const separately = runner.distributed || runsTogether(context);
  if (method?.frugal && !known.deterministic && !separately)
    return screenFrugally(context, tip, known, candidates, key);
  // A time that has looked exact so far may still follow the machine, so its incumbent runs too.
  const isKnown = known.deterministic && (!method?.timing || method.frugal);
  const runAll = separately ? runSeparately : isKnown ? runCandidatesOnly : runInterleaved;
  const pairCount = known.deterministic || method?.frugal ? 1 : 2;
  const runs = await runAll(context, tip, candidates, { key, pairCount, level: levelOf(context, known, tip.score) });
  const measured = runs.flatMap(({ result }) => ('failed' in result ? [] : [result]));
  if (known.deterministic && measured.flat().some((pair) => pair.before.score !== tip.score)) {
    return screen(context, tip, updateNoise(known, [], []), candidates, `${key}/again`);
  }
  let noise = known;
  for (const [index, pairs] of known.deterministic ? [] : measured.entries()) {
    // Interleaved candidates share the incumbent's runs, which count once.
    noise = noiseWith(context, noise, pairs, index === 0 || separately);
  }
  const cutoff = screeningCutoff(pairSd(noise, tip.score), context.rules.max_pairs);
  return { screenResults: runs.map((each) => screenResultOf(context, tip, noise, each, cutoff)), noise };
}

/** After this many rounds in which the incumbent did not run, the machine's speed is measured again. */
const STALE_ROUNDS = 3;

/** One run of each candidate, against what is known of the incumbent. It must gain one run's deviation, or two for a second chance. */
async function screenFrugally(
  context: MeasureContext,
  tip: ScoredCommit,
  known: Noise,
  candidates: readonly MeasuredCandidate[],
  key: string,
): Promise<{ screenResults: ScreenResult[]; noise: Noise }> {
  const level = levelOf(context, known, tip.score);
  let { factor, age } = known.machine ?? { factor: 1, age: 0 };
  if (level !== undefined && age >= STALE_ROUNDS && candidates.length > 0) {
    const [run] = await runJob(context, shuffledRuns(context, 'benchmark', [tip.commit], `${key}/machine`));
    if (run?.ok && run.score > 0) [factor, age] = [run.score / level, 0];
  }
  const noise = level === undefined ? known : { ...known, machine: { factor, age: age + 1 } };
  const expected = { ...tip, score: tip.score * factor };
  const runs = await runCandidatesOnly(context, expected, candidates, { key, pairCount: 1, level });
  const cutoff = ({ candidate }: ScreenRuns): number => (candidate.secondChance ? 2 : 1) * noiseSd(noise, tip.score);
  return { screenResults: runs.map((each) => screenResultOf(context, tip, noise, each, cutoff(each))), noise };
}

function screenResultOf(
  context: MeasureContext,
  tip: ScoredCommit,
  noise: Noise,
  runs: ScreenRuns,
  cutoff: number,
): ScreenResult {
  const { candidate, result } = runs;
  const { rules } = context;
  if ('failed' in result) return { candidate, pairs: [], rejection: rejectionForFailedRun(result) };
  const sd = pairSd(noise, tip.score);
  // If one pair shows a gain, ignore a pair that is far worse: a spike may have hit it.
  const best = Math.max(...result.map((pair) => gainOverMinimum(rules, pair)));
  const pairs = result.filter((pair) => best <= 0 || gainOverMinimum(rules, pair) >= Math.min(0, best - 3.5 * sd));
  const summary = summarisePairs(context, pairs, tip);
  const passes = mean(pairs.map((pair) => gainOverMinimum(rules, pair))) > cutoff;
  if (passes || (!noise.deterministic && someCaseStandsOut(rules, result)))
    return { candidate, pairs: result, summary };
  const stage = noise.deterministic ? 'exact' : 'screen';
  const rejection = rejectionForScores(rules, summary.estimate, stage, (2.5 * sd) / Math.sqrt(pairs.length));
  return { candidate, pairs, summary, rejection };
}

/** The incumbent's score is known, so only the candidates run. */
function runCandidatesOnly(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  { key, level }: ScreenPlan,
): Promise<ScreenRuns[]> {
  return mapOverMachines(context, candidates, async (candidate) => {
    const done = candidates.indexOf(candidate);
    reportProgress(context, { phase: 'screen', candidate: candidate.id, done, of: candidates.length });
    return { candidate, result: await runAgainstRecord(context, tip, candidate, key, level) };
  });
}

/** One machine: all candidates share the incumbent's runs, and a candidate that has failed does not run again. */
async function runInterleaved(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  { key, pairCount, level }: ScreenPlan,
): Promise<ScreenRuns[]> {
  const taken: Sample[] = [];
  const resultOf = (candidate: MeasuredCandidate): Pair[] | FailedRun =>
    pairUp(taken, tip.commit, candidate.commit, level);
  for (let index = 0; index < pairCount; index++) {
    const running = candidates.filter((candidate) => !('failed' in resultOf(candidate)));
    if (running.length === 0) break;
    reportProgress(context, { phase: 'screen', done: taken.length, of: pairCount * (candidates.length + 1) });
    const commits = [tip.commit, ...running.map((candidate) => candidate.commit)];
    const { samples, all } = await runWithRetry(context, tip.commit, (retry) =>
      prunableBut(context, tip.commit, shuffledRuns(context, 'benchmark', commits, `${key}/${index}/${retry}`)),
    );
    taken.push(...samples);
    for (const candidate of running)
      candidate.samples.push(...all.filter((run) => [tip.commit, candidate.commit].includes(run.commit)));
  }
  return candidates.map((candidate) => ({ candidate, result: resultOf(candidate) }));
}

/** On workers or on one core: one job for each candidate, and each job has its own runs of the incumbent. */
function runSeparately(
  context: MeasureContext,
  tip: ScoredCommit,
  candidates: readonly MeasuredCandidate[],
  { key, pairCount, level }: ScreenPlan,
): Promise<ScreenRuns[]> {
  let done = 0;
  return mapOverMachines(context, candidates, async (candidate) => {
    reportProgress(context, { phase: 'screen', candidate: candidate.id, done, of: 2 * pairCount * candidates.length });
    const plan = (retry: number): Run[] =>
      Array.from({ length: pairCount }, (_, index) =>
        prunableBut(
          context,
          tip.commit,
          shuffledRuns(context, 'benchmark', [tip.commit, candidate.commit], `${key}/${index}/${retry}`),
        ),
      ).flat();
    const { samples, all } = await runWithRetry(
      context,
      tip.commit,
      plan,
      runsTogether(context) ? { together: true } : {},
    );
    done += samples.length;
    candidate.samples.push(...all);
    return { candidate, result: pairUp(samples, tip.commit, candidate.commit, level) };
  });
}
