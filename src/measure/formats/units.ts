import type { Direction } from '../score.js';

/** A value in its unit. Every time has the unit `s`, and a plain number has the empty unit. */
export interface Figure {
  value: number;
  unit: string;
}

const PER_SECOND = new Map(
  Object.entries({
    ...{ ps: 1e12, ns: 1e9, us: 1e6, µs: 1e6, μs: 1e6, ms: 1e3, s: 1, min: 1 / 60, hr: 1 / 3600, day: 1 / 86400 },
    ...{ nsec: 1e9, usec: 1e6, msec: 1e3, sec: 1, secs: 1 },
    ...{ nanosecond: 1e9, microsecond: 1e6, millisecond: 1e3, second: 1, minute: 1 / 60, hour: 1 / 3600 },
  }),
);

const RATE = /^(?:[km]?hz|fps|qps|rps|tps|iops|[kmgt]?flops|[kmg]?bps)$/i;
/** What a program spends. Of other counts, such as `hits/op`, the unit does not say whether more is better. */
const COST = /^(?:allocs?|allocations|[kmgt]?i?b|bytes?|[kmg]?cycles|cpb|instructions)(?:\/|$)/i;

/** A decimal number and nothing else. `Number` alone would also take hex, blanks and the empty string. */
export function parseNumber(text: string): number | undefined {
  if (!/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) return undefined;
  const value = Number(text);
  return Number.isFinite(value) ? value : undefined;
}

/** Also reads digits in groups of three, as in `1,204,118.5`. Any other comma may be a decimal one, and is refused. */
export function parseGrouped(text: string): number | undefined {
  return parseNumber(/^[+-]?[1-9]\d{0,2}(?:,\d{3}){1,9}(?:\.\d*)?$/.test(text) ? text.replaceAll(',', '') : text);
}

export function isFiniteNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

function perSecond(unit: string): number | undefined {
  return PER_SECOND.get(unit) ?? (unit.length > 3 ? PER_SECOND.get(unit.toLowerCase().replace(/s$/, '')) : undefined);
}

/** Removes the rounding error of a conversion, as in 0.012300000000000002. */
function rounded(value: number): number {
  return Number(value.toPrecision(15));
}

/** A figure from a number or its text. A time, such as `ms` or `ns/op`, becomes seconds. */
export function figureOf(amount: unknown, unit: unknown): Figure | undefined {
  const value = typeof amount === 'string' ? parseGrouped(amount) : amount;
  if (!isFiniteNumber(value) || typeof unit !== 'string') return undefined;
  const divisor = perSecond(unit.split('/', 1)[0] ?? '');
  if (divisor === undefined) return { value, unit: unit.replace(/\/sec(?:ond)?$/, '/s') };
  const seconds = divisor === 1 ? value : rounded(value / divisor);
  return seconds >= 0 && Number.isFinite(seconds) ? { value: seconds, unit: 's' } : undefined;
}

/** The time of one operation, from a time or from a rate such as `ops/ms`. */
export function asTime(figure: Figure): Figure | undefined {
  if (figure.unit === 's') return figure;
  const factor = figure.unit.startsWith('ops/') ? perSecond(figure.unit.slice('ops/'.length)) : undefined;
  return factor === undefined ? undefined : figureOf(rounded(1 / (figure.value * factor)), 's');
}

/** A rate of operations, as operations a second. */
export function asRate({ value, unit }: Figure): Figure | undefined {
  const factor = unit.startsWith('ops/') ? perSecond(unit.slice('ops/'.length)) : undefined;
  return factor === undefined ? undefined : figureOf(rounded(value * factor), 'ops/s');
}

function isTime(unit: string): boolean {
  return perSecond(unit.split('/', 1)[0] ?? '') !== undefined;
}

function isRate(unit: string): boolean {
  return RATE.test(unit) || (unit.includes('/') && perSecond(unit.slice(unit.lastIndexOf('/') + 1)) !== undefined);
}

export function followsSpeed(unit: string): boolean {
  return isTime(unit) || isRate(unit);
}

/** Which way is better for a figure in this unit, if the unit says so. */
export function naturalDirection(unit: string): Direction | undefined {
  if (isTime(unit)) return 'lower_is_better';
  if (isRate(unit)) return 'higher_is_better';
  return COST.test(unit) ? 'lower_is_better' : undefined;
}
