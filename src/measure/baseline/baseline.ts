import { mean, withoutSpikes } from '../../stats/summary.js';
import { requireNaturalDirection } from '../formats/direction.js';
import type { Format } from '../formats/read-score.js';
import type { Sample } from '../runner.js';
import { meanSubScores } from '../verdict/estimate.js';
import { baselineNoise, type Noise } from '../verdict/noise.js';
import { type FailedSample, reportProgress, runJob, type ScoredSample, shuffledRuns } from '../verdict/pairs.js';
import type { MeasureContext, Method, ScoredCommit } from '../verdict/types.js';
import { chooseMethod } from './method.js';

const RUNS = 5;

export interface Baseline {
  scored: ScoredCommit;
  noise: Noise;
  samples: Sample[];
  /** The format that was read, which `auto` finds in the first run. */
  format: Format;
  method: Method;
}

/**
 * Measures a commit's score and noise, on one machine and with a different seed for each run, and chooses the
 * method. `isEnough` may end the runs early. Throws if the direction is against the score's unit.
 */
export async function takeBaseline(
  context: MeasureContext,
  commit: string,
  isEnough: (samples: readonly Sample[]) => boolean = () => false,
): Promise<Baseline | { failed: FailedSample }> {
  const runs = Array.from({ length: RUNS }, (_, index) =>
    shuffledRuns(context, 'benchmark', [commit], `baseline/${index}`),
  );
  const samples: ScoredSample[] = [];
  let format = context.bench.benchmark_format;
  for (const job of context.runner.distributed ? [runs.flat()] : runs) {
    reportProgress(context, { phase: 'baseline', done: samples.length, of: RUNS });
    for (const sample of await runJob({ ...context, bench: { ...context.bench, benchmark_format: format } }, job)) {
      if (!sample.ok) return { failed: sample };
      if (format === 'auto') format = sample.format ?? format;
      samples.push(sample);
    }
    // `isEnough` may settle the direction, so it comes first.
    const enough = isEnough(samples);
    for (const sample of samples) requireNaturalDirection(context.rules.benchmark_direction, sample);
    if (enough) break;
  }
  const scores = samples.map((sample) => sample.score);
  const score = mean(withoutSpikes(scores, (value) => value));
  const scored = { commit, score, sub_scores: meanSubScores(samples) };
  const known = { ...context, bench: { ...context.bench, benchmark_format: format } };
  const { method, noise } = await chooseMethod(known, samples, baselineNoise(scores, score));
  const [{ unit, cases } = {}] = samples;
  return { scored, samples, format, noise, method: { ...method, unit, cases } };
}
