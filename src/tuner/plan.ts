import { absolute } from '../measure/verdict.js';
import { deriveSeed, seededRandom } from '../stats/random.js';
import { type Fit, type Model, placeOf } from './model.js';
import type { Conditions, Notebook, Spot } from './notebook.js';
import { average } from './readings.js';
import { modelOf, type Search, suggest } from './search.js';
import { keyOf, type Point } from './space.js';

export interface Plan extends Conditions {
  seed: number;
  trials: number;
  hasGuard: boolean;
  /** Whether each trial comes with its own run of the incumbent. */
  paired: boolean;
}

export type Step =
  | { measure: Point[]; fit?: Fit | undefined }
  | { guard: Point }
  /** The round is over, with or without a point to enter. */
  | { enter: Point | undefined; exhausted: boolean };

/** The share of a noisy round that goes to measuring the leaders again. */
const RECHECK_SHARE = 0.2;

/** What to do next. It depends on nothing but the plan and the notebook, which is what makes a round resumable. */
export function nextStep(plan: Plan, book: Notebook, width: number): Step {
  const unguarded = (spot: Spot): boolean => plan.hasGuard && !spot.guarded;
  const leader = bestMeasured(plan, book);
  const suspect = suspects(plan, book, leader).find(unguarded);
  if (suspect) return { guard: suspect.point };
  const left = plan.trials - book.trials.length;
  const trials = left > 0 ? nextTrials(plan, book, Math.min(left, width)) : { measure: [] };
  if (trials.measure.length > 0) return trials;
  const entry = plan.noisy ? bestBelieved(plan, book) : leader;
  return entry && unguarded(entry) ? { guard: entry.point } : { enter: entry?.point, exhausted: left > 0 };
}

/**
 * The guard may be a whole test suite, so at first it runs only on a point that leads. Once it has failed, the model
 * needs to know where, and it runs on every point that beats the incumbent.
 */
function suspects(plan: Plan, book: Notebook, leader: Spot | undefined): Spot[] {
  const hopeful = new Set(book.guardHasFailed ? book.hopefuls() : []);
  const others = book.recent().filter((spot) => hopeful.has(spot) && beatsIncumbent(plan, book, spot));
  return leader ? [leader, ...others] : others;
}

function nextTrials(plan: Plan, book: Notebook, count: number): { measure: Point[]; fit?: Fit | undefined } {
  const done = book.trials.length;
  const [first, second] = book.home.readings;
  // A round's local runs share a seed. If that is all the noise there is, a repeat would tell nothing.
  const varies = plan.noisy && (plan.paired || !second || first?.score !== second.score);
  if (varies && !plan.paired && wantsIncumbent(done, plan.trials)) return { measure: [book.home.point] };
  const search = searchOf(plan, book);
  const closing = plan.trials - Math.max(1, plan.noisy ? Math.floor(plan.trials * RECHECK_SHARE) : 0);
  const simpler = done <= closing && closing < done + count && plan.trials >= 10 ? simplified(plan, book) : [];
  if (varies && done + count > closing && plan.trials >= 10) {
    const again = [...simpler, ...rechecks(plan, book)].slice(0, count);
    if (again.length > 0) return { measure: again };
  }
  const tried = (key: string): boolean => book.tried(key) || simpler.some((point) => keyOf(point) === key);
  const { points, fit } = suggest({ ...search, tried }, count - simpler.length);
  const measure = [...simpler, ...points];
  return { measure: measure.length === 0 && varies ? rechecks(plan, book).slice(0, count) : measure, fit };
}

/** Runs of the incumbent give the day's level and the noise: two at the start, and now and then one more. */
function wantsIncumbent(done: number, trials: number): boolean {
  return (done === 0 && trials >= 3) || (done === 1 && trials >= 10) || done % 16 === 15;
}

function searchOf({ knobs, seed, round }: Plan, book: Notebook): Search {
  return {
    ranges: knobs.map((knob) => knob.range),
    observations: book.observations(),
    tried: (key) => book.tried(key),
    fit: book.trials.findLast((trial) => trial.fit)?.fit,
    random: seededRandom(deriveSeed(seed, round, book.trials.length)),
  };
}

function changesFrom(home: Point, point: Point): number {
  return point.filter((value, axis) => value !== home[axis]).length;
}

function beatsIncumbent({ rules, incumbent }: Plan, book: Notebook, spot: Spot): boolean {
  const gain = book.lossOf(book.reference()) - book.lossOf(average(spot.readings));
  return gain > 0 && gain >= absolute(rules.min_gain, incumbent.score);
}

/** Of equals, the one that changes least. */
function bestMeasured(plan: Plan, book: Notebook): Spot | undefined {
  const best = book
    .hopefuls()
    .map((spot) => ({
      spot,
      loss: book.lossOf(average(spot.readings)),
      changes: changesFrom(book.home.point, spot.point),
    }))
    .sort((a, b) => a.loss - b.loss || a.changes - b.changes)[0]?.spot;
  return best && beatsIncumbent(plan, book, best) ? best : undefined;
}

function believer(plan: Plan, book: Notebook): (point: Point) => ReturnType<Model['lossAt']> {
  const search = searchOf(plan, book);
  const model = modelOf(search);
  return (point) => model.lossAt(placeOf(search.ranges, point));
}

/** The model pools neighbouring trials, so one lucky run does not decide. Each change must earn 1% of the gain. */
function bestBelieved(plan: Plan, book: Notebook): Spot | undefined {
  const believe = believer(plan, book);
  const level = believe(book.home.point).mean;
  const worth = ({ point }: Spot): number =>
    (level - believe(point).mean) * 0.99 ** changesFrom(book.home.point, point);
  const best = book
    .hopefuls()
    .filter((spot) => beatsIncumbent(plan, book, spot))
    .map((spot) => ({ spot, worth: worth(spot) }))
    .sort((a, b) => b.worth - a.worth)[0];
  return best && best.worth > 0 ? best.spot : undefined;
}

/** The measured points that could yet prove best, likeliest first. */
function rechecks(plan: Plan, book: Notebook): Point[] {
  const believe = believer(plan, book);
  return book
    .hopefuls()
    .map(({ point }) => ({ point, ...believe(point) }))
    .sort((a, b) => a.mean - a.sd - (b.mean - b.sd))
    .map(({ point }) => point);
}

/** The leader with the knobs that seem not to matter put back, if that is a new point. It keeps the diff small. */
function simplified(plan: Plan, book: Notebook): Point[] {
  const leader = plan.noisy ? bestBelieved(plan, book) : bestMeasured(plan, book);
  if (!leader) return [];
  const believe = believer(plan, book);
  const best = believe(leader.point).mean;
  const limit = best + 0.02 * (believe(book.home.point).mean - best);
  const point = book.home.point.reduce((kept: Point, value, axis) => {
    const undone = kept.with(axis, value);
    return believe(undone).mean <= limit ? undone : kept;
  }, leader.point);
  return book.tried(keyOf(point)) ? [] : [point];
}
