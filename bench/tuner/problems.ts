import { gaussian, type Random, seededRandom, shuffled } from '../../src/stats/random.js';
import type { Range } from '../../src/tuner/knobs/range.js';
import { fromUnit, type Point } from '../../src/tuner/search/space.js';

interface Problem {
  ranges: Range[];
  /** The true distance from the optimum, or undefined where the program crashes. */
  regret(point: Point): number | undefined;
  /** The standard deviation of what is added to each measurement. */
  noise?: number;
}

export interface Instance extends Problem {
  guess: Point;
  measure(point: Point): number | undefined;
}

interface Family {
  name: string;
  kind: 'smooth' | 'rugged';
  /** Each seed moves the rugged problems' optimum and shuffles which knobs matter. */
  make(random: Random): Problem;
}

const float = (low: number, high: number, log = false): Range => ({ kind: 'float', low, high, log });
const integer = (low: number, high: number, log = false): Range => ({ kind: 'integer', low, high, log });
const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

function branin([a, b]: Point): number {
  const [x, y] = [Number(a), Number(b)];
  const valley = y - (5.1 / (4 * Math.PI ** 2)) * x * x + (5 / Math.PI) * x - 6;
  return valley ** 2 + 10 * (1 - 1 / (8 * Math.PI)) * Math.cos(x) + 10 - 0.397887357729738;
}

const HARTMANN = [
  { depth: 1, widths: [10, 3, 17, 3.5, 1.7, 8], centre: [1312, 1696, 5569, 124, 8283, 5886] },
  { depth: 1.2, widths: [0.05, 10, 17, 0.1, 8, 14], centre: [2329, 4135, 8307, 3736, 1004, 9991] },
  { depth: 3, widths: [3, 3.5, 1.7, 10, 17, 8], centre: [2348, 1451, 3522, 2883, 3047, 6650] },
  { depth: 3.2, widths: [17, 8, 0.05, 10, 0.1, 14], centre: [4047, 8828, 8732, 5743, 1091, 381] },
];

function hartmann(point: Point): number {
  const wells = HARTMANN.map(({ depth, widths, centre }) => {
    return depth * Math.exp(-sum(widths.map((width, k) => width * (Number(point[k]) - (centre[k] ?? 0) / 1e4) ** 2)));
  });
  return 3.32236801141551 - sum(wells);
}

/** Like a training run: the best rate depends on the batch size and on the optimiser. */
function mixed(): Problem {
  const optimisers: Record<string, [number, number]> = { adam: [0, -3], sgd: [0.4, -1.5], rms: [0.15, -3.5] };
  const activations: Record<string, number> = { relu: 0.1, gelu: 0, tanh: 0.5 };
  const choice = (options: object): Range => ({ kind: 'choice', options: Object.keys(options) });
  return {
    ranges: [
      float(1e-5, 1, true),
      integer(8, 512, true),
      integer(1, 12),
      float(0, 0.8),
      choice(optimisers),
      choice(activations),
    ],
    regret([rate, batch, layers, dropout, optimiser, activation]) {
      const [penalty = 0, bestRate = 0] = optimisers[String(optimiser)] ?? [];
      const size = Math.log2(Number(batch) / 96);
      const rateError = Math.log10(Number(rate)) - bestRate - 0.15 * size;
      const shape = 0.03 * (Number(layers) - 7) ** 2 + 3 * (Number(dropout) - 0.23) ** 2;
      return 0.5 * rateError ** 2 + 0.1 * size ** 2 + shape + penalty + (activations[String(activation)] ?? 0);
    },
  };
}

/** Twelve integer knobs. `cost` gets the signed distances, as shares of the range, of the `used` that matter. */
function twelveKnobs(random: Random, used: number, cost: (gaps: number[]) => number | undefined): Problem {
  const axes = shuffled(times(12, Number), random).slice(0, used);
  const best = axes.map(() => 8 + Math.floor(random() * 48));
  return {
    ranges: times(12, () => integer(0, 63)),
    regret: (point) => cost(axes.map((axis, k) => (Number(point[axis]) - (best[k] ?? 0)) / 64)),
  };
}

