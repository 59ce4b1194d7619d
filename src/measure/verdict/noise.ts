import * as z from 'zod';
import { detectableGain } from '../../stats/sequential.js';
import { allEqual, mean, neighbourSteps, robustScale } from '../../stats/summary.js';
import { gainIn, leastGain } from './estimate.js';
import type { Pair } from './pairs.js';
import type { MeasureContext, Method, VerdictRules } from './types.js';

/** How many deviations are remembered, so that the estimate follows a machine that gets calmer or busier. */
const MAX_DEVIATIONS = 48;
/** How many deviations one candidate may add, so that an erratic candidate cannot dominate the estimate. */
const MAX_PER_CANDIDATE = 6;

const sizes = z.array(z.number().nonnegative()).max(MAX_DEVIATIONS);

export const noiseSchema = z.object({
  /** True until the incumbent's runs have disagreed. */
  deterministic: z.boolean(),
  /** How many runs have exactly repeated an earlier score while `deterministic` was true. */
  repeats: z.number().int().nonnegative(),
  /** The score at which the deviations below apply. */
  level: z.number(),
  /** Recent deviations between runs of one commit with different seeds. */
  runs: sizes,
  /** Recent deviations between the gains of pairs, in which the seed's effect cancels. */
  pairs: sizes,
  /** For a frugal timing: the incumbent's latest runs over its recorded score, and how many rounds ago they were. */
  machine: z.object({ factor: z.number(), age: z.number() }).optional(),
});

/** What has been learnt about a benchmark's noise. */
export type Noise = z.infer<typeof noiseSchema>;

/** The noise in the scores of one commit on one machine. */
export function baselineNoise(scores: readonly number[], level: number): Noise {
  const deterministic = scores.length > 1 && allEqual(scores);
  return {
    deterministic,
    repeats: deterministic ? scores.length - 1 : 0,
    level,
    runs: neighbourSteps(scores),
    pairs: [],
  };
}

/** For pairs of a kind that nothing is known of yet. */
export function unknownNoise(level: number): Noise {
  return { deterministic: false, repeats: 0, level, runs: [], pairs: [] };
}

/** Adds the scores of one commit on one machine, and the gains of one candidate's pairs. */
export function updateNoise(noise: Noise, scores: readonly number[], gains: readonly number[]): Noise {
  const add = (known: number[], values: readonly number[]): number[] =>
    [...known, ...neighbourSteps(values).slice(0, MAX_PER_CANDIDATE)].slice(-MAX_DEVIATIONS);
  // Runs that only looked exact say nothing of the noise's size.
  const runs = noise.deterministic ? [] : noise.runs;
  return { ...noise, deterministic: false, runs: add(runs, scores), pairs: add(noise.pairs, gains) };
}

/** Adds one candidate's pairs. The incumbent's own scores count only if each ran alone, on one machine. */
export function noiseWith(
  { rules, method }: MeasureContext,
  noise: Noise,
  pairs: readonly Pair[],
  oneMachine: boolean,
): Noise {
  const alone = oneMachine && !pairs.some(({ before }) => before.together);
  const scores = alone ? pairs.map(({ before }) => before.score) : [];
  const level = pairs[0]?.level;
  const factor = level === undefined ? 1 : mean(scores) / level;
  const machine = alone && method?.frugal && level !== undefined && { machine: { factor, age: 0 } };
  const gains = pairs.map((pair) => gainIn(rules, pair));
  return {
    ...updateNoise(
      noise,
      scores.map((score) => score / factor),
      gains,
    ),
    ...machine,
  };
}

/** The noise, scaled to a new score. After a large change the scaling is a guess, so few deviations are kept. */
export function noiseAtScore(noise: Noise, level: number): Noise {
  const factor = scaling(noise, level);
  const keep = factor < 0.7 || factor > 1.4 ? MAX_PER_CANDIDATE : MAX_DEVIATIONS;
  const move = (known: number[]): number[] => known.slice(-keep).map((size) => size * factor);
  return { ...noise, level, runs: move(noise.runs), pairs: move(noise.pairs) };
}

/** Noise is taken to grow with the score, as a timing's does, unless the score is near zero or has crossed it. */
function scaling(noise: Noise, score: number): number {
  const ratio = score / noise.level;
  return ratio > 0 && Math.abs(noise.level) > 5 * robustScale(noise.runs) ? ratio : 1;
}

/** The standard deviation of one run at this score; 0 while the benchmark is deterministic. */
export function noiseSd(noise: Noise, score: number): number {
  if (noise.deterministic) return 0;
  return (robustScale(noise.runs) || robustScale(noise.pairs) / Math.SQRT2) * scaling(noise, score);
}

/** The standard deviation of one pair's gain at this score. */
export function pairSd(noise: Noise, score: number): number {
  return noise.deterministic ? 0 : robustScale(pairDeviations(noise)) * scaling(noise, score);
}

function pairDeviations(noise: Noise): number[] {
  const fromRuns = noise.runs.map((size) => size * Math.SQRT2);
  // While there are few pairs, use the runs' deviations too, unless most of their noise comes from the seed.
  const seedsMatter = noise.pairs.length > 2 && robustScale(noise.pairs) < robustScale(fromRuns) / 4;
  return seedsMatter || noise.pairs.length >= 16 ? noise.pairs : [...fromRuns, ...noise.pairs];
}

/**
 * What Student's test may assume of a pair's noise. No deviation is left out as a spike, since among a few that would often
 * be wrong. Successive deviations share a run, so each counts as less than one degree of freedom.
 */
export function knownSpread(noise: Noise, score: number): { sd: number; freedom: number } {
  const known = pairDeviations(noise);
  const sd = known.length > 0 ? Math.sqrt(mean(known.map((size) => size ** 2))) : 0;
  return { sd: sd * scaling(noise, score), freedom: Math.max(1, 0.6 * known.length) };
}
/** The least gain that would be kept about nine times in ten. */
export function leastDetectableGain(
  noise: Noise,
  score: number,
  rules: VerdictRules,
  method: Method | undefined,
): number {
  const least = leastGain(rules, score, method?.timing && !noise.deterministic);
  return least + detectableGain(pairSd(noise, score), rules.max_pairs, method?.frugal);
}
