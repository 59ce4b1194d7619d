import { expect, test } from 'vitest';
import { compareCommits } from '../../../src/measure/verdict/compare.js';
import { failure, noisy, scriptedContext } from '../../helpers/measure-context.js';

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
