import { type CleanOutput, invalidScore, isFiniteNumber, notThisFormat, parseNumber, type Reader } from './reader.js';

/** One result that a benchmarking tool reported. */
export interface Timing {
  name: string;
  /** Other names by which `primary_metric` may pick it. */
  aliases?: string[];
  /** Undefined if the figure cannot be read. Then there is no score: a mean of the rest could look like a gain. */
  seconds: number | undefined;
  /** Further figures by their unit, such as `allocs/op`. */
  extras?: [unit: string, value: number][];
}

/** The default of `primary_metric`, which picks no case. */
const UNSET = 'primary';

const PER_SECOND = new Map(Object.entries({ ps: 1e12, ns: 1e9, us: 1e6, µs: 1e6, μs: 1e6, ms: 1e3, s: 1 }));

/** A time in seconds, from a number or from text that may have thousands separators. */
export function toSeconds(amount: unknown, unit: unknown): number | undefined {
  const value = typeof amount === 'string' ? parseNumber(amount.replaceAll(',', '')) : amount;
  const perSecond = typeof unit === 'string' ? PER_SECOND.get(unit) : undefined;
  if (!isFiniteNumber(value) || value < 0 || perSecond === undefined) return undefined;
  // Removes the rounding error of the division, as in 0.012300000000000002.
  return perSecond === 1 ? value : Number((value / perSecond).toPrecision(15));
}

/** The JSON objects in the output whose text has this key. */
export function objectsWith(output: CleanOutput, key: string): Record<string, unknown>[] {
  const quoted = `"${key}"`;
  if (!output.text.includes(quoted)) return [];
  const { spans, parse } = output.json();
  return spans.filter(({ start, end }) => output.text.slice(start, end).includes(quoted)).map(parse);
}

/** A reader for a tool that times several cases. `example` is a command that prints them. */
export function timingReader(tool: string, example: string, find: (output: CleanOutput) => Timing[]): Reader {
  return (output, { metric }) => {
    const timings = find(output);
    if (timings.length === 0)
      return notThisFormat(`The output has no result from ${tool}. Run it as in \`${example}\`.`);
    const exact = timings.filter(({ name }) => name === metric);
    const picked = exact.length > 0 ? exact : timings.filter(({ aliases }) => aliases?.includes(metric));
    const remedy = "Set primary_metric (--metric) to one case's full name";
    if (metric !== UNSET && new Set(picked.map(({ name }) => name)).size !== 1) {
      const found = picked.length === 0 ? 'no case' : 'several cases';
      return invalidScore(
        `${tool} reported ${found} named "${metric}". ${remedy}, or to "${UNSET}" for the mean of all.`,
      );
    }
    const counted = picked.length > 0 ? picked : timings;
    if (counted.some(({ seconds }) => seconds === undefined)) {
      return invalidScore(`${tool} reported a case without a time that can be read. Check that every case ran.`);
    }
    const times = [...medians(counted.flatMap(timeOf)).values()];
    if (times.length > 1 && times.includes(0)) {
      return invalidScore(`${tool} reported a time of 0, which would hide every other case in the mean. ${remedy}.`);
    }
    const subScores = medians([...timings.flatMap(timeOf), ...timings.flatMap(extrasOf)]);
    return { score: geometricMean(times), subScores };
  };
}

type Figure = [name: string, value: number];

function timeOf({ name, seconds }: Timing): Figure[] {
  return seconds === undefined ? [] : [[name, seconds]];
}

function extrasOf({ name, extras = [] }: Timing): Figure[] {
  return extras.map(([unit, value]) => [`${name} ${unit}`, value]);
}

/** A case that is reported several times, as with `go test -count`, counts once. */
function medians(figures: Figure[]): Map<string, number> {
  const repeats = new Map<string, number[]>();
  for (const [name, value] of figures) {
    if (!repeats.get(name)?.push(value)) repeats.set(name, [value]);
  }
  return new Map([...repeats].map(([name, values]) => [name, medianOfSorted(values.sort((a, b) => a - b))]));
}

function medianOfSorted(sorted: number[]): number {
  return (sorted[(sorted.length - 1) >> 1] ?? 0) / 2 + (sorted[sorted.length >> 1] ?? 0) / 2;
}

function geometricMean(values: number[]): number {
  const [only] = values;
  if (only !== undefined && values.length === 1) return only;
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}
