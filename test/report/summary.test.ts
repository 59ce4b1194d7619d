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

test('the baseline, the best score and the gain agree', () => {
  const noisy = { ...summary, baseline_score: 129.3, gain: 78.6, interval: [70, 85] };
  expect(describeSummary({ ...noisy, best_score: 59.5 }, '')).toMatch(
    /Baseline +129\.3\nBest +50\.7\nGain +78\.6 .*last scored 59\.5/s,
  );
  expect(describeSummary({ ...noisy, best_score: 50.7 }, '')).not.toContain('last scored');
  expect(describeSummary({ ...summary, interval: [19, 19], best_score: 200 }, '')).toMatch(
    /Best +200\nGain +19 .*The other 37 /s,
  );
  const finalCheck = { verdict: 'better', baseline_score: 130, final_score: 60, gain: 70, interval: [66, 74] };
  expect(describeSummary({ ...noisy, best_score: 59.5 }, '', { finalCheck })).toMatch(
    /Baseline +130\nBest +60\nGain +70 /,
  );
});

test('an unknown cost is not shown as $0', () => {
  expect(describeSummary({ ...summary, best_score: 240 }, '')).toMatch(/Cost +unknown, for 4 calls/);
});

test('a branch that the final check did not confirm is not offered for merging', () => {
  const checked = { ...summary, final_score: 237, branch: 'b', verdict: 'better', holdout: { passed: false } };
  for (const check of [checked, { ...checked, verdict: 'inconclusive', holdout: null }])
    expect(describeSummary({ ...summary, best_score: 240 }, '', { finalCheck: check })).toMatch(
      /(WORSE|NOT).*Next +pawl report/s,
    );
});