const bowl = (gaps: number[]): number => sum(gaps.map((gap, k) => (10 * gap * gap) / (1 + k / 2)));

export const FAMILIES: Family[] = [
  { name: 'Branin', kind: 'smooth', make: () => ({ ranges: [float(-5, 10), float(0, 15)], regret: branin }) },
  { name: 'Hartmann-6', kind: 'smooth', make: () => ({ ranges: times(6, () => float(0, 1)), regret: hartmann }) },
  { name: 'mixed', kind: 'smooth', make: mixed },
  {
    name: 'few-matter',
    kind: 'rugged',
    // Ripples put a local optimum every eight values.
    make: (random) =>
      twelveKnobs(random, 3, (gaps) =>
        sum(gaps.map((gap) => 3 * Math.abs(gap) + 0.3 * Math.sin(8 * Math.PI * gap) ** 2)),
      ),
  },
  {
    name: 'steps',
    kind: 'rugged',
    make: (random) =>
      twelveKnobs(random, 5, (gaps) => sum(gaps.map((gap, k) => Math.floor(Math.abs(gap) * 12) / (1 + k / 2)))),
  },
  { name: 'noise', kind: 'rugged', make: (random) => ({ ...twelveKnobs(random, 4, bowl), noise: 0.15 }) },
  {
    name: 'crashes',
    kind: 'rugged',
    // The optimum lies at the very edge of one crashing region, and a second cuts across two knobs.
    make: (random) =>
      twelveKnobs(random, 4, (gaps) => {
        const [a = 0, b = 0, c = 0] = gaps;
        return a > 0 || b + c < -0.3 ? undefined : bowl(gaps) - a;
      }),
  },
  {
    name: 'penalty',
    kind: 'rugged',
    // A benchmark that prints a huge number where it should have failed.
    make: (random) => twelveKnobs(random, 4, (gaps) => ((gaps[0] ?? 0) + (gaps[1] ?? 0) > 0.15 ? 1e9 : bowl(gaps))),
  },
  {
    name: 'all-at-once',
    kind: 'rugged',
    make(random) {
      const problem = twelveKnobs(random, 5, (gaps) => {
        const [a = 0, b = 0, c = 0] = gaps;
        // A cliff, as when a table outgrows a cache.
        return a + b > 0.25
          ? undefined
          : sum(gaps.map((gap) => Math.floor(Math.abs(gap) * 16) / 8)) + (c > 0.05 ? 2 : 0);
      });
      return { ...problem, noise: 0.1 };
    },
  },
  {
    name: 'jagged',
    kind: 'rugged',
    // Every value of every knob has its own small cost, which no smooth model can predict.
    make(random) {
      const bumps = times(12, () => times(128, () => 0.05 * Math.abs(gaussian(random))));
      const bump = (gap: number, k: number): number => (gap === 0 ? 0 : (bumps[k]?.[gap * 64 + 64] ?? 0));
      return twelveKnobs(random, 12, (gaps) => bowl(gaps.slice(0, 4)) + sum(gaps.map(bump)));
    },
  },
];

/** The problem for this seed, with a random first guess that does not crash, and a source of measurements. */
export function instance(family: Family, seed: number): Instance {
  const random = seededRandom(seed);
  const problem = family.make(random);
  const start = (): Point => problem.ranges.map((range) => fromUnit(range, random()));
  let guess = start();
  while (problem.regret(guess) === undefined) guess = start();
  const measure = (point: Point): number | undefined => {
    const regret = problem.regret(point);
    return regret === undefined ? undefined : 10 + regret + (problem.noise ?? 0) * gaussian(random);
  };
  return { ...problem, guess, measure };
}
