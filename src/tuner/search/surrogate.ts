import type { Range } from '../knobs/range.js';
import {
  type Hyperparameters,
  type Prediction,
  type Prior,
  posterior,
  refine,
  type TrainingData,
} from './gaussian-process.js';
import { type Point, toUnit } from './space.js';

export interface Observation {
  point: Point;
  /** Lower is better. Undefined for a trial that failed. */
  loss: number | undefined;
  /** How far the guarded metrics are from their limits, if there are any and the run gave them. */
  slack?: number | undefined;
  /** 0 for the current code and conditions. The surrogate learns how much the other versions say about this one. */
  codeVersion: number;
}

/** The hyperparameters of a fit. The next fit starts from them, so it needs only a few steps. */
export interface Fit {
  loss: Hyperparameters;
  failure: Hyperparameters;
}

/** What the trials so far suggest. Losses are on the surrogate's own scale. */
export interface Surrogate {
  fit: Fit;
  /** From the best loss seen to the worst. */
  span: number;
  lossAt(place: Float64Array): Prediction;
  /** The probability that a trial there would not fail. */
  safetyAt(place: Float64Array): number;
  /** In length scales, so a knob that hardly matters hardly counts. */
  distance(a: Float64Array, b: Float64Array): number;
  /** The same surrogate, with the uncertainty at these places lowered as if they had been tried. */
  withPending(places: readonly Float64Array[]): Surrogate;
}

export function placeOf(ranges: readonly Range[], point: Point, codeVersion = 0): Float64Array {
  const place = new Float64Array(ranges.length + 1).fill(codeVersion);
  ranges.forEach((range, axis) => {
    place[axis] = toUnit(range, point[axis] ?? 0);
  });
  return place;
}

/** The current code version's observations that did not fail, best first. */
export function bestObservations(observations: readonly Observation[]): Observation[] {
  return observations
    .filter(({ loss, codeVersion }) => codeVersion === 0 && loss !== undefined)
    .sort((a, b) => (a.loss ?? 0) - (b.loss ?? 0));
}

/** Needs at least one observation that did not fail. */
export function fitSurrogate(ranges: readonly Range[], observations: readonly Observation[], last?: Fit): Surrogate {
  const unordered = [...ranges.map((range) => range.kind === 'choice'), true];
  const scored = observations.filter(({ loss }) => loss !== undefined);
  const failed = observations.filter(({ loss }) => loss === undefined);
  const places = [...scored, ...failed].map(({ point, codeVersion }) => placeOf(ranges, point, codeVersion));
  const prior = priorFor(ranges.length);
  const centre = prior.map((one) => one.centre);
  const improve = (data: TrainingData, parameters: Hyperparameters | undefined): Hyperparameters =>
    parameters?.length === prior.length ? refine(data, parameters, prior, 3) : refine(data, centre, prior, 12);

  const losses = scored.map(({ loss }) => loss ?? 0);
  const values = warp({ unordered, places, values: losses }, last?.loss.length === prior.length ? last.loss : centre);
  const outcomes = { unordered, places, values: safetyMargins([...scored, ...failed]) };
  const fit = {
    loss: improve({ unordered, places, values }, last?.loss),
    failure: failed.length > 0 ? improve(outcomes, last?.failure) : [],
  };
  const safety = failed.length > 0 ? posterior(outcomes, fit.failure) : undefined;
  const safetyAt = (place: Float64Array): number => {
    const prediction = safety?.at(place);
    return prediction ? normalCdf(prediction.mean / prediction.sd) : 1;
  };
  const span = Math.max(...values) - Math.min(...values);
  const surrogateOver = (known: readonly Float64Array[]): Surrogate => {
    const { at, distance } = posterior({ unordered, places: known, values }, fit.loss);
    const withPending = (more: readonly Float64Array[]): Surrogate =>
      more.length > 0 ? surrogateOver([...known, ...more]) : surrogate;
    const surrogate = { fit, span, lossAt: at, safetyAt, distance, withPending };
    return surrogate;
  };
  return surrogateOver(places);
}

/** Above 0 for a trial that passed. With a guarded metric, the size shows how far the trial was from the limit. */
function safetyMargins(observations: readonly Observation[]): number[] {
  const sizes = observations.flatMap(({ slack }) => (slack && Number.isFinite(slack) ? [Math.abs(slack)] : []));
  const typical = sizes.sort((a, b) => a - b)[Math.floor(sizes.length * 0.75)] ?? 1;
  return observations.map(({ loss, slack }) => {
    if (slack === undefined || !Number.isFinite(slack)) return loss === undefined ? -1 : 1;
    return Math.asinh(slack / typical);
  });
}

/** Length scales grow with the root of the number of knobs (Hvarfner, Hellsten and Nardi, 2024). */
function priorFor(knobs: number): Prior {
  const length = { centre: Math.log(0.25 * Math.sqrt(knobs)), spread: 1 };
  return [...Array.from({ length: knobs }, () => length), { centre: 1, spread: 1 }, { centre: -6, spread: 3 }];
}

/** Losses are capped at this many times the median's distance from the best, in case of a penalty of 1e9 or a stall. */
const MAX_EXCESS = 5;

/**
 * A few very bad scores would flatten the differences among the good ones. This takes log(excess + offset), with the
 * offset that makes the losses likeliest once the slope of the transform is counted (Box and Cox, 1964).
 */
function warp(data: TrainingData, parameters: Hyperparameters): number[] {
  const sorted = [...new Set(data.values)].sort((a, b) => a - b);
  const least = sorted[0] ?? 0;
  const typical = (sorted[sorted.length >> 1] ?? 0) - least || 1;
  const { likelihood } = posterior(data, parameters);
  const warps = [0.3, 1, 3, 30].map((offset) => {
    const values = data.values.map((loss) => Math.log(Math.min((loss - least) / typical, MAX_EXCESS) + offset));
    return { values, merit: likelihood(values) - values.reduce((sum, value) => sum + value, 0) };
  });
  return warps.reduce((best, one) => (one.merit > best.merit ? one : best)).values;
}

/** Abramowitz and Stegun, formula 26.2.17. */
export function normalCdf(z: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = normalDensity(z) * series;
  return z < 0 ? tail : 1 - tail;
}

export function normalDensity(z: number): number {
  return Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
}
