import tQuantile from '@stdlib/stats-base-dists-t-quantile';

/** The median of |x| for a standard normal x. */
const NORMAL_MEDIAN_SIZE = 0.6745;

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Computed relative to the first value, so that the mean of equal values is exactly that value. */
export function mean(values: readonly number[]): number {
  const [first = Number.NaN] = values;
  return first + sum(values.map((value) => value - first)) / values.length;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}

export function allEqual(values: readonly number[]): boolean {
  return values.every((value) => value === values[0]);
}

/** Of a sample; 0 for fewer than two values. */
export function standardDeviation(values: readonly number[]): number {
  const centre = mean(values);
  return values.length < 2 ? 0 : Math.sqrt(sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1));
}

/** Absolute differences of successive values, scaled to the values' standard deviation. Slow drift barely shows. */
export function neighbourSteps(values: readonly number[]): number[] {
  return values.slice(1).map((value, index) => Math.abs(value - (values[index] ?? value)) / Math.SQRT2);
}

/**
 * Estimates a standard deviation from absolute deviations: their root mean square, without spikes. If most are 0, as
 * with a coarse timer, the others are the only noise, and are kept.
 */
export function robustScale(sizes: readonly number[]): number {
  if (sizes.length === 0) return 0;
  const limit = (3 * median(sizes)) / NORMAL_MEDIAN_SIZE;
  const kept = sizes.filter((size) => size <= limit);
  // Spikes raise the median too, so look again without them.
  if (kept.length < sizes.length && median(kept) > 0) return robustScale(kept);
  return Math.sqrt(mean(sizes.map((size) => size ** 2)));
}

/** The items without those whose value is a spike. Drops at most 25%: values that are more common are not spikes. */
export function withoutSpikes<T>(items: readonly T[], read: (item: T) => number, knownSd = 0): T[] {
  const centre = median(items.map(read));
  const size = (item: T): number => Math.abs(read(item) - centre);
  const sizes = items.map(size).sort((a, b) => a - b);
  const usual = sizes.slice(0, sizes.length - Math.floor(sizes.length / 4));
  const scale = robustScale(median(sizes) > 0 ? usual : sizes);
  // A few values may lie close together by chance, so a small sample needs a wider margin.
  const limit = Math.max(usual.at(-1) ?? 0, 4 * knownSd, (5 + 120 / items.length ** 2) * scale);
  return items.filter((item) => size(item) <= limit);
}

/** The margin of error of a mean of `count` values, by Student's t, with `risk` on each side. */
export function marginOfError(sd: number, count: number, risk: number, freedom = count - 1): number {
  return sd === 0 ? 0 : (tQuantile(1 - risk, Math.max(1, freedom)) * sd) / Math.sqrt(count);
}

/** The last decimal place that any of the values uses: 0.01 for 1.5 and 2.25, and 1 for whole numbers. */
export function resolution(values: readonly number[]): number {
  const places = values.map((value) => {
    const [digits = '', exponent = '0'] = value.toExponential(11).split('e');
    return digits.replace(/^.*\.|0+$/g, '').length - Number(exponent);
  });
  return 10 ** -Math.max(0, ...places);
}

/** The least-squares line of `ys` against `xs`. Both figures are NaN if either does not vary. */
export function linearFit(xs: readonly number[], ys: readonly number[]): { slope: number; correlation: number } {
  const [xMean, yMean, xSd] = [mean(xs), mean(ys), standardDeviation(xs)];
  const covariance = sum(xs.map((x, at) => (x - xMean) * ((ys[at] ?? Number.NaN) - yMean))) / (xs.length - 1);
  return { slope: covariance / xSd ** 2, correlation: covariance / (xSd * standardDeviation(ys)) };
}
