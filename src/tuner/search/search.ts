import { type RatedPlace, ratePlaces, type SearchState, spreadOut } from './rate-places.js';
import { everyPoint, fromUnit, keyOf, type Point } from './space.js';
import { bestObservations, type Fit, fitSurrogate, type Observation, placeOf, type Surrogate } from './surrogate.js';

export interface Search extends SearchState {
  /** Whether a point has been tried already. */
  tried(key: string): boolean;
  fit: Fit | undefined;
}

/** The most observations in one fit. The time of a fit grows with the cube of this. */
const SURROGATE_SIZE = 100;
/** An optimum is settled once no trial is expected to gain this share of the losses' span. */
const SETTLED_GAIN = 0.005;
/** The radius of the basin, the region around a settled optimum, in length scales. */
const BASIN_RADIUS = 1.3;
/** The share of trials that still go to a settled optimum. */
const SETTLED_SHARE = 0.25;

/** Up to `count` different points that have not been tried: fewer only if the space has no more. */
export function suggest(fullSearch: Search, count: number): { points: Point[]; fit: Fit | undefined } {
  const search = { ...fullSearch, observations: mostInformative(fullSearch.observations, SURROGATE_SIZE) };
  const { ranges, observations } = search;
  const points: Point[] = [];
  const isNew = (point: Point): boolean => {
    const key = keyOf(point);
    return !search.tried(key) && !points.some((other) => keyOf(other) === key);
  };
  const tooFew = observations.length < Math.min(10, 2 * ranges.length + 2);
  const surrogate = tooFew ? undefined : surrogateOf(search);
  while (points.length < count) {
    const pending = points.map((point) => placeOf(ranges, point));
    const places = surrogate ? placesFromSurrogate(search, surrogate, pending) : spreadOut(search, pending);
    const rated = places.map(({ place }) => ranges.map((range, axis) => fromUnit(range, place[axis] ?? 0)));
    const point = rated.find(isNew) ?? first(everyPoint(ranges), isNew);
    if (!point) break;
    points.push(point);
  }
  return { points, fit: surrogate?.fit };
}

/**
 * A surrogate that has seen one deep basin stops looking for another. So once the optimum is settled, most trials go to
 * a second search that does not see that basin's scores. A better point from that search becomes the new optimum.
 */
function placesFromSurrogate(search: Search, surrogate: Surrogate, pending: readonly Float64Array[]): RatedPlace[] {
  const { ranges, observations, random } = search;
  const places = ratePlaces(search, surrogate.withPending(pending));
  if ((places[0]?.rating ?? 0) >= SETTLED_GAIN * surrogate.span || random() < SETTLED_SHARE) return places;
  const centre = placeOf(ranges, bestObservations(observations)[0]?.point ?? []);
  const inBasin = ({ point }: Observation): boolean =>
    surrogate.distance(placeOf(ranges, point), centre) <= BASIN_RADIUS;
  const outside = observations.filter((one) => one.loss === undefined || !inBasin(one));
  if (bestObservations(outside).length < 3) return places;
  const known = observations
    .filter((one) => !outside.includes(one))
    .map(({ point, codeVersion }) => placeOf(ranges, point, codeVersion));
  const second = fitSurrogate(ranges, outside, surrogate.fit).withPending([...known, ...pending]);
  return ratePlaces({ ...search, observations: outside }, second);
}

export function surrogateOf({ ranges, observations, fit }: Search): Surrogate {
  return fitSurrogate(ranges, mostInformative(observations, SURROGATE_SIZE), fit);
}

/** At most `limit` observations, in order: this code version's best, the latest, and an even sample of the rest. */
export function mostInformative(observations: readonly Observation[], limit: number): readonly Observation[] {
  if (observations.length <= limit) return observations;
  const kept = new Set([...bestObservations(observations).slice(0, limit * 0.3), ...observations.slice(-limit * 0.35)]);
  const rest = observations.filter((one) => !kept.has(one));
  const room = limit - kept.size;
  for (let k = 0; k < room; k += 1) kept.add(rest[Math.floor((k * rest.length) / room)] as Observation);
  return observations.filter((one) => kept.has(one));
}

function first<T>(items: Iterable<T>, test: (item: T) => boolean): T | undefined {
  for (const item of items) if (test(item)) return item;
  return undefined;
}
