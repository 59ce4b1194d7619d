// A small, seeded run of bench/verdict.ts.
import { expect, test } from 'vitest';
import { CLOCKS } from '../../../bench/verdict/machine.js';
import { average, bestSoFarRule, pawlRule, simulate } from '../../../bench/verdict/simulation.js';

const scenario = (clock, slowness) => ({
  clock: CLOCKS[clock],
  slowness,
  candidates: 3,
  loops: 60,
  rounds: 8,
  gain: 0,
});

test.each([
  ['gaussian', [1], 0.02, 0.85, 24],
  ['drifting', [1], 0.02, 0.85, 24],
  ['spikes', [1], 0.03, 0.7, 26],
  ['skewed', [1], 0.03, 0.7, 26],
  ['coarse', [1], 0.03, 0.7, 26],
  ['none', [1], 0, 1, 3],
  ['gaussian', [1, 1, 1, 2], 0.02, 0.8, 36],
])('noise %s on machines %j', async (clock, slowness, merged, kept, runs) => {
  const useless = await simulate(pawlRule, scenario(clock, slowness));
  const gaining = await simulate(pawlRule, { ...scenario(clock, slowness), gain: 2, loops: 40, rounds: 4 });
  expect(average(useless, (round) => round.uselessMerged)).toBeLessThanOrEqual(merged);
  expect(average(useless, (round) => round.runs)).toBeLessThanOrEqual(runs);
  expect(average(gaining, (round) => round.gainKept)).toBeGreaterThanOrEqual(kept);
});

test.each([0, 1])('the same noise fools keeping the best so far, with %d re-runs', async (reruns) => {
  const useless = await simulate(bestSoFarRule(reruns), scenario('gaussian', [1]));
  expect(average(useless, (round) => round.uselessMerged)).toBeGreaterThan(0.1);
});
