import { inScoreUnits } from '../measure/score.js';
import { deriveSeed, seededRandom } from '../stats/random.js';
import { average } from './measurements.js';
import { type Search, suggest, surrogateOf } from './search/search.js';
import { keyOf, type Point } from './search/space.js';
import { type Fit, placeOf, type Surrogate } from './search/surrogate.js';
import type { Conditions, TrialHistory, TriedPoint } from './trial-history.js';

export interface SearchPlan extends Conditions {
  seed: number;
  trials: number;
  hasGuard: boolean;
  /** Whether each trial comes with its own run of the incumbent. */
  paired: boolean;
}

type MeasureStep = { measure: Point[]; fit?: Fit | undefined };

export type SearchStep =
  | MeasureStep
  | { guard: Point }
  /** The search is over. `enter` is the point that becomes the round's candidate, if there is one. */
  | { enter: Point | undefined; exhausted: boolean };

/** The share of a noisy round's trials that measure the best points again. */
const RECHECK_SHARE = 0.2;

/** What to do next. It depends only on the plan and the history, so an interrupted round can resume. */
export function nextStep(plan: SearchPlan, history: TrialHistory, width: number): SearchStep {
  const unguarded = (tried: TriedPoint): boolean => plan.hasGuard && !tried.guarded;
  const leader = bestMeasured(plan, history);
  const suspect = pointsToGuard(plan, history, leader).find(unguarded);
  if (suspect) return { guard: suspect.point };
  const left = plan.trials - history.trials.length;
  const trials = left > 0 ? nextTrials(plan, history, Math.min(left, width)) : { measure: [] };
  if (trials.measure.length > 0) return trials;
  const best = plan.noisy ? bestPredicted(plan, history) : leader;
  return best && unguarded(best) ? { guard: best.point } : { enter: best?.point, exhausted: left > 0 };
}

/**
 * The guard may be a whole test suite, so at first it runs only on the best point. Once it has failed, the surrogate
 * needs to learn where it fails, so it runs on every point that beats the incumbent.
 */
function pointsToGuard(plan: SearchPlan, history: TrialHistory, leader: TriedPoint | undefined): TriedPoint[] {
  const eligible = new Set(history.guardHasFailed ? history.eligiblePoints() : []);
  const others = history.recent().filter((tried) => eligible.has(tried) && beatsIncumbent(plan, history, tried));
  return leader ? [leader, ...others] : others;
}

function nextTrials(plan: SearchPlan, history: TrialHistory, count: number): MeasureStep {
  const done = history.trials.length;
  const [first, second] = history.incumbentPoint.measurements;
  // A round's local runs share a seed. If the seed is the only source of noise, a repeat would add nothing.
  const varies = plan.noisy && (plan.paired || !second || first?.score !== second.score);
  if (varies && !plan.paired && wantsIncumbent(done, plan.trials)) return { measure: [history.incumbentPoint.point] };
  const search = searchOf(plan, history);
  const finalPhase = plan.trials - Math.max(1, plan.noisy ? Math.floor(plan.trials * RECHECK_SHARE) : 0);
  const simpler = done <= finalPhase && finalPhase < done + count && plan.trials >= 10 ? simplified(plan, history) : [];
  if (varies && done + count > finalPhase && plan.trials >= 10) {
    const again = [...simpler, ...rechecks(plan, history)].slice(0, count);
    if (again.length > 0) return { measure: again };
  }
  const tried = (key: string): boolean => history.tried(key) || simpler.some((point) => keyOf(point) === key);
  const { points, fit } = suggest({ ...search, tried }, count - simpler.length);
  const measure = [...simpler, ...points];
  return { measure: measure.length === 0 && varies ? rechecks(plan, history).slice(0, count) : measure, fit };
}

/** Runs of the incumbent show its current score and the noise. There are two at the start, then one in 16 trials. */
function wantsIncumbent(done: number, trials: number): boolean {
  return (done === 0 && trials >= 3) || (done === 1 && trials >= 10) || done % 16 === 15;
}

function searchOf({ knobs, seed, round }: SearchPlan, history: TrialHistory): Search {
  return {
    ranges: knobs.map((knob) => knob.range),
    observations: history.observations(),
    tried: (key) => history.tried(key),
    fit: history.trials.findLast((trial) => trial.fit)?.fit,
    random: seededRandom(deriveSeed(seed, round, history.trials.length)),
  };
}

function changedKnobs({ incumbentPoint }: TrialHistory, point: Point): number {
  return point.filter((value, axis) => value !== incumbentPoint.point[axis]).length;
}

function beatsIncumbent({ rules, incumbent }: SearchPlan, history: TrialHistory, tried: TriedPoint): boolean {
  const gain = history.lossOf(history.reference()) - history.lossOf(average(tried.measurements));
  return gain > 0 && gain >= inScoreUnits(rules.min_gain, incumbent.score);
}

/** The point with the best measured score, if it beats the incumbent. In a tie, the one that changes fewest knobs. */
function bestMeasured(plan: SearchPlan, history: TrialHistory): TriedPoint | undefined {
  const loss = ({ measurements }: TriedPoint): number => history.lossOf(average(measurements));
  const changes = ({ point }: TriedPoint): number => changedKnobs(history, point);
  const [best] = history.eligiblePoints().sort((a, b) => loss(a) - loss(b) || changes(a) - changes(b));
  return best && beatsIncumbent(plan, history, best) ? best : undefined;
}

function predictor(plan: SearchPlan, history: TrialHistory): (point: Point) => ReturnType<Surrogate['lossAt']> {
  const search = searchOf(plan, history);
  const surrogate = surrogateOf(search);
  return (point) => surrogate.lossAt(placeOf(search.ranges, point));
}

/**
 * The point with the best predicted score. The surrogate combines nearby trials, so one lucky run does not decide. Each
 * changed knob discounts the gain by 1%.
 */
function bestPredicted(plan: SearchPlan, history: TrialHistory): TriedPoint | undefined {
  const predict = predictor(plan, history);
  const level = predict(history.incumbentPoint.point).mean;
  const gain = ({ point }: TriedPoint): number => (level - predict(point).mean) * 0.99 ** changedKnobs(history, point);
  const best = history
    .eligiblePoints()
    .filter((tried) => beatsIncumbent(plan, history, tried))
    .map((tried) => ({ tried, gain: gain(tried) }))
    .sort((a, b) => b.gain - a.gain)[0];
  return best && best.gain > 0 ? best.tried : undefined;
}

/** The measured points that could yet prove best, likeliest first. */
function rechecks(plan: SearchPlan, history: TrialHistory): Point[] {
  const predict = predictor(plan, history);
  return history
    .eligiblePoints()
    .map(({ point }) => ({ point, ...predict(point) }))
    .sort((a, b) => a.mean - a.sd - (b.mean - b.sd))
    .map(({ point }) => point);
}

/** The best point with the knobs that seem not to matter reset, if that is a new point. This keeps the diff small. */
function simplified(plan: SearchPlan, history: TrialHistory): Point[] {
  const leader = plan.noisy ? bestPredicted(plan, history) : bestMeasured(plan, history);
  if (!leader) return [];
  const predict = predictor(plan, history);
  const best = predict(leader.point).mean;
  const limit = best + 0.02 * (predict(history.incumbentPoint.point).mean - best);
  const point = history.incumbentPoint.point.reduce((kept: Point, value, axis) => {
    const undone = kept.with(axis, value);
    return predict(undone).mean <= limit ? undone : kept;
  }, leader.point);
  return history.tried(keyOf(point)) ? [] : [point];
}
