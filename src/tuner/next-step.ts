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

export type SearchStep =
  | { measure: Point[]; fit?: Fit | undefined }
  | { guard: Point }
  /** The round is over, with or without a point to enter. */
  | { enter: Point | undefined; exhausted: boolean };

/** The share of a noisy round that goes to measuring the leaders again. */
const RECHECK_SHARE = 0.2;

/** What to do next. It depends on nothing but the plan and the notebook, which is what makes a round resumable. */
export function nextStep(plan: SearchPlan, history: TrialHistory, width: number): SearchStep {
  const unguarded = (triedPoint: TriedPoint): boolean => plan.hasGuard && !triedPoint.guarded;
  const leader = bestMeasured(plan, history);
  const suspect = pointsToGuard(plan, history, leader).find(unguarded);
  if (suspect) return { guard: suspect.point };
  const left = plan.trials - history.trials.length;
  const trials = left > 0 ? nextTrials(plan, history, Math.min(left, width)) : { measure: [] };
  if (trials.measure.length > 0) return trials;
  const entry = plan.noisy ? bestPredicted(plan, history) : leader;
  return entry && unguarded(entry) ? { guard: entry.point } : { enter: entry?.point, exhausted: left > 0 };
}

/**
 * The guard may be a whole test suite, so at first it runs only on a point that leads. Once it has failed, the model
 * needs to know where, and it runs on every point that beats the incumbent.
 */
function pointsToGuard(plan: SearchPlan, history: TrialHistory, leader: TriedPoint | undefined): TriedPoint[] {
  const eligible = new Set(history.guardHasFailed ? history.eligiblePoints() : []);
  const others = history
    .recent()
    .filter((triedPoint) => eligible.has(triedPoint) && beatsIncumbent(plan, history, triedPoint));
  return leader ? [leader, ...others] : others;
}

function nextTrials(
  plan: SearchPlan,
  history: TrialHistory,
  count: number,
): { measure: Point[]; fit?: Fit | undefined } {
  const done = history.trials.length;
  const [first, second] = history.incumbentPoint.measurements;
  // A round's local runs share a seed. If that is all the noise there is, a repeat would tell nothing.
  const varies = plan.noisy && (plan.paired || !second || first?.score !== second.score);
  if (varies && !plan.paired && wantsIncumbent(done, plan.trials)) return { measure: [history.incumbentPoint.point] };
  const search = searchOf(plan, history);
  const closing = plan.trials - Math.max(1, plan.noisy ? Math.floor(plan.trials * RECHECK_SHARE) : 0);
  const simpler = done <= closing && closing < done + count && plan.trials >= 10 ? simplified(plan, history) : [];
  if (varies && done + count > closing && plan.trials >= 10) {
    const again = [...simpler, ...rechecks(plan, history)].slice(0, count);
    if (again.length > 0) return { measure: again };
  }
  const tried = (key: string): boolean => history.tried(key) || simpler.some((point) => keyOf(point) === key);
  const { points, fit } = suggest({ ...search, tried }, count - simpler.length);
  const measure = [...simpler, ...points];
  return { measure: measure.length === 0 && varies ? rechecks(plan, history).slice(0, count) : measure, fit };
}

/** Runs of the incumbent give the day's level and the noise: two at the start, and now and then one more. */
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

function changesFrom(incumbentPoint: Point, point: Point): number {
  return point.filter((value, axis) => value !== incumbentPoint[axis]).length;
}

function beatsIncumbent({ rules, incumbent }: SearchPlan, history: TrialHistory, triedPoint: TriedPoint): boolean {
  const gain = history.lossOf(history.reference()) - history.lossOf(average(triedPoint.measurements));
  return gain > 0 && gain >= inScoreUnits(rules.min_gain, incumbent.score);
}

/** Of equals, the one that changes least. */
function bestMeasured(plan: SearchPlan, history: TrialHistory): TriedPoint | undefined {
  const best = history
    .eligiblePoints()
    .map((triedPoint) => ({
      triedPoint,
      loss: history.lossOf(average(triedPoint.measurements)),
      changes: changesFrom(history.incumbentPoint.point, triedPoint.point),
    }))
    .sort((a, b) => a.loss - b.loss || a.changes - b.changes)[0]?.triedPoint;
  return best && beatsIncumbent(plan, history, best) ? best : undefined;
}

function predictor(plan: SearchPlan, history: TrialHistory): (point: Point) => ReturnType<Surrogate['lossAt']> {
  const search = searchOf(plan, history);
  const surrogate = surrogateOf(search);
  return (point) => surrogate.lossAt(placeOf(search.ranges, point));
}

/** The model pools neighbouring trials, so one lucky run does not decide. Each change must earn 1% of the gain. */
function bestPredicted(plan: SearchPlan, history: TrialHistory): TriedPoint | undefined {
  const predict = predictor(plan, history);
  const level = predict(history.incumbentPoint.point).mean;
  const worth = ({ point }: TriedPoint): number =>
    (level - predict(point).mean) * 0.99 ** changesFrom(history.incumbentPoint.point, point);
  const best = history
    .eligiblePoints()
    .filter((triedPoint) => beatsIncumbent(plan, history, triedPoint))
    .map((triedPoint) => ({ triedPoint, worth: worth(triedPoint) }))
    .sort((a, b) => b.worth - a.worth)[0];
  return best && best.worth > 0 ? best.triedPoint : undefined;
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

/** The leader with the knobs that seem not to matter put back, if that is a new point. It keeps the diff small. */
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
