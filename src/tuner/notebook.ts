import { gainOf, type Rules, type Standing } from '../measure/verdict.js';
import type { Knob } from './knob.js';
import type { Failure, Note, TrialNote } from './memory.js';
import { type Observation, placeOf } from './model.js';
import { contains } from './range.js';
import { average, type Reading, relevel, relevelReading, tightest } from './readings.js';
import { mostTelling } from './search.js';
import { keyOf, type Point } from './space.js';

/** The conditions of one round's search. */
export interface Conditions extends Pick<Note, 'round' | 'benchmark' | 'code'> {
  knobs: readonly Knob[];
  rules: Rules;
  incumbent: Standing;
  baseline: Standing;
  noisy: boolean;
}

/** All that is known of one point under today's conditions. */
export interface Spot {
  point: Point;
  readings: Reading[];
  failure?: Failure;
  guarded?: boolean;
  /** It was an earlier round's entry, and did not become the incumbent. */
  entered?: boolean;
}

/** An era is an earlier state of the code, or an earlier noisy round. This many of their points guide the search. */
const HINTS = 120;
/** The most that one era gives. */
const ERA_SIZE = 60;

/** The journal as it bears on this round. It holds nothing else, so a resumed round sees the same. */
export class Notebook {
  /** The incumbent's values. */
  readonly home: Spot;
  /** This round's trials. */
  readonly trials: TrialNote[] = [];
  guardHasFailed = false;
  private readonly spots = new Map<string, Spot>();
  private readonly past: { spot: Spot; reading: Reading | undefined }[] = [];
  private readonly eras: Spot[][] = [];
  private hinted: { score: number; hints: Observation[] } | undefined;

  constructor(
    private readonly conditions: Conditions,
    notes: readonly Note[],
  ) {
    this.home = this.spotAt(conditions.knobs.map((knob) => knob.value));
    const earlier = new Map<string, Map<string, Spot>>();
    for (const note of notes) {
      if (note.benchmark !== conditions.benchmark || this.isMishap(note)) continue;
      if (note.code === conditions.code) this.add(note);
      if (this.isToday(note)) continue;
      const era = `${note.code} ${conditions.noisy ? note.round : ''}`;
      const spots = earlier.get(era) ?? new Map<string, Spot>();
      earlier.delete(era);
      earlier.set(era, spots);
      const point = this.pointOf(note);
      if (point) apply(this.spotAt(point, spots), note);
    }
    let room = HINTS;
    for (const spots of [...earlier.values()].reverse()) {
      if (room > 0) this.eras.unshift([...spots.values()]);
      room -= Math.min(spots.size, ERA_SIZE);
    }
  }

  add(note: Note): void {
    const point = this.pointOf(note);
    const current = note.round === this.conditions.round;
    if (!point || (note.kind === 'entry' && current) || (note.kind !== 'guard' && !this.isToday(note))) return;
    const spot = this.spotAt(point);
    if (note.kind === 'incumbent' && spot.readings.length === 0) this.past.push({ spot, reading: note.result });
    apply(spot, note);
    if (note.kind === 'guard' && note.failure) this.guardHasFailed = true;
    if (note.kind !== 'trial') return;
    const later = current ? this.trials.filter(({ index }) => index > note.index).length : 0;
    this.past.splice(this.past.length - later, 0, { spot, reading: 'score' in note.result ? note.result : undefined });
    if (current) this.trials.splice(this.trials.length - later, 0, note);
  }

  tried(key: string): boolean {
    const spot = this.spots.get(key);
    return spot !== undefined && (spot === this.home || spot.readings.length > 0 || spot.failure !== undefined);
  }

  /** The incumbent as this round's own runs found it, if there were any. */
  reference(): Reading {
    const { noisy, incumbent } = this.conditions;
    return noisy && this.home.readings.length > 0 ? average(this.home.readings) : incumbent;
  }

  lossOf({ score }: Pick<Reading, 'score'>): number {
    return gainOf(this.conditions.rules.benchmark_direction, score, 0);
  }

  private tightestAt(spot: Spot, reference: Reading): ReturnType<typeof tightest> {
    const { rules, incumbent, baseline } = this.conditions;
    if (spot.failure || spot.readings.length === 0 || Object.keys(rules.guard_metrics).length === 0) return undefined;
    return tightest(relevelReading(average(spot.readings), reference, incumbent), [incumbent, baseline], rules);
  }

  /** Why this point cannot be the entry. */
  private faultOf(spot: Spot, reference = this.reference()): Failure | undefined {
    if (spot === this.home) return undefined;
    const { metric, slack = 0 } = this.tightestAt(spot, reference) ?? {};
    return slack < 0 ? { category: 'guard_failed', message: `${metric} was missing or past its limit.` } : spot.failure;
  }

