import { type Candidate, type Ground, promising, spreadOut } from './candidates.js';
import { type Fit, fitModel, leaders, type Model, type Observation, placeOf } from './model.js';
import type { Range } from './range.js';
import { everyPoint, fromUnit, keyOf, type Point } from './space.js';

export interface Search extends Ground {
  /** Whether a point has been tried already. */
  tried(key: string): boolean;
  fit: Fit | undefined;
}

/** A fit takes time with the cube of this. */
const MODEL_SIZE = 100;
/** An optimum is settled once no trial is expected to gain this share of the losses' span. */
const SETTLED = 0.005;
/** How far its basin reaches, in length scales. */
const BASIN = 1.3;
/** The share of trials that still go to a settled optimum. */
const POLISH = 0.25;

/** Up to `count` different points that have not been tried: fewer only if the space has no more. */
export function suggest(whole: Search, count: number): { points: Point[]; fit: Fit | undefined } {
  const search = { ...whole, observations: mostTelling(whole.observations, MODEL_SIZE) };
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
    const candidates = model ? guided(search, model, pending) : spreadOut(search, pending);
    const point = first(pointsAt(ranges, candidates), isNew) ?? first(everyPoint(ranges), isNew);
    if (!point) break;
    points.push(point);
  }
  return { points, fit: model?.fit };
}

/**
 * A model that has seen one deep basin stops looking for another. So once the best is settled, most trials go to a
 * second search that is not told of that basin's scores. Should it find better, that becomes the best.
 */
function guided(search: Search, model: Model, pending: readonly Float64Array[]): Candidate[] {
  const { ranges, observations, random } = search;
  const candidates = promising(search, model.expecting(pending));
  if ((candidates[0]?.worth ?? 0) >= SETTLED * model.span || random() < POLISH) return candidates;
  const centre = placeOf(ranges, leaders(observations)[0]?.point ?? []);
  const inBasin = ({ point }: Observation): boolean => model.distance(placeOf(ranges, point), centre) <= BASIN;
  const outside = observations.filter((one) => one.loss === undefined || !inBasin(one));
  if (leaders(outside).length < 3) return candidates;
  const known = observations
    .filter((one) => !outside.includes(one))
    .map(({ point, era }) => placeOf(ranges, point, era));
  const second = fitModel(ranges, outside, model.fit).expecting([...known, ...pending]);
  return promising({ ...search, observations: outside }, second);
}

export function modelOf({ ranges, observations, fit }: Search): Model {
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

function first<T>(items: Iterable<T>, test: (item: T) => boolean): T | undefined {
  for (const item of items) if (test(item)) return item;
  return undefined;
}

function* pointsAt(ranges: readonly Range[], candidates: readonly Candidate[]): Generator<Point> {
  for (const { place } of candidates) yield ranges.map((range, axis) => fromUnit(range, place[axis] ?? 0));
}
