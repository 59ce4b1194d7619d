import { expect, test } from 'vitest';
import { SCENARIOS, simulate } from '../../../bench/skill-evaluate/simulate.js';
import { PROPOSERS, repeatRate } from '../../../bench/skill-evaluate/steering.js';
import { mostTrials, runSequentialTest } from '../../../src/skill/verdict/sequential-test.js';

/** Each word is a task that never varies: its outcome before and after, and `h` if it is held out. */
async function decide(words, options = {}) {
  const tasks = words.split(' ').map((word, index) => ({ id: `t${index + 1}`, holdout: word[2] === 'h', word }));
  const trials = tasks.map(() => 0);
  const draw = async (some, count) =>
    some.map((task) => {
      trials[tasks.indexOf(task)] = count(task);
      const side = (digit) => Array(count(task)).fill({ passed: digit === '1', score: Number(digit) });
      return { before: side(task.word[0]), after: side(task.word[1]) };
    });
  return { ...(await runSequentialTest({ tasks, repeats: 3, tried: 20, shorter: false, draw, ...options })), trials };
}

test('four tasks from 0 of 3 to 3 of 3 are a gain at once', async () => {
  expect(await decide('01 01 01 01')).toEqual({ verdict: 'pass', ground: 'gain', trials: [3, 3, 3, 3] });
});

test('three held-out tasks from 3 of 3 to 0 of 3 are a loss, whatever the others gain', async () => {
  expect(await decide('01 01 01 01 01 01 10h 10h 10h')).toMatchObject({ verdict: 'fail', ground: 'held_out_loss' });
});

test('repeats go only to the task that can decide the result', async () => {
  expect(await decide('01 11 00', { tried: 1 })).toEqual({ verdict: 'pass', ground: 'gain', trials: [6, 3, 3] });
});

test('one broken task outweighs a gain', async () => {
  const { trials, ...result } = await decide('01 01 01 01 01 01 10');
  expect(result).toEqual({ verdict: 'fail', ground: 'broken_task', task: 't7' });
  expect(trials.slice(0, 6)).toEqual([3, 3, 3, 3, 3, 3]);
});

test('no difference costs no more repeats', async () => {
  expect(await decide('11 00')).toEqual({ verdict: 'inconclusive', ground: 'no_gain', trials: [3, 3] });
});

test('the screen drops an edit with no effect early, and lets through one task that is mended or broken', async () => {
  const same = '11 11 11 11 11 11 11 00 00 00 00';
  const dropped = await decide(`${same} 00`, { screen: true });
  expect(dropped).toMatchObject({ verdict: 'inconclusive', ground: 'screened_out' });
  expect(dropped.trials.reduce((sum, count) => sum + count)).toBeLessThanOrEqual(16);
  expect(await decide(`${same} 01`, { screen: true })).toMatchObject({ verdict: 'pass' });
  expect(await decide(`${same} 10`, { screen: true })).toMatchObject({ verdict: 'fail' });
});

test('a shorter text passes only if no task gets worse and some task passes', async () => {
  const kept = await decide('11 11 11 00', { shorter: true });
  expect(kept).toMatchObject({ verdict: 'pass', ground: 'shorter' });
  expect(Math.max(...kept.trials)).toBeLessThanOrEqual(mostTrials(4, 3, true));
  expect((await decide('11 11 11 10', { shorter: true })).verdict).toBe('fail');
  expect((await decide('00 00 00 00', { shorter: true })).verdict).toBe('inconclusive');
});

test.each(SCENARIOS.filter(({ atMost, atLeast }) => atMost ?? atLeast))('simulated: $name', async (scenario) => {
  const runs = scenario.atMost === 0.05 ? 200 : 60;
  const { kept, calls } = await simulate(scenario, runs);
  // With so few runs, allow two standard errors. The benchmark checks the exact targets.
  const most = scenario.atMost ?? 1;
  expect(kept).toBeLessThanOrEqual(most + 2 * Math.sqrt((most * (1 - most)) / runs));
  expect(kept).toBeGreaterThanOrEqual(scenario.atLeast ?? 0);
  expect(calls).toBeLessThanOrEqual(1.15 * (scenario.mostCalls ?? calls));
});

test('simulated: traces keep a proposer from repeating a category that fails', () => {
  const [propose] = Object.values(PROPOSERS);
  expect(repeatRate(propose, false, 200)).toBeGreaterThan(0.5);
  expect(repeatRate(propose, true, 200)).toBeLessThan(0.05);
});
