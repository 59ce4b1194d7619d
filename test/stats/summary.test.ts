import { expect, test } from 'vitest';
import { gaussian, seededRandom } from '../../src/stats/random.js';
import {
  marginOfError,
  mean,
  median,
  neighbourSteps,
  resolution,
  robustScale,
  withoutSpikes,
} from '../../src/stats/summary.js';

const same = (value) => value;

test('the mean of equal values is exactly that value', () => {
  expect(mean([0.1, 0.1, 0.1])).toBe(0.1);
  expect(mean([1, 2, 6])).toBe(3);
});

test('the median of an even count lies between the middle two', () => {
  expect([median([9, 1, 3]), median([10, 1, 3, 2])]).toEqual([3, 2.5]);
});

test('the margin of error matches the tables of Student’s t', () => {
  expect(marginOfError(2, 4, 0.025)).toBeCloseTo(3.182, 3);
  expect(marginOfError(4, 16, 0.005)).toBeCloseTo(2.947, 3);
});

test('the scale of steps finds the noise through drift and spikes', () => {
  const random = seededRandom(1);
  const values = Array.from({ length: 2000 }, (_, run) => run / 10 + 3 * gaussian(random) + (random() < 0.05 ? 60 : 0));
  expect(robustScale(neighbourSteps(values))).toBeCloseTo(3, 0);
});

test('the scale is not zero when most deviations are', () => {
  expect(robustScale([0, 0, 0, 2])).toBe(1);
});

test('a spike is dropped, but not a common outcome or one of too few values', () => {
  expect(withoutSpikes([10, 11, 90, 9, 10.5], same)).toEqual([10, 11, 9, 10.5]);
  expect(withoutSpikes([1, 1, 1, 1, 1, 1, 1, 0], same)).toHaveLength(8);
  expect(withoutSpikes([10, 11, 9, 10, 11, 90, 91, 92], same)).toContain(90);
  expect(withoutSpikes([10, 11, 90], same)).toHaveLength(3);
});

test.each([
  [[100, 2000], 1],
  [[0], 1],
  [[1.5, -2.25], 0.01],
  [[0.1 + 0.2], 0.1],
  [[2.5e-7], 1e-8],
])('the resolution of %j is %d', (values, tick) => {
  expect(resolution(values) / tick).toBeCloseTo(1);
});
