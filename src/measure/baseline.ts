import { mean, withoutSpikes } from '../stats/summary.js';
import { meanSubScores } from './estimate.js';
import { firstNoise, type Noise } from './noise.js';
import { announce, block, type Failed, runJob, type Scored } from './pairs.js';
import type { Format, Sample } from './runner.js';
import type { Referee, Standing } from './verdict.js';

const RUNS = 5;

export interface Baseline {
  standing: Standing;
  noise: Noise;
  samples: Sample[];
  /** The format that was read, which `auto` finds in the first run. */
  format: Format;
}

/** Measures a commit's level and noise, on one machine and with a different seed for each run. */
export async function takeBaseline(referee: Referee, commit: string): Promise<Baseline | { failed: Failed }> {
  const runs = Array.from({ length: RUNS }, (_, index) => block(referee, 'benchmark', [commit], `baseline/${index}`));
  const samples: Scored[] = [];
  let format = referee.bench.benchmark_format;
  for (const job of referee.runner.distributed ? [runs.flat()] : runs) {
    announce(referee, { phase: 'baseline', done: samples.length, of: RUNS });
    for (const sample of await runJob({ ...referee, bench: { ...referee.bench, benchmark_format: format } }, job)) {
      if (!sample.ok) return { failed: sample };
      if (format === 'auto') format = sample.format ?? format;
      samples.push(sample);
    }
  }
  const scores = samples.map((sample) => sample.score);
  const score = mean(withoutSpikes(scores, (value) => value));
  const standing = { commit, score, sub_scores: meanSubScores(samples) };
  return { standing, noise: firstNoise(scores, score), samples, format };
}
