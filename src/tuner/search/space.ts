import type { Range, Value } from '../knobs/range.js';

/** One value for each knob. */
export type Point = readonly Value[];

export function keyOf(point: Point): string {
  return JSON.stringify(point);
}

type Interval = Extract<Range, { log: boolean }>;

/** The ends of the interval on the surrogate's scale. Each integer covers half a step to either side. */
function ends({ kind, low, high, log }: Interval): [number, number] {
  const pad = kind === 'integer' ? 0.5 : 0;
  return log ? [Math.log(low - pad), Math.log(high + pad)] : [low - pad, high + pad];
}

/** Scales a value to the range from 0 to 1. */
export function toUnit(range: Range, value: Value): number {
  if ('options' in range) return ((range.options as Value[]).indexOf(value) + 0.5) / range.options.length;
  const [from, to] = ends(range);
  return ((range.log ? Math.log(Number(value)) : Number(value)) - from) / (to - from);
}

export function fromUnit(range: Range, unit: number): Value {
  if ('options' in range) {
    return range.options[clamp(Math.floor(unit * range.options.length), 0, range.options.length - 1)] ?? 0;
  }
  const [from, to] = ends(range);
  const scaled = from + unit * (to - from);
  const value = range.log ? Math.exp(scaled) : scaled;
  const rounded = range.kind === 'integer' ? Math.round(value) : readable(value, (to - from) * (range.log ? value : 1));
  // Adding 0 turns -0 into 0.
  return clamp(rounded, range.low, range.high) + 0;
}

/** Rounds to the digits that distinguish ten thousand steps of `span`, because people will read this constant. */
function readable(value: number, span: number): number {
  const step = 10 ** Math.floor(Math.log10(span) - 4);
  return Number((Math.round(value / step) * step).toPrecision(15));
}

/** The nearest place to `unit` that a value can have. */
export function snap(range: Range, unit: number): number {
  return range.kind === 'float' ? clamp(unit, 0, 1) : toUnit(range, fromUnit(range, unit));
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** Every point, in order. A float range contributes only its two ends. */
export function* everyPoint([range, ...others]: readonly Range[]): Generator<Point> {
  if (!range) yield [];
  else for (const value of valuesOf(range)) for (const rest of everyPoint(others)) yield [value, ...rest];
}

function* valuesOf(range: Range): Generator<Value> {
  if ('options' in range) yield* range.options;
  else if (range.kind === 'float') yield* [range.low, range.high];
  else for (let value = range.low; value <= range.high; value += 1) yield value;
}
