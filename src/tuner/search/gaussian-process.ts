// Regression with a Matérn 5/2 kernel and one length scale for each axis. The mean and the amplitude are solved for.
// Rasmussen and Williams, Gaussian Processes for Machine Learning (2006): algorithm 2.1, equations 4.17 and 5.9.
import { cholesky, dot, invertTransposed, solve, type Triangle } from './matrix.js';
import { clamp } from './space.js';

export interface TrainingData {
  /** Axes on which two places are only equal or different. */
  unordered: readonly boolean[];
  /** Places beyond the last value have no value. They only lower the uncertainty around them. */
  places: readonly Float64Array[];
  values: readonly number[];
}

/** The logarithms of each axis's length scale and, last, of the noise's share of the variance. */
export type Hyperparameters = readonly number[];

/** A normal prior on each hyperparameter. */
export type Prior = readonly { centre: number; spread: number }[];

export interface Prediction {
  mean: number;
  sd: number;
}

interface Posterior {
  at(place: Float64Array): Prediction;
  /** In length scales. */
  distance(a: Float64Array, b: Float64Array): number;
  /** The log likelihood of other values at the same places, up to a constant. */
  likelihood(values: readonly number[]): number;
}

/** How far apart two different options are, squared. */
const OPTION_GAP = 0.25;

class Kernel {
  readonly weights: Float64Array;
  readonly noise: number;
  private readonly unordered: Uint8Array;

  constructor(unordered: readonly boolean[], parameters: Hyperparameters) {
    this.unordered = Uint8Array.from(unordered, Number);
    this.weights = Float64Array.from(unordered, (_, axis) => 5 * Math.exp(-2 * (parameters[axis] ?? 0)));
    this.noise = Math.exp(parameters.at(-1) ?? 0);
  }

  gap(a: Float64Array, b: Float64Array, axis: number): number {
    const step = (a[axis] as number) - (b[axis] as number);
    return (this.weights[axis] as number) * (this.unordered[axis] === 1 && step !== 0 ? OPTION_GAP : step * step);
  }

  /** Multiplied by √5, as the Matérn formula requires. */
  distance(a: Float64Array, b: Float64Array): number {
    let sum = 0;
    for (let axis = 0; axis < a.length; axis += 1) sum += this.gap(a, b, axis);
    return Math.sqrt(sum);
  }

  /** Fills `into` with the correlation of `place` and each of the first places. */
  correlate(place: Float64Array, places: readonly Float64Array[], into: Float64Array): Float64Array {
    for (let j = 0; j < into.length; j += 1) {
      const r = this.distance(place, places[j] as Float64Array);
      into[j] = (1 + r + (r * r) / 3) * Math.exp(-r);
    }
    return into;
  }

  factor(places: readonly Float64Array[]): Triangle {
    const size = places.length;
    const matrix = { size, cells: new Float64Array(size * size) };
    places.forEach((place, i) => {
      this.correlate(place, places, matrix.cells.subarray(i * size, i * size + i));
      matrix.cells[i * size + i] = 1 + this.noise;
    });
    cholesky(matrix);
    return matrix;
  }
}

/** The likeliest mean and variance, and the residuals with their correlation taken out. */
function whiten(factor: Triangle, values: readonly number[]): { mean: number; variance: number; white: Float64Array } {
  const ones = solve(factor, new Float64Array(values.length).fill(1));
  const solved = solve(factor, Float64Array.from(values));
  const mean = dot(ones, solved) / dot(ones, ones);
  const white = solved.map((value, i) => value - mean * (ones[i] as number));
  return { mean, white, variance: Math.max(dot(white, white) / values.length, 1e-12) };
}

export function posterior({ unordered, places, values }: TrainingData, parameters: Hyperparameters): Posterior {
  const kernel = new Kernel(unordered, parameters);
  const factor = kernel.factor(places);
  const { mean, variance, white } = whiten(factor, values);
  const scratch = new Float64Array(places.length);
  return {
    at(place) {
      const solved = solve(factor, kernel.correlate(place, places, scratch));
      return { mean: mean + dot(white, solved), sd: Math.sqrt(variance * Math.max(1 - dot(solved, solved), 1e-12)) };
    },
    distance: (a, b) => kernel.distance(a, b) / Math.sqrt(5),
    likelihood: (others) => (-others.length / 2) * Math.log(whiten(factor, others).variance),
  };
}

/** The slope of the log likelihood along each hyperparameter. */
function gradient({ unordered, places, values }: TrainingData, parameters: Hyperparameters): Float64Array {
  const size = values.length;
  const kernel = new Kernel(unordered, parameters);
  const factor = kernel.factor(places.slice(0, size));
  const { variance, white } = whiten(factor, values);
  const inverse = invertTransposed(factor);
  const alpha = white.map((_, i) => dot(inverse, white, size - i, i * size + i, i) / Math.sqrt(variance));
  const slopes = new Float64Array(parameters.length);
  for (let i = 0; i < size; i += 1) {
    const a = places[i] as Float64Array;
    for (let j = 0; j <= i; j += 1) {
      const b = places[j] as Float64Array;
      const coefficient =
        (alpha[i] as number) * (alpha[j] as number) - dot(inverse, inverse, size - i, i * size + i, j * size + i);
      const r = kernel.distance(a, b);
      const weight = (coefficient * (1 + r) * Math.exp(-r)) / 3;
      for (let k = 0; k < a.length; k += 1) slopes[k] = (slopes[k] as number) + weight * kernel.gap(a, b, k);
      if (i === j) slopes[a.length] = (slopes[a.length] as number) + (coefficient * kernel.noise) / 2;
    }
  }
  return slopes;
}

/** Moves towards the likeliest hyperparameters by Rprop (Riedmiller and Braun, 1993), which needs no line search. */
export function refine(data: TrainingData, start: Hyperparameters, prior: Prior, steps: number): Hyperparameters {
  const state = start.map((value) => ({ value, stepSize: 0.25, slope: 0 }));
  const parameters = (): Hyperparameters => state.map(({ value }) => value);
  for (let step = 0; step < steps; step += 1) {
    const slopes = gradient(data, parameters());
    state.forEach((one, k) => {
      const { centre, spread } = prior[k] ?? { centre: 0, spread: 1 };
      const slope = (slopes[k] ?? 0) - (one.value - centre) / spread ** 2;
      if (step > 0) one.stepSize = Math.min(1, one.stepSize * (slope * one.slope > 0 ? 1.3 : 0.5));
      const [low, high] = k < data.unordered.length ? [-4, 4] : [-16, 2];
      one.value = clamp(one.value + (Math.sign(slope) || 0) * one.stepSize, low, high);
      one.slope = slope;
    });
  }
  return parameters().map((value) => Math.round(value * 100) / 100 + 0);
}
