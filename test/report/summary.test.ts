import { expect, test } from 'vitest';
import { describeSummary } from '../../src/report/repo/summary.js';

const spending = { calls: 4, cost_usd: null, unpriced_calls: 4, by_role: {} };
const summary = {
  status: 'plateau',
  iterations: 3,
  baseline_score: 256,
  gain: 19,
  interval: [7, 32],
  direction: 'lower_is_better',
  spending,
};

test('a gain that the two scores seem to contradict is explained', () => {
  expect(describeSummary({ ...summary, best_score: 272 }, '')).toContain('different times');
  expect(describeSummary({ ...summary, best_score: 240 }, '')).not.toContain('different times');
});

test('an unknown cost is not shown as $0', () => {
  expect(describeSummary({ ...summary, best_score: 240 }, '')).toMatch(/Cost +unknown, for 4 calls/);
});

test('a branch that the final check did not confirm is not offered for merging', () => {
  const checked = { ...summary, branch: 'b', verdict: 'better', holdout: { passed: false } };
  for (const check of [checked, { ...checked, verdict: 'inconclusive', holdout: null }])
    expect(describeSummary({ ...summary, best_score: 240 }, '', check)).toMatch(/(WORSE|NOT).*Next +pawl report/s);
});
