import * as z from 'zod';
import { gainOf } from '../measure/score.js';
import { type Measurement, rescale, rescaleMeasurement } from '../measure/verdict/rescale.js';
import type { ScoredCommit, VerdictRules } from '../measure/verdict/types.js';
import { appendJsonl, readJsonl } from '../system/jsonl.js';
import type { Knob } from './knobs/knob.js';
import { contains } from './knobs/range.js';
import { average, tightestGuardedMetric } from './measurements.js';
import { mostInformative } from './search/search.js';
import { keyOf, type Point } from './search/space.js';
import { type Observation, placeOf } from './search/surrogate.js';

const common = {
  round: z.number(),
  /** A hash of the benchmark's settings. Trials of another benchmark are ignored. */
  benchmark: z.string(),
  /** The code version: a hash of the tree without its knobs' values, and of the guards. */
  code: z.string(),
  /** By knob id. */
  values: z.record(z.string(), z.union([z.number(), z.string()])),
};

const failure = z.object({ category: z.string(), message: z.string() });

const measurement = z.object({ score: z.number(), sub_scores: z.record(z.string(), z.number()) });

const trial = z.object({
  kind: z.literal('trial'),
  ...common,
  /** The trial's position in the round. It is stored because workers finish in any order. */
  index: z.number(),
  result: z.union([measurement, failure]),
  /** The surrogate's fit that chose this trial, so that a resumed search continues in exactly the same way. */
  fit: z.object({ loss: z.array(z.number()).readonly(), failure: z.array(z.number()).readonly() }).optional(),
});

const schema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('incumbent'), ...common, result: measurement }),
  trial,
  z.object({ kind: z.literal('guard'), ...common, failure: failure.nullable() }),
  z.object({ kind: z.literal('entry'), ...common }),
]);

/** One line of the tuner's history file. An `entry` record holds the point that was a round's candidate. */
export type TunerRecord = z.infer<typeof schema>;
export type TrialRecord = z.infer<typeof trial>;
export type TrialFailure = z.infer<typeof failure>;

/** The conditions of one round's search. */
export interface Conditions extends Pick<TunerRecord, 'round' | 'benchmark' | 'code'> {
  knobs: readonly Knob[];
  rules: VerdictRules;
  incumbent: ScoredCommit;
  baseline: ScoredCommit;
  noisy: boolean;
}

/** All that is known about one point, under one set of conditions. */
export interface TriedPoint {
  point: Point;
  measurements: Measurement[];
  failure?: TrialFailure;
  guarded?: boolean;
  /** Whether it was an earlier round's candidate, and did not become the incumbent. */
  entered?: boolean;
}

/** How many points of earlier code versions guide the search. An earlier noisy round counts as such a version. */
const MAX_HINTS = 120;
/** The most hints from one code version. */
const POINTS_PER_CODE_VERSION = 60;

export function readTunerRecords(file: string, onTorn: (warning: string) => void): TunerRecord[] {
  return readJsonl(file, { schema, version: 1, onTorn });
}

export function appendTunerRecord(file: string, record: TunerRecord): void {
  appendJsonl(file, { format_version: 1, ...record });
}

/** What the history file says about this round. There is no other state, so a resumed round sees the same. */
export class TrialHistory {
  readonly incumbentPoint: TriedPoint;
  /** This round's trials. */
  readonly trials: TrialRecord[] = [];
  guardHasFailed = false;
  private readonly triedPoints = new Map<string, TriedPoint>();
  private readonly past: { tried: TriedPoint; measurement: Measurement | undefined }[] = [];
  private readonly codeVersions: TriedPoint[][] = [];
  private hintCache: { score: number; hints: Observation[] } | undefined;

