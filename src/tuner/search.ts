import { gaussian, type Random } from '../stats/random.js';
import { type Fit, fitModel, type Model, normalCdf, normalDensity, type Observation, placeOf } from './model.js';
import type { Range } from './range.js';
import { everyPoint, fromUnit, keyOf, type Point, snap } from './space.js';

export interface Search {
  ranges: readonly Range[];
  /** Oldest first. At least one of today's did not fail. */
  observations: readonly Observation[];
  /** Whether a point has been tried already. */
  tried(key: string): boolean;
  fit: Fit | undefined;
  random: Random;
}

/** A fit takes time with the cube of this. */
const MODEL_SIZE = 100;

/** Up to `count` different points that have not been tried: fewer only if the space has no more. */
export function suggest(search: Search, count: number): { points: Point[]; fit: Fit | undefined } {
  const { ranges, observations } = search;
  const points: Point[] = [];
  const isNew = (point: Point): boolean => {
    const key = keyOf(point);
    return !search.tried(key) && !points.some((other) => keyOf(other) === key);
  };
  const opening = observations.length < Math.min(10, 2 * ranges.length + 2);
  const model = opening ? undefined : modelOf(search);
  while (points.length < count) {
    const pending = points.map((point) => placeOf(ranges, point));
    const places = model
      ? promising(search, pending.length > 0 ? model.expecting(pending) : model)
      : spread(search, pending);
    const point = first(pointsAt(ranges, places), isNew) ?? first(everyPoint(ranges), isNew);
    if (!point) break;
    points.push(point);
  }
  return { points, fit: model?.fit };
}

export function modelOf({ ranges, observations, fit }: Pick<Search, 'ranges' | 'observations' | 'fit'>): Model {
  return fitModel(ranges, mostTelling(observations, MODEL_SIZE), fit);
}

/** At most `limit` observations, in order: today's best, the latest, and an even sample of the rest. */
export function mostTelling(observations: readonly Observation[], limit: number): readonly Observation[] {
  if (observations.length <= limit) return observations;
  const kept = new Set([...leaders(observations).slice(0, limit * 0.3), ...observations.slice(-limit * 0.35)]);
  const rest = observations.filter((one) => !kept.has(one));
  const room = limit - kept.size;
  for (let k = 0; k < room; k += 1) kept.add(rest[Math.floor((k * rest.length) / room)] as Observation);
  return observations.filter((one) => kept.has(one));
}

/** Today's observations that did not fail, best first. */
function leaders(observations: readonly Observation[]): Observation[] {
  return observations
    .filter(({ loss, era }) => era === 0 && loss !== undefined)
    .sort((a, b) => (a.loss ?? 0) - (b.loss ?? 0));
}

function first<T>(items: Iterable<T>, test: (item: T) => boolean): T | undefined {
  for (const item of items) if (test(item)) return item;
  return undefined;
}

function* pointsAt(ranges: readonly Range[], places: readonly Float64Array[]): Generator<Point> {
  for (const place of places) yield ranges.map((range, axis) => fromUnit(range, place[axis] ?? 0));
}

function anywhere({ ranges, random }: Search): Float64Array {
  const place = new Float64Array(ranges.length + 1);
  ranges.forEach((range, axis) => {
    place[axis] = snap(range, random());
  });
  return place;
}

/** Random places, first those that differ most from the known ones on every single axis. */
function spread(search: Search, pending: readonly Float64Array[]): Float64Array[] {
  const { ranges, observations } = search;
  const known = [...observations.map(({ point }) => placeOf(ranges, point)), ...pending];
  const room = (place: Float64Array): number =>
    ranges.reduce(
      (sum, _, k) => sum + Math.min(...known.map((other) => Math.abs((other[k] ?? 0) - (place[k] ?? 0)))),
      0,
    );
  return Array.from({ length: 10 }, () => anywhere(search))
    .map((place) => ({ place, room: room(place) }))
    .sort((a, b) => b.room - a.room)
    .map(({ place }) => place);
}

/** Moves a few axes by about `reach`. */
function near({ ranges, random }: Search, from: Float64Array, reach: number): Float64Array {
  const place = from.slice();
  const surely = Math.floor(random() * ranges.length);
  const share = random() ** 2;
  ranges.forEach((range, axis) => {
    if (axis !== surely && random() > share) return;
    const was = from[axis] ?? 0;
    let step = gaussian(random) * reach;
    place[axis] = snap(range, range.kind === 'choice' ? random() : was + step);
    for (; axis === surely && place[axis] === was && Math.abs(step) < 1 && step !== 0; step *= 3) {
      place[axis] = snap(range, was + step);
    }
  });
  return place;
}

/** Places by expected improvement (Jones, Schonlau and Welch, 1998) times the chance of not failing, best first. */
function promising(search: Search, model: Model): Float64Array[] {
  const { ranges, observations, random } = search;
  const anchors = leaders(observations)
    .slice(0, 10)
    .map(({ point }) => placeOf(ranges, point))
    .map((place) => ({ place, mean: model.lossAt(place).mean }))
    .sort((a, b) => a.mean - b.mean);
  const best = anchors[0]?.mean ?? 0;
  const rate = (place: Float64Array): { place: Float64Array; worth: number } => {
    const { mean, sd } = model.lossAt(place);
    const z = (best - mean) / sd;
    const improvement = sd * (z < -4 ? normalDensity(z) / (z * z + 3) : z * normalCdf(z) + normalDensity(z));
    return { place, worth: improvement * model.safetyAt(place) ** 2 };
  };
  const pick = (from: readonly { place: Float64Array }[]): Float64Array =>
    from[Math.floor(random() ** 2 * from.length)]?.place ?? anywhere(search);
  const rated = [
    ...Array.from({ length: 60 }, () => rate(anywhere(search))),
    ...Array.from({ length: 120 }, () => rate(near(search, pick(anchors), 0.5 * 0.02 ** random()))),
  ];
  for (const reach of [0.2, 0.1, 0.05, 0.03, 0.01]) {
    const top = rated.sort((a, b) => b.worth - a.worth).slice(0, 4);
    rated.push(...Array.from({ length: 30 }, () => rate(near(search, pick(top), reach))));
  }
  return rated.sort((a, b) => b.worth - a.worth).map(({ place }) => place);
}