  /** This round's points, in the order of their trials. */
  recent(): Spot[] {
    return this.past.slice(this.past.length - this.trials.length).map(({ spot }) => spot);
  }

  /** What was wrong with each of this round's trials that failed. */
  faults(): Failure[] {
    return this.recent().flatMap((spot) => this.faultOf(spot) ?? []);
  }

  /** The points with a score and no known fault, other than the incumbent and the entries that lost. */
  hopefuls(): Spot[] {
    const reference = this.reference();
    const measured = [...new Set(this.past.map(({ spot }) => spot))];
    return measured.filter((spot) => spot !== this.home && !spot.entered && !this.faultOf(spot, reference));
  }

  /** What the model learns from, oldest first. */
  observations(): Observation[] {
    const reference = this.reference();
    const today = this.past.flatMap(({ spot, reading }) => {
      if (spot.failure?.category === 'infrastructure' || (spot === this.home && !reading)) return [];
      const loss = reading && !this.faultOf(spot, reference) ? this.lossOf(reading) : undefined;
      return [{ point: spot.point, loss, slack: this.tightestAt(spot, reference)?.slack, era: 0 }];
    });
    const given =
      this.home.readings.length > 0 ? [] : [{ point: this.home.point, loss: this.lossOf(reference), era: 0 }];
    if (this.hinted?.score !== reference.score) {
      const hints = this.eras.flatMap((spots, index) => this.hints(spots, index + 1, reference));
      this.hinted = { score: reference.score, hints };
    }
    return [...this.hinted.hints, ...given, ...today];
  }

  /** An earlier era's trials, moved so that the one most like the incumbent has the incumbent's score. */
  private hints(spots: readonly Spot[], era: number, reference: Reading): Observation[] {
    const { knobs, rules, incumbent, baseline } = this.conditions;
    const ranges = knobs.map((knob) => knob.range);
    const home = placeOf(ranges, this.home.point);
    let nearest: { reading: Reading; distance: number } | undefined;
    for (const { point, readings } of spots.filter((spot) => spot.readings.length > 0 && !spot.failure)) {
      const distance = placeOf(ranges, point).reduce((sum, unit, axis) => sum + Math.abs(unit - (home[axis] ?? 0)), 0);
      if (!nearest || distance < nearest.distance) nearest = { reading: average(readings), distance };
    }
    const beside = nearest?.reading ?? reference;
    const observations = spots.flatMap(({ point, readings, failure }): Observation[] => {
      if (failure) return [{ point, loss: undefined, era: 0 }];
      if (readings.length === 0) return [];
      const reading = average(readings);
      const score = relevel(reading.score, beside.score, reference.score);
      const slack = tightest(relevelReading(reading, beside, incumbent), [incumbent, baseline], rules)?.slack;
      return [{ point, loss: (slack ?? 0) < 0 ? undefined : this.lossOf({ score }), slack, era: 0 }];
    });
    return mostTelling(observations, ERA_SIZE).map((observation) => ({ ...observation, era }));
  }

  /** A noisy benchmark's level drifts, so only one round's scores are compared directly. */
  private isToday(note: Note): boolean {
    const { code, noisy, round } = this.conditions;
    return note.code === code && (!noisy || note.round === round);
  }

  /** A lost worker says nothing about the point, which a later round may try again. */
  private isMishap(note: Note): boolean {
    return note.round !== this.conditions.round && failureIn(note)?.category === 'infrastructure';
  }

  /** A knob that is newer than the note is taken to have had its present value. */
  private pointOf({ values }: Note): Point | undefined {
    const { knobs } = this.conditions;
    const point = knobs.map(({ id, value }) => values[id] ?? value);
    return knobs.every(({ range }, axis) => contains(range, point[axis])) ? point : undefined;
  }

  private spotAt(point: Point, spots = this.spots): Spot {
    const spot = spots.get(keyOf(point)) ?? { point, readings: [] };
    spots.set(keyOf(point), spot);
    return spot;
  }
}

function failureIn(note: Note): Failure | undefined {
  if (note.kind === 'guard') return note.failure ?? undefined;
  return note.kind === 'trial' && 'category' in note.result ? note.result : undefined;
}

function apply(spot: Spot, note: Note): Spot {
  spot.failure ??= failureIn(note);
  if (note.kind === 'trial' && 'score' in note.result) spot.readings.push(note.result);
  if (note.kind === 'guard') spot.guarded = true;
  if (note.kind === 'incumbent' && spot.readings.length === 0) spot.readings.push(note.result);
  if (note.kind === 'entry' || note.kind === 'incumbent') spot.entered = note.kind === 'entry';
  return spot;
}
