import type { Range } from '../knobs/range.js';
import { promising, type RatedPlace, type SearchState, spreadOut } from './rate-places.js';
import { everyPoint, fromUnit, keyOf, type Point } from './space.js';
import { type Fit, fitSurrogate, leaders, type Observation, placeOf, type Surrogate } from './surrogate.js';

export interface Search extends SearchState {
  /** Whether a point has been tried already. */
  tried(key: string): boolean;
  fit: Fit | undefined;
}

/** A fit takes time with the cube of this. */
const SURROGATE_SIZE = 100;
/** An optimum is settled once no trial is expected to gain this share of the losses' span. */
const SETTLED = 0.005;
/** How far its basin reaches, in length scales. */
const BASIN = 1.3;
/** The share of trials that still go to a settled optimum. */
const POLISH = 0.25;

/** Up to `count` different points that have not been tried: fewer only if the space has no more. */
export function suggest(whole: Search, count: number): { points: Point[]; fit: Fit | undefined } {
  const search = { ...whole, observations: mostInformative(whole.observations, SURROGATE_SIZE) };
  const { ranges, observations } = search;
  const points: Point[] = [];
  const isNew = (point: Point): boolean => {
    const key = keyOf(point);
    return !search.tried(key) && !points.some((other) => keyOf(other) === key);
  };
  const opening = observations.length < Math.min(10, 2 * ranges.length + 2);
  const surrogate = opening ? undefined : surrogateOf(search);
  while (points.length < count) {
    const pending = points.map((point) => placeOf(ranges, point));
    const candidates = surrogate ? guided(search, surrogate, pending) : spreadOut(search, pending);
    const point = first(pointsAt(ranges, candidates), isNew) ?? first(everyPoint(ranges), isNew);
    if (!point) break;
    points.push(point);
  }
  return { points, fit: surrogate?.fit };
}

/**
 * A model that has seen one deep basin stops looking for another. So once the best is settled, most trials go to a
 * second search that is not told of that basin's scores. Should it find better, that becomes the best.
 */
function guided(search: Search, surrogate: Surrogate, pending: readonly Float64Array[]): RatedPlace[] {
  const { ranges, observations, random } = search;
  const candidates = promising(search, surrogate.expecting(pending));
  if ((candidates[0]?.worth ?? 0) >= SETTLED * surrogate.span || random() < POLISH) return candidates;
  const centre = placeOf(ranges, leaders(observations)[0]?.point ?? []);
  const inBasin = ({ point }: Observation): boolean => surrogate.distance(placeOf(ranges, point), centre) <= BASIN;
  const outside = observations.filter((one) => one.loss === undefined || !inBasin(one));
  if (leaders(outside).length < 3) return candidates;
  const known = observations
    .filter((one) => !outside.includes(one))
    .map(({ point, codeVersion }) => placeOf(ranges, point, codeVersion));
  const second = fitSurrogate(ranges, outside, surrogate.fit).expecting([...known, ...pending]);
  return promising({ ...search, observations: outside }, second);
}

export function surrogateOf({ ranges, observations, fit }: Search): Surrogate {
  return fitSurrogate(ranges, mostInformative(observations, SURROGATE_SIZE), fit);
}

/** At most `limit` observations, in order: today's best, the latest, and an even sample of the rest. */
export function mostInformative(observations: readonly Observation[], limit: number): readonly Observation[] {
  if (observations.length <= limit) return observations;
  const kept = new Set([...leaders(observations).slice(0, limit * 0.3), ...observations.slice(-limit * 0.35)]);
  const rest = observations.filter((one) => !kept.has(one));
  const room = limit - kept.size;
  for (let k = 0; k < room; k += 1) kept.add(rest[Math.floor((k * rest.length) / room)] as Observation);
  return observations.filter((one) => kept.has(one));
}

function first<T>(items: Iterable<T>, test: (item: T) => boolean): T | undefined {
  for (const item of items) if (test(item)) return item;
  return undefined;
}

function* pointsAt(ranges: readonly Range[], candidates: readonly RatedPlace[]): Generator<Point> {
  for (const { place } of candidates) yield ranges.map((range, axis) => fromUnit(range, place[axis] ?? 0));
}
