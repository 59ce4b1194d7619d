import { expect, test } from 'vitest';
import { rejectionForScores } from '../../../src/measure/verdict/rejections.js';

test('a very noisy screening is inconclusive, so that planners are not told the idea failed', () => {
  const estimate = { before: 800, after: 830, gain: -30, interval: [-30, -30], pairs: 2 };
  const categories = [10, 50, 500].map(
    (doubt) => rejectionForScores({ min_gain: 0 }, estimate, 'screen', doubt).category,
  );
  expect(categories).toEqual(['regression', 'no_gain', 'inconclusive']);
});
