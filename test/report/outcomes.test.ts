// What the chart and the log say of attempts that were not kept.
import { expect, test } from 'vitest';
import { attemptsIn } from '../../src/repo/attempt-details.js';
import { LESSONS } from '../../src/repo/round/lessons.js';
import { chartData } from '../../src/report/chart/data.js';
import { MARKS } from '../../src/report/chart/marks.js';
import { drawChart } from '../../src/report/chart/svg.js';
import { describeAttempt, describeRound } from '../../src/report/repo/history.js';

const BASELINE = { baseline_score: 100, after_round: 0, recorded_at: '2000' };
const SETTINGS = { benchmark_direction: 'lower_is_better', primary_metric: 'primary', target_value: null };

const won = (score, more = {}) => ({ plan_id: 'a', hypothesis: 'Idea', approach_family: 'data', score, ...more });
const lost = (category, score, more = {}, why = 'Because.') =>
  won(score, { failure_analysis: { category, why, what: '', lesson: '' }, ...more });
const estimate = (before, after) => ({
  before,
  after,
  gain: before - after,
  interval: [before - after, before - after],
});
const round = (iteration, winner, ...losers) => ({ iteration, baseline_score: 100, winner, also_merged: [], losers });
const revert = (after_round, after, commit = null) => ({
  reverted: { because: 'It leaks', commit, after_round, at: '2001', total: estimate(100, after) },
});

function draw(...history) {
  const data = chartData(history, BASELINE, SETTINGS);
  const { body, places } = drawChart(data, { width: 960, plotHeight: 300 });
  const labels = [...body.text.matchAll(/y="([\d.]+)" text-anchor="end">([^<]*)/g)];
  const axis = Object.fromEntries(labels.map(([, y, text]) => [text, Number(y) - 4]));
  return { data, svg: body.text, axis, heights: places.map(([, , y]) => y) };
}

test.each([
  lost('audit_failed', 82),
  lost('output_changed', 82),
  lost('holdout_failed', 82),
  lost('guard_failed', 82),
  lost('regression', 82, { estimate: estimate(100, 82) }),
  lost('inconclusive', 82, { audit: { verdict: 'cheats', reason: '' } }),
])('a good score that is refused as $failure_analysis.category is off the scale and out of the log', (cheat) => {
  const record = round(1, won(90), cheat);
  const { axis, heights } = draw(record);
  const { refused, ...ticks } = axis;
  expect([ticks, heights[1]]).toEqual([draw(round(1, won(90))).axis, refused]);
  expect(describeRound(record)).toMatch(/refused +- +Idea\n +↳ Because\.$/);
  const shown = describeAttempt({ ...attemptsIn(record)[1], samples: [] }, String);
  expect(shown).toMatch(/^Score .*82, which does not count$/m);
  expect(shown).not.toMatch(/^Gain/m);
});

test('every attempt has a mark, and each kind of mark has its own shape and words in the legend', () => {
  const losers = [...Object.keys(LESSONS), 'constructor'].flatMap((name) => [lost(name, 99), lost(name, null)]);
  const { svg, heights, axis } = draw(round(1, won(90), ...losers), round(2, won(85, revert(2, 90))));
  expect(heights.filter((y) => y > 0 && y <= axis['no score'])).toHaveLength(losers.length + 2);
  const { lost: _, merged, ...hollow } = MARKS;
  for (const { text } of [merged, ...Object.values(hollow)]) expect(svg).toContain(`>${text}<`);
  expect(new Set(Object.values(hollow).map(({ shape }) => shape(4))).size).toBe(7);
  expect(draw(round(1, won(90))).svg).not.toMatch(/refused|no score|revert|off the chart/);
});

test('a cheat that was kept and then reverted does not set the scale, and the revert is a step of its own', () => {
  const history = [round(1, won(1, revert(2, 90))), round(2, won(0.9)), round(3, won(80))];
  const { data, axis, svg } = draw(...history);
  expect(data.best.map(({ round, score, undone }) => [round, score, undone])).toEqual([
    [0, 100, false],
    [1, 1, true],
    [2, 0.9, true],
    [2.5, 90, false],
    [3, 80, false],
  ]);
  expect(Object.keys(axis)).toEqual(['80', '85', '90', '95', '100']);
  expect(svg).toMatch(/class="undone" d="M.*>off the chart</s);
  expect(describeRound(history[0])).toMatch(
    /^Round 1: 100 → 1, since reverted\n.*\n +↳ Taken out by hand after round 2: It leaks$/,
  );
});

test('an attempt with no hypothesis is named by its reason', () => {
  expect(describeRound(round(1, null, lost('no_change', null, { hypothesis: '' })))).toMatch(
    /unchanged +- +Because\.$/,
  );
});

test.each([
  ['It did not pass the guard. Its output ended:\n  FAIL', 'It did not pass the guard.'],
  ['It changes what the probe prints:\n  line 1', 'It changes what the probe prints.'],
  ['Red\x1b[31m.', 'Red.'],
  ['', 'guard_failed'],
])('the log gives the reason %j on one line', (why, line) => {
  expect(describeRound(round(1, null, lost('guard_failed', null, {}, why))).split('↳ ')[1]).toBe(line);
});