  constructor(
    private readonly conditions: Conditions,
    records: readonly TunerRecord[],
  ) {
    this.incumbentPoint = this.triedPointAt(conditions.knobs.map((knob) => knob.value));
    const earlier = new Map<string, Map<string, TriedPoint>>();
    for (const record of records) {
      if (record.benchmark !== conditions.benchmark || this.isInfrastructureFailure(record)) continue;
      if (record.code === conditions.code) this.add(record);
      if (this.isCurrent(record)) continue;
      const codeVersion = `${record.code} ${conditions.noisy ? record.round : ''}`;
      const triedPoints = earlier.get(codeVersion) ?? new Map<string, TriedPoint>();
      earlier.delete(codeVersion);
      earlier.set(codeVersion, triedPoints);
      const point = this.pointOf(record);
      if (point) applyRecord(this.triedPointAt(point, triedPoints), record);
    }
    let room = MAX_HINTS;
    for (const triedPoints of [...earlier.values()].reverse()) {
      if (room > 0) this.codeVersions.unshift([...triedPoints.values()]);
      room -= Math.min(triedPoints.size, POINTS_PER_CODE_VERSION);
    }
  }

  add(record: TunerRecord): void {
    const point = this.pointOf(record);
    const current = record.round === this.conditions.round;
    if (!point || (record.kind === 'entry' && current) || (record.kind !== 'guard' && !this.isCurrent(record))) return;
    const tried = this.triedPointAt(point);
    if (record.kind === 'incumbent' && tried.measurements.length === 0)
      this.past.push({ tried, measurement: record.result });
    applyRecord(tried, record);
    if (record.kind === 'guard' && record.failure) this.guardHasFailed = true;
    if (record.kind !== 'trial') return;
    const later = current ? this.trials.filter(({ index }) => index > record.index).length : 0;
    const measurement = 'score' in record.result ? record.result : undefined;
    this.past.splice(this.past.length - later, 0, { tried, measurement });
    if (current) this.trials.splice(this.trials.length - later, 0, record);
  }

  tried(key: string): boolean {
    const tried = this.triedPoints.get(key);
    if (!tried) return false;
    return tried === this.incumbentPoint || tried.measurements.length > 0 || tried.failure !== undefined;
  }

  /** The incumbent's measurement: under noise the mean of this round's runs of it, if any, or else its record. */
  reference(): Measurement {
    const { noisy, incumbent } = this.conditions;
    return noisy && this.incumbentPoint.measurements.length > 0 ? average(this.incumbentPoint.measurements) : incumbent;
  }

  lossOf({ score }: Pick<Measurement, 'score'>): number {
    return gainOf(this.conditions.rules.benchmark_direction, score, 0);
  }

  private tightestAt(tried: TriedPoint, reference: Measurement): ReturnType<typeof tightestGuardedMetric> {
    const { rules, incumbent, baseline } = this.conditions;
    if (tried.failure || tried.measurements.length === 0 || Object.keys(rules.guard_metrics).length === 0)
      return undefined;
    const rescaled = rescaleMeasurement(average(tried.measurements), reference, incumbent);
    return tightestGuardedMetric(rescaled, [incumbent, baseline], rules);
  }

  /** Why this point cannot be the candidate. */
  private faultOf(tried: TriedPoint, reference = this.reference()): TrialFailure | undefined {
    if (tried === this.incumbentPoint) return undefined;
    const { metric, slack = 0 } = this.tightestAt(tried, reference) ?? {};
    return slack < 0
      ? { category: 'guard_failed', message: `${metric} was missing or past its limit.` }
      : tried.failure;
  }

  /** This round's points, in the order of their trials. */
  recent(): TriedPoint[] {
    return this.past.slice(this.past.length - this.trials.length).map(({ tried }) => tried);
  }

  /** What was wrong with each of this round's trials that failed. */
  faults(): TrialFailure[] {
    return this.recent().flatMap((tried) => this.faultOf(tried) ?? []);
  }

  /** The points with a score and no known fault, except the incumbent and rejected candidates. */
  eligiblePoints(): TriedPoint[] {
    const reference = this.reference();
    const measured = [...new Set(this.past.map(({ tried }) => tried))];
    return measured.filter(
      (tried) => tried !== this.incumbentPoint && !tried.entered && !this.faultOf(tried, reference),
    );
  }

