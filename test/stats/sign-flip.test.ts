import fc from 'fast-check';
import { expect, test } from 'vitest';
import { signsProveGain } from '../../src/stats/sign-flip.js';

const plan = { risk: 0.008, maxPairs: 15, expectedSd: 1 };

test('over all ways the signs can fall, a gain is proved at most as often as the risk allows', () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 0, max: 5 }), fc.integer({ min: 0, max: 500 })), {
    minLength: 8,
    maxLength: 8,
  });
  const property = fc.property(sizes, fc.constantFrom(0, 0.01, 2, 1000), (magnitudes, expectedSd) => {
    let proved = 0;
    for (let signs = 0; signs < 256; signs++) {
      const gains = magnitudes.map((size, index) => ((signs >> index) & 1 ? size : -size));
      if (signsProveGain(gains, { risk: 0.05, maxPairs: 8, expectedSd })) proved++;
    }
    expect(proved / 256).toBeLessThanOrEqual(0.05);
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('nine favourable pairs prove a gain, and ties prove nothing', () => {
  expect(signsProveGain(Array(8).fill(2), plan)).toBe(false);
  expect(signsProveGain(Array(9).fill(2), plan)).toBe(true);
  expect(signsProveGain(Array(15).fill(0), plan)).toBe(false);
});

test('one huge pair neither proves a gain nor hides one', () => {
  expect(signsProveGain([1e9, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, 1], plan)).toBe(false);
  expect(signsProveGain([-1e9, ...Array(11).fill(2)], plan)).toBe(true);
});
