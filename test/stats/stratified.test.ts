import { expect, test } from 'vitest';
import { evidenceOfNoDrop } from '../../src/stats/no-worse.js';
import { changeInterval, passAtK, rateInterval } from '../../src/stats/pass-rates.js';
import { fallsBeyondChance, risesBeyondChance } from '../../src/stats/stratified.js';

const side = (passed, trials) => Array.from({ length: trials }, (_, index) => Number(index < passed));
const table = (before, after, trials = 3) => ({ before: side(before, trials), after: side(after, trials) });

test("one table at one look is Fisher's exact test", () => {
  // The lady tasting tea: 17/70.
  expect(risesBeyondChance([[table(1, 3, 4)]], [0.243])).toBe(true);
  expect(risesBeyondChance([[table(1, 3, 4)]], [0.242])).toBe(false);
  expect(fallsBeyondChance([[table(3, 1, 4)]], [0.243])).toBe(true);
  expect(risesBeyondChance([[table(3, 3), table(0, 0)]], [0.99])).toBe(false);
});

test('with partial credit it is the permutation test of the sum', () => {
  // Of the 20 ways to split these, three give the second side 96 or more.
  const scores = [[{ before: [8, 20, 30], after: [26, 30, 40] }]];
  expect(risesBeyondChance(scores, [0.151])).toBe(true);
  expect(risesBeyondChance(scores, [0.149])).toBe(false);
});

test.each([0.1, 0.5, 0.8])('over every outcome of two looks at rate %s, the level holds', (rate) => {
  const chance = (passed) => [1, 3, 3, 1][passed] * rate ** passed * (1 - rate) ** (3 - passed);
  let rejected = 0;
  for (let outcome = 0; outcome < 4 ** 6; outcome++) {
    const [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map((place) => (outcome >> (2 * place)) & 3);
    if (risesBeyondChance([[table(a, b), table(c, d)], [table(e, f)]], [0.02, 0.05])) {
      rejected += [a, b, c, d, e, f].reduce((product, passed) => product * chance(passed), 1);
    }
  }
  expect(rejected).toBeGreaterThan(0);
  expect(rejected).toBeLessThanOrEqual(0.05);
});

test('the bets are fair at exactly the margin', () => {
  const after = (kind) => evidenceOfNoDrop({ won: 0, tied: 0, lost: 0, [kind]: 1 }, 0.05);
  expect(0.1 * after('won') + 0.75 * after('tied') + 0.15 * after('lost')).toBeCloseTo(1, 12);
});

test("intervals match Newcombe's worked examples", () => {
  const rounded = (range) => range.map((value) => Number(value.toFixed(4)));
  expect(rounded(rateInterval([{ passed: 81, trials: 263 }]))).toEqual([0.2553, 0.3662]);
  const tables = [{ before: { passed: 48, trials: 80 }, after: { passed: 56, trials: 70 } }];
  expect(rounded(changeInterval(tables))).toEqual([0.0524, 0.3339]);
});

test('pass at k', () => {
  expect(passAtK({ passed: 1, trials: 4 }, 2)).toBeCloseTo(0.5);
  expect([0, 3].map((passed) => passAtK({ passed, trials: 3 }, 3))).toEqual([0, 1]);
});