  /** What the surrogate learns from, oldest first. */
  observations(): Observation[] {
    const reference = this.reference();
    const current = this.past.flatMap(({ tried, measurement }) => {
      if (tried.failure?.category === 'infrastructure' || (tried === this.incumbentPoint && !measurement)) return [];
      const loss = measurement && !this.faultOf(tried, reference) ? this.lossOf(measurement) : undefined;
      return [{ point: tried.point, loss, slack: this.tightestAt(tried, reference)?.slack, codeVersion: 0 }];
    });
    const given =
      this.incumbentPoint.measurements.length > 0
        ? []
        : [{ point: this.incumbentPoint.point, loss: this.lossOf(reference), codeVersion: 0 }];
    if (this.hintCache?.score !== reference.score) {
      const hints = this.codeVersions.flatMap((triedPoints, index) => this.hints(triedPoints, index + 1, reference));
      this.hintCache = { score: reference.score, hints };
    }
    return [...this.hintCache.hints, ...given, ...current];
  }

  /** An earlier code version's trials, rescaled so that the one nearest the incumbent has the incumbent's score. */
  private hints(triedPoints: readonly TriedPoint[], codeVersion: number, reference: Measurement): Observation[] {
    const ranges = this.conditions.knobs.map((knob) => knob.range);
    const origin = placeOf(ranges, this.incumbentPoint.point);
    let nearest: { measurement: Measurement; distance: number } | undefined;
    for (const { point, measurements, failure } of triedPoints) {
      if (failure || measurements.length === 0) continue;
      const place = placeOf(ranges, point);
      const distance = place.reduce((sum, unit, axis) => sum + Math.abs(unit - (origin[axis] ?? 0)), 0);
      if (!nearest || distance < nearest.distance) nearest = { measurement: average(measurements), distance };
    }
    const beside = nearest?.measurement ?? reference;
    const observations = triedPoints.flatMap((tried): Observation[] => {
      const { point, measurements, failure } = tried;
      if (failure) return [{ point, loss: undefined, codeVersion: 0 }];
      if (measurements.length === 0) return [];
      const score = rescale(average(measurements).score, beside.score, reference.score);
      const slack = this.tightestAt(tried, beside)?.slack;
      return [{ point, loss: (slack ?? 0) < 0 ? undefined : this.lossOf({ score }), slack, codeVersion: 0 }];
    });
    return mostInformative(observations, POINTS_PER_CODE_VERSION).map((hint) => ({ ...hint, codeVersion }));
  }

  /** A noisy benchmark's scores drift, so only scores of the same round are compared directly. */
  private isCurrent(record: TunerRecord): boolean {
    const { code, noisy, round } = this.conditions;
    return record.code === code && (!noisy || record.round === round);
  }

  /** A lost worker says nothing about the point, which a later round may try again. */
  private isInfrastructureFailure(record: TunerRecord): boolean {
    return record.round !== this.conditions.round && failureIn(record)?.category === 'infrastructure';
  }

  /** A knob that is newer than the record is assumed to have had its present value. */
  private pointOf({ values }: TunerRecord): Point | undefined {
    const { knobs } = this.conditions;
    const point = knobs.map(({ id, value }) => values[id] ?? value);
    return knobs.every(({ range }, axis) => contains(range, point[axis])) ? point : undefined;
  }

  private triedPointAt(point: Point, triedPoints = this.triedPoints): TriedPoint {
    const tried = triedPoints.get(keyOf(point)) ?? { point, measurements: [] };
    triedPoints.set(keyOf(point), tried);
    return tried;
  }
}

function failureIn(record: TunerRecord): TrialFailure | undefined {
  if (record.kind === 'guard') return record.failure ?? undefined;
  return record.kind === 'trial' && 'category' in record.result ? record.result : undefined;
}

function applyRecord(tried: TriedPoint, record: TunerRecord): void {
  tried.failure ??= failureIn(record);
  if (record.kind === 'trial' && 'score' in record.result) tried.measurements.push(record.result);
  if (record.kind === 'guard') tried.guarded = true;
  if (record.kind === 'incumbent' && tried.measurements.length === 0) tried.measurements.push(record.result);
  if (record.kind === 'entry' || record.kind === 'incumbent') tried.entered = record.kind === 'entry';
}
