import { expect, test } from 'vitest';
import { drawChart } from '../../src/report/chart/svg.js';

const draw = (best, scores, target = null) => {
  const points = scores.map((score, index) => ({
    id: `p${index}`,
    round: index + 1,
    offset: 0,
    family: `f${index}`,
    score,
    outcome: 'worse',
  }));
  const steps = best.map((score, round) => ({ round, score, sd: Math.abs(score) / 100 }));
  return drawChart(
    { label: 'Score', unit: 'Round', baseline: best[0], target, best: steps, points },
    { width: 960, plotHeight: 300 },
  );
};

test.each([
  ['no rounds', [5], []],
  ['zeros', [0, 0], [0]],
  ['negative scores', [-1, -7, -7], [-7, null]],
  ['tiny scores', [3e-9, 1e-9], [1e-9]],
  ['a thousandfold gain', [1000, 1], [1]],
  ['many families', Array(13).fill(1), Array(12).fill(2)],
])('every mark is on the chart with %s', (_, best, scores) => {
  const { body, height, places } = draw(best, scores);
  expect(body.text).not.toMatch(/NaN|Infinity|undefined/);
  expect(places.filter(([, x, y]) => x > 0 && x < 960 && y > 0 && y < height)).toHaveLength(scores.length);
});

test('one very bad score, or a far target, does not flatten the rest', () => {
  const { places, body } = draw([100, 100, 90, 90], [100, 90, 1e6], -1e6);
  expect(places[1][2] - places[0][2]).toBeGreaterThan(150);
  expect(body.text).toMatch(/class="band".*target -1000000/s);
});
