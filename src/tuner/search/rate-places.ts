import { gaussian, type Random } from '../../stats/random.js';
import type { Range } from '../knobs/range.js';
import { snap } from './space.js';
import { bestObservations, normalCdf, normalDensity, type Observation, placeOf, type Surrogate } from './surrogate.js';

export interface SearchState {
  ranges: readonly Range[];
  /** Oldest first. At least one of the current code version did not fail. */
  observations: readonly Observation[];
  random: Random;
}

/** A place that might be tried next. */
export interface RatedPlace {
  place: Float64Array;
  rating: number;
}

function byRating(a: RatedPlace, b: RatedPlace): number {
  return b.rating - a.rating;
}

function randomPlace({ ranges, random }: SearchState): Float64Array {
  const place = new Float64Array(ranges.length + 1);
  ranges.forEach((range, axis) => {
    place[axis] = snap(range, random());
  });
  return place;
}

/** Random places, first those that differ most from the known ones on every single axis. */
export function spreadOut(search: SearchState, pending: readonly Float64Array[]): RatedPlace[] {
  const { ranges, observations } = search;
  const known = [...observations.map(({ point }) => placeOf(ranges, point)), ...pending];
  const gapToKnown = (unit: number, axis: number): number =>
    Math.min(...known.map((other) => Math.abs((other[axis] ?? 0) - unit)));
  return Array.from({ length: 10 }, () => randomPlace(search))
    .map((place) => ({ place, rating: place.reduce((sum, unit, axis) => sum + gapToKnown(unit, axis), 0) }))
    .sort(byRating);
}

/** Moves one axis or more by about `stepSize`. */
function nearbyPlace({ ranges, random }: SearchState, from: Float64Array, stepSize: number): Float64Array {
  const place = from.slice();
  const forcedAxis = Math.floor(random() * ranges.length);
  const share = random() ** 2;
  ranges.forEach((range, axis) => {
    if (axis !== forcedAxis && random() > share) return;
    const current = from[axis] ?? 0;
    let step = gaussian(random) * stepSize;
    place[axis] = snap(range, range.kind === 'choice' ? random() : current + step);
    // A step shorter than the gap between two integers changes nothing, so lengthen it.
    for (; axis === forcedAxis && place[axis] === current && Math.abs(step) < 1 && step !== 0; step *= 3) {
      place[axis] = snap(range, current + step);
    }
  });
  return place;
}

/** Jones, Schonlau and Welch (1998). Far in the tail, rounding error ruins the formula, so its limit is used. */
function expectedImprovement(margin: number, sd: number): number {
  const z = margin / sd;
  return sd * (z < -4 ? normalDensity(z) / (z * z + 3) : z * normalCdf(z) + normalDensity(z));
}

/** Places by their expected improvement and their chance of not failing, best first. */
export function ratePlaces(search: SearchState, surrogate: Surrogate): RatedPlace[] {
  const { ranges, observations, random } = search;
  const bestPlaces = bestObservations(observations)
    .slice(0, 10)
    .map(({ point }) => placeOf(ranges, point))
    .map((place) => ({ place, rating: -surrogate.lossAt(place).mean }))
    .sort(byRating);
  const best = -(bestPlaces[0]?.rating ?? 0);
  const rate = (place: Float64Array): RatedPlace => {
    const { mean, sd } = surrogate.lossAt(place);
    return { place, rating: expectedImprovement(best - mean, sd) * surrogate.safetyAt(place) ** 2 };
  };
  const pick = (from: readonly RatedPlace[]): Float64Array =>
    from[Math.floor(random() ** 2 * from.length)]?.place ?? randomPlace(search);
  const rated = [
    ...Array.from({ length: 60 }, () => rate(randomPlace(search))),
    ...Array.from({ length: 120 }, () => rate(nearbyPlace(search, pick(bestPlaces), 0.5 * 0.02 ** random()))),
  ];
  for (const stepSize of [0.2, 0.1, 0.05, 0.03, 0.01]) {
    const top = rated.sort(byRating).slice(0, 4);
    rated.push(...Array.from({ length: 30 }, () => rate(nearbyPlace(search, pick(top), stepSize))));
  }
  return rated.sort(byRating);
}
