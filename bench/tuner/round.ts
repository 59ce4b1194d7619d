import assert from 'node:assert';
import { seededRandom } from '../../src/stats/random.js';
import { nextStep, type SearchPlan } from '../../src/tuner/next-step.js';
import { fromUnit, type Point } from '../../src/tuner/search/space.js';
import type { TrialRecord } from '../../src/tuner/trial-history.js';
import { TrialHistory } from '../../src/tuner/trial-history.js';
import { FAMILIES, type Instance, instance } from './problems.js';

/** One round of the tuner's own planning, without git or processes. The first guess's score counts as a trial. */
export function tunerRound(problem: Instance, seed: number, trials: number, earlier: Point[] = []): Point {
  const { ranges, guess, measure } = problem;
  const incumbent = { commit: '', score: measure(guess) ?? Number.NaN, sub_scores: {} };
  const common = { round: 1, benchmark: '', code: '' };
  const plan: SearchPlan = {
    ...common,
    knobs: ranges.map((range, axis) => {
      return { id: `${axis}`, name: '', file: '', line: 0, start: 0, literal: '', value: guess[axis] ?? 0, range };
    }),
    rules: {
      benchmark_direction: 'lower_is_better',
      min_gain: 0,
      max_pairs: 0,
      guard_metrics: {},
      regression_threshold: 0,
    },
    incumbent,
    baseline: incumbent,
    noisy: problem.noise !== undefined,
    seed,
    trials: trials - 1,
    hasGuard: false,
    paired: false,
  };
  const recordOf = (point: Point, index: number): TrialRecord => {
    const score = measure(point);
    const result = score === undefined ? { category: 'logic_error', message: '' } : { score, sub_scores: {} };
    return { kind: 'trial', ...common, values: Object.fromEntries(point.entries()), index, result };
  };
  const history = new TrialHistory(
    plan,
    earlier.map((point, index) => ({ ...recordOf(point, index), round: 0 })),
  );
  for (;;) {
    const step = nextStep(plan, history, 1);
    if (!('measure' in step)) return ('enter' in step && step.enter) || guess;
    for (const point of step.measure) history.add({ ...recordOf(point, history.trials.length), fit: step.fit });
  }
}

/** CPU time for each trial of a round of 40, with this many trials from earlier rounds. */
export function suggestionMs(remembered: number): number {
  const problem = instance(FAMILIES.find(({ name }) => name === 'jagged') ?? assert.fail(), 1);
  const random = seededRandom(1);
  const earlier = Array.from({ length: remembered }, () => problem.ranges.map((range) => fromUnit(range, random())));
  const start = process.cpuUsage();
  tunerRound(problem, 1, 41, earlier);
  return process.cpuUsage(start).user / 1000 / 40;
}
