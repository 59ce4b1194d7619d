import { expect, test } from 'vitest';
import { shortSlug, slugify } from '../../../src/repo/state/slug.js';
import { countersOf, totalGain } from '../../../src/repo/state/totals.js';

const won = (before, after, margin = 0) => {
  const gain = before - after;
  return {
    baseline_score: before,
    also_merged: [],
    winner: { score: after, estimate: { before, after, gain, interval: [gain - margin, gain + margin] } },
  };
};
const lost = { winner: null, also_merged: [], losers: [] };

test('a merge resets the breaker; a round with none leaves the plateau count alone', () => {
  const settings = { benchmark_direction: 'lower_is_better', plateau_threshold: 0.01 };
  expect(countersOf([lost, won(1, 0.999), lost, won(0.999, 0.998), lost, lost], settings)).toEqual({
    plateau: 2,
    circuitBreaker: 2,
  });
  expect(countersOf([won(1, 0.999), won(0.21, 0.2)], settings).plateau).toBe(0);
});

test('noisy gains compound as ratios, so a machine that slowed down adds nothing', () => {
  const { gain, interval } = totalGain([won(100, 50, 3), won(200, 100, 8)], 100, 'lower_is_better');
  expect(gain).toBeCloseTo(75);
  expect(interval[1] - gain).toBeCloseTo(Math.hypot(1.5, 2));
  expect(totalGain([won(3, -1), won(-1, -4)], 3, 'lower_is_better')).toEqual({ gain: 7, interval: [7, 7] });
});

test('different texts get different slugs, in any script', () => {
  const texts = [
    'Speed up C++',
    'Speed up C#',
    'Speed up C',
    '加快解析',
    '减少内存',
    'résumé',
    'resume',
    'p > 1',
    'p < 1',
    '../..',
    `${'a '.repeat(50)}x`,
    `${'a '.repeat(50)}y`,
  ];
  const slugs = texts.map((text) => slugify(text, '-'));
  expect(new Set(slugs).size).toBe(texts.length);
  for (const slug of slugs)
    expect([slug, slug]).toEqual([expect.stringMatching(/^[a-z0-9]+(-[a-z0-9]+)*$/), slugify(slug, '-')]);
  expect(slugify('Reduce p99 latency, please.', '_')).toBe('reduce_p99_latency_please');
});

test.each([
  [
    'Make indexing and searching faster without changing any result that a visitor sees',
    'make_indexing_and_searching_faster',
  ],
  [
    'Reduce the p99 latency of the checkout service under load for customers in the EU region',
    'reduce_p99_latency_of_checkout_service',
  ],
  [
    'Please, make the tokenizer faster on large inputs and keep its public API exactly as it is',
    'make_tokenizer_faster_on_large_inputs',
  ],
  ['Parse faster, without changing any result', undefined],
  ['加快解析'.repeat(30), undefined],
])('the goal "%s" has the short name %s', (goal, name) => {
  expect(shortSlug(goal)).toBe(name);
});
