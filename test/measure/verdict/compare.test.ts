import { expect, test } from 'vitest';
import { compareCommits } from '../../../src/measure/verdict/compare.js';
import { bySeed, failure, noisy, scriptedContext } from '../../helpers/measure-context.js';

const compare = (a, b, options = {}) => compareCommits(scriptedContext({ a, b }, options), 'a', 'b');

test.each([
  ['better', 100, 80, {}],
  ['worse', 100, 80, { benchmark_direction: 'higher_is_better' }],
  ['same', 0, 0, {}],
  ['same', 100, 99, { min_gain: '2%' }],
  ['better', 0, 1, { benchmark_direction: 'higher_is_better' }],
  ['better', noisy(100), noisy(96), {}],
  ['worse', noisy(100), noisy(104), {}],
  ['same', noisy(100, 0.2), noisy(100, 0.2), {}],
  ['same', noisy(100), noisy(96), { min_gain: 10 }],
  ['inconclusive', noisy(100, 8), noisy(100, 8), {}],
  ['inconclusive', noisy(100, 8), noisy(100, 8), { max_pairs: 1 }],
])('says %s (case %#)', async (verdict, a, b, rules) => {
  expect((await compare(a, b, { rules })).verdict).toBe(verdict);
});

test('gives each side’s samples, and the gain with its interval', async () => {
  expect(await compare(100, 80)).toEqual({
    verdict: 'better',
    a: { commit: 'a', score: 100, samples: [100, 100, 100, 100] },
    b: { commit: 'b', score: 80, samples: [80, 80, 80, 80] },
    gain: 20,
    interval: [20, 20],
    pairs: 4,
    spikes: 0,
    ratio: 0.8,
    ratio_interval: [0.8, 0.8],
    timing: false,
    pairing: 'sequential',
    memory: null,
  });
});

test.each([
  ['Gaussian noise', noisy(100, 5)],
  ['an advantage of running second', (run, job) => noisy(job.runs[0] === run ? 100 : 80, 0.1)(run)],
  ['a coarse timer', (run) => 10 * Math.round(noisy(10.5, 0.2)(run))],
])('rarely finds a difference in %s', async (_, both) => {
  let found = 0;
  for (let seed = 0; seed < 100; seed++) {
    if (['better', 'worse'].includes((await compare(both, both, { seed })).verdict)) found++;
  }
  expect(found).toBeLessThanOrEqual(3);
});

test('a commit is the same as itself after one run', async () => {
  const context = scriptedContext({ a: noisy(100) });
  expect((await compareCommits(context, 'a', 'a')).verdict).toBe('same');
  expect(context.runs()).toHaveLength(1);
});

test('can compare on the holdout', async () => {
  const context = scriptedContext({ a: 5, b: (run) => (run.command === 'holdout' ? 9 : 1) });
  expect((await compareCommits(context, 'a', 'b', { command: 'holdout' })).verdict).toBe('worse');
});

test('names the side that has no score, or fails the guard', async () => {
  await expect(compare(failure('timeout'), 1)).rejects.toThrow(/^A \(a\) has no score/);
  await expect(compare(1, failure('logic_error', 'boom'))).rejects.toThrow(/^B \(b\) has no score.*boom/s);
  const guarded = { bench: { guard_command: 'test' } };
  await expect(compare(1, failure('guard_failed'), guarded)).rejects.toThrow(/^B \(b\) did not pass the guard/);
});

test('a change that is a little better and now and then far worse is not better', async () => {
  let runs = 0;
  const result = await compare(noisy(1000, 3), (run) => (runs++ % 5 === 2 ? 10_000 : noisy(950, 3)(run)));
  expect([result.verdict === 'better', result.gain < 0]).toEqual([false, true]);
});

test('a test that fails one time in five is seldom the same as one that passes', async () => {
  const flaky = (run) => Number(bySeed(run) > -0.84);
  const rules = { benchmark_direction: 'higher_is_better', max_pairs: 30 };
  const results = await Promise.all(Array.from({ length: 100 }, (_, seed) => compare(1, flaky, { rules, seed })));
  expect(results.filter(({ verdict }) => verdict === 'same').length).toBeLessThanOrEqual(4);
});

test('a slow first run in each pair keeps to the stated risk', async () => {
  const slowFirst = (run, job) => noisy(job.runs[0] === run ? 130 : 100)(run);
  const results = await Promise.all(Array.from({ length: 400 }, (_, seed) => compare(slowFirst, slowFirst, { seed })));
  expect(results.filter(({ verdict }) => verdict === 'better').length).toBeLessThanOrEqual(6);
});
