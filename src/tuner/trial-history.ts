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
  /** A hash of what was measured. Under another benchmark, a trial means nothing. */
  benchmark: z.string(),
  /** A hash of the tree without its knobs' values, and of the guards. Under other code, a trial is only a hint. */
  code: z.string(),
  /** By knob id. */
  values: z.record(z.string(), z.union([z.number(), z.string()])),
};

const failure = z.object({ category: z.string(), message: z.string() });

const measurement = z.object({ score: z.number(), sub_scores: z.record(z.string(), z.number()) });

const trial = z.object({
  kind: z.literal('trial'),
  ...common,
  /** Its place in the round. Workers finish in any order. */
  index: z.number(),
  result: z.union([measurement, failure]),
  /** The model that chose it, so that a resumed search goes on exactly as it would have. */
  fit: z.object({ loss: z.array(z.number()).readonly(), failure: z.array(z.number()).readonly() }).optional(),
});

const schema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('incumbent'), ...common, result: measurement }),
  trial,
  z.object({ kind: z.literal('guard'), ...common, failure: failure.nullable() }),
  z.object({ kind: z.literal('entry'), ...common }),
]);

/** One line of the tuner's journal. */
export type TunerRecord = z.infer<typeof schema>;
export type TrialRecord = z.infer<typeof trial>;
export type TrialFailure = z.infer<typeof failure>;

export function readTunerRecords(file: string, onTorn: (warning: string) => void): TunerRecord[] {
  return readJsonl(file, { schema, version: 1, onTorn });
}

export function appendTunerRecord(file: string, record: TunerRecord): void {
  appendJsonl(file, { format_version: 1, ...record });
}

/** The conditions of one round's search. */
export interface Conditions extends Pick<TunerRecord, 'round' | 'benchmark' | 'code'> {
  knobs: readonly Knob[];
  rules: VerdictRules;
  incumbent: ScoredCommit;
  baseline: ScoredCommit;
  noisy: boolean;
}

/** All that is known of one point under today's conditions. */
export interface TriedPoint {
  point: Point;
  measurements: Measurement[];
  failure?: TrialFailure;
  guarded?: boolean;
  /** It was an earlier round's entry, and did not become the incumbent. */
  entered?: boolean;
}

/** An era is an earlier state of the code, or an earlier noisy round. This many of their points guide the search. */
const HINTS = 120;
/** The most that one era gives. */
const POINTS_PER_CODE_VERSION = 60;

