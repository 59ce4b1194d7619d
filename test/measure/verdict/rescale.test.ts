import { expect, test } from 'vitest';
import { rescale } from '../../../src/measure/verdict/rescale.js';

test.each([
  ['a machine that is twice as slow', 180, 200, 100, 90],
  ['a machine that is twenty times as fast', 4, 5, 100, 80],
  ['a machine that is twenty times as slow', 80, 100, 5, 4],
  ['a count that falls to zero', 0, 5, 10, 0],
  ['negative scores', -9, -10, -20, -18],
  ['scores on both sides of zero', 1, -1, -2, 0],
  ['a reference that happened to measure near zero', 1, 0.001, 0.5, 1.499],
])('rescales for %s', (_, value, beside, recorded, expected) => {
  expect(rescale(value, beside, recorded)).toBeCloseTo(expected, 9);
});