/** The journal as it bears on this round. It holds nothing else, so a resumed round sees the same. */
export class TrialHistory {
  /** The incumbent's values. */
  readonly incumbentPoint: TriedPoint;
  /** This round's trials. */
  readonly trials: TrialRecord[] = [];
  guardHasFailed = false;
  private readonly triedPoints = new Map<string, TriedPoint>();
  private readonly past: { triedPoint: TriedPoint; measurement: Measurement | undefined }[] = [];
  private readonly codeVersions: TriedPoint[][] = [];
  private hinted: { score: number; hints: Observation[] } | undefined;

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
      if (point) apply(this.triedPointAt(point, triedPoints), record);
    }
    let room = HINTS;
    for (const triedPoints of [...earlier.values()].reverse()) {
      if (room > 0) this.codeVersions.unshift([...triedPoints.values()]);
      room -= Math.min(triedPoints.size, POINTS_PER_CODE_VERSION);
    }
  }

  add(record: TunerRecord): void {
    const point = this.pointOf(record);
    const current = record.round === this.conditions.round;
    if (!point || (record.kind === 'entry' && current) || (record.kind !== 'guard' && !this.isCurrent(record))) return;
    const triedPoint = this.triedPointAt(point);
    if (record.kind === 'incumbent' && triedPoint.measurements.length === 0)
      this.past.push({ triedPoint, measurement: record.result });
    apply(triedPoint, record);
    if (record.kind === 'guard' && record.failure) this.guardHasFailed = true;
    if (record.kind !== 'trial') return;
    const later = current ? this.trials.filter(({ index }) => index > record.index).length : 0;
    this.past.splice(this.past.length - later, 0, {
      triedPoint,
      measurement: 'score' in record.result ? record.result : undefined,
    });
    if (current) this.trials.splice(this.trials.length - later, 0, record);
  }

  tried(key: string): boolean {
    const triedPoint = this.triedPoints.get(key);
    return (
      triedPoint !== undefined &&
      (triedPoint === this.incumbentPoint || triedPoint.measurements.length > 0 || triedPoint.failure !== undefined)
    );
  }

  /** The incumbent as this round's own runs found it, if there were any. */
  reference(): Measurement {
    const { noisy, incumbent } = this.conditions;
    return noisy && this.incumbentPoint.measurements.length > 0 ? average(this.incumbentPoint.measurements) : incumbent;
  }

  lossOf({ score }: Pick<Measurement, 'score'>): number {
    return gainOf(this.conditions.rules.benchmark_direction, score, 0);
  }

  private tightestAt(triedPoint: TriedPoint, reference: Measurement): ReturnType<typeof tightestGuardedMetric> {
    const { rules, incumbent, baseline } = this.conditions;
    if (triedPoint.failure || triedPoint.measurements.length === 0 || Object.keys(rules.guard_metrics).length === 0)
      return undefined;
    return tightestGuardedMetric(
      rescaleMeasurement(average(triedPoint.measurements), reference, incumbent),
      [incumbent, baseline],
      rules,
    );
  }

  /** Why this point cannot be the entry. */
  private faultOf(triedPoint: TriedPoint, reference = this.reference()): TrialFailure | undefined {
    if (triedPoint === this.incumbentPoint) return undefined;
    const { metric, slack = 0 } = this.tightestAt(triedPoint, reference) ?? {};
    return slack < 0
      ? { category: 'guard_failed', message: `${metric} was missing or past its limit.` }
      : triedPoint.failure;
  }

  /** This round's points, in the order of their trials. */
  recent(): TriedPoint[] {
    return this.past.slice(this.past.length - this.trials.length).map(({ triedPoint }) => triedPoint);
  }

  /** What was wrong with each of this round's trials that failed. */
  faults(): TrialFailure[] {
    return this.recent().flatMap((triedPoint) => this.faultOf(triedPoint) ?? []);
  }

  /** The points with a score and no known fault, other than the incumbent and the entries that lost. */
  eligiblePoints(): TriedPoint[] {
    const reference = this.reference();
    const measured = [...new Set(this.past.map(({ triedPoint }) => triedPoint))];
    return measured.filter(
      (triedPoint) => triedPoint !== this.incumbentPoint && !triedPoint.entered && !this.faultOf(triedPoint, reference),
    );
  }

  /** What the model learns from, oldest first. */
  observations(): Observation[] {
    const reference = this.reference();
    const current = this.past.flatMap(({ triedPoint, measurement }) => {
      if (triedPoint.failure?.category === 'infrastructure' || (triedPoint === this.incumbentPoint && !measurement))
        return [];
      const loss = measurement && !this.faultOf(triedPoint, reference) ? this.lossOf(measurement) : undefined;
      return [{ point: triedPoint.point, loss, slack: this.tightestAt(triedPoint, reference)?.slack, codeVersion: 0 }];
    });
    const given =
      this.incumbentPoint.measurements.length > 0
        ? []
        : [{ point: this.incumbentPoint.point, loss: this.lossOf(reference), codeVersion: 0 }];
    if (this.hinted?.score !== reference.score) {
      const hints = this.codeVersions.flatMap((triedPoints, index) => this.hints(triedPoints, index + 1, reference));
      this.hinted = { score: reference.score, hints };
    }
    return [...this.hinted.hints, ...given, ...current];
  }

  /** An earlier era's trials, moved so that the one most like the incumbent has the incumbent's score. */
  private hints(triedPoints: readonly TriedPoint[], codeVersion: number, reference: Measurement): Observation[] {
    const { knobs, rules, incumbent, baseline } = this.conditions;
    const ranges = knobs.map((knob) => knob.range);
    const incumbentPoint = placeOf(ranges, this.incumbentPoint.point);
    let nearest: { measurement: Measurement; distance: number } | undefined;
    for (const { point, measurements } of triedPoints.filter(
      (triedPoint) => triedPoint.measurements.length > 0 && !triedPoint.failure,
    )) {
      const distance = placeOf(ranges, point).reduce(
        (sum, unit, axis) => sum + Math.abs(unit - (incumbentPoint[axis] ?? 0)),
        0,
      );
      if (!nearest || distance < nearest.distance) nearest = { measurement: average(measurements), distance };
    }
    const beside = nearest?.measurement ?? reference;
    const observations = triedPoints.flatMap(({ point, measurements, failure }): Observation[] => {
      if (failure) return [{ point, loss: undefined, codeVersion: 0 }];
      if (measurements.length === 0) return [];
      const measurement = average(measurements);
      const score = rescale(measurement.score, beside.score, reference.score);
      const slack = tightestGuardedMetric(
        rescaleMeasurement(measurement, beside, incumbent),
        [incumbent, baseline],
        rules,
      )?.slack;
      return [{ point, loss: (slack ?? 0) < 0 ? undefined : this.lossOf({ score }), slack, codeVersion: 0 }];
    });
    return mostInformative(observations, POINTS_PER_CODE_VERSION).map((observation) => ({
      ...observation,
      codeVersion,
    }));
  }

  /** A noisy benchmark's level drifts, so only one round's scores are compared directly. */
  private isCurrent(record: TunerRecord): boolean {
    const { code, noisy, round } = this.conditions;
    return record.code === code && (!noisy || record.round === round);
  }

  /** A lost worker says nothing about the point, which a later round may try again. */
  private isInfrastructureFailure(record: TunerRecord): boolean {
    return record.round !== this.conditions.round && failureIn(record)?.category === 'infrastructure';
  }

  /** A knob that is newer than the note is taken to have had its present value. */
  private pointOf({ values }: TunerRecord): Point | undefined {
    const { knobs } = this.conditions;
    const point = knobs.map(({ id, value }) => values[id] ?? value);
    return knobs.every(({ range }, axis) => contains(range, point[axis])) ? point : undefined;
  }

  private triedPointAt(point: Point, triedPoints = this.triedPoints): TriedPoint {
    const triedPoint = triedPoints.get(keyOf(point)) ?? { point, measurements: [] };
    triedPoints.set(keyOf(point), triedPoint);
    return triedPoint;
  }
}

function failureIn(record: TunerRecord): TrialFailure | undefined {
  if (record.kind === 'guard') return record.failure ?? undefined;
  return record.kind === 'trial' && 'category' in record.result ? record.result : undefined;
}

function apply(triedPoint: TriedPoint, record: TunerRecord): TriedPoint {
  triedPoint.failure ??= failureIn(record);
  if (record.kind === 'trial' && 'score' in record.result) triedPoint.measurements.push(record.result);
  if (record.kind === 'guard') triedPoint.guarded = true;
  if (record.kind === 'incumbent' && triedPoint.measurements.length === 0) triedPoint.measurements.push(record.result);
  if (record.kind === 'entry' || record.kind === 'incumbent') triedPoint.entered = record.kind === 'entry';
  return triedPoint;
}
