import { expect, test } from 'vitest';
import { takeBaseline } from '../../../src/measure/baseline/baseline.js';
import { leastDetectableGain, noiseSchema, noiseSd } from '../../../src/measure/verdict/noise.js';
import { failure, noisy, scriptedContext } from '../../helpers/measure-context.js';

test('five equal runs with different seeds make a benchmark deterministic', async () => {
  const context = scriptedContext({ tip: { score: 0.1, sub_scores: { size: 0.7 } } }, { rules: { min_gain: '10%' } });
  const { scored, noise, samples } = await takeBaseline(context, 'tip');
  expect(scored).toEqual({ commit: 'tip', score: 0.1, sub_scores: { size: 0.7 } });
  expect(new Set(samples.map((sample) => sample.seed)).size).toBe(5);
  expect(noiseSd(noise, 0.1)).toBe(0);
  expect(leastDetectableGain(noise, 50, context.rules)).toBeCloseTo(5);
});

test('noise scales with the score, and survives storage', async () => {
  const context = scriptedContext({ tip: noisy(200, 2) });
  const noise = noiseSchema.parse(JSON.parse(JSON.stringify((await takeBaseline(context, 'tip')).noise)));
  expect(noiseSd(noise, 200)).toBeGreaterThan(0.5);
  expect(noiseSd(noise, 20)).toBeCloseTo(noiseSd(noise, 200) / 10);
  expect(leastDetectableGain(noise, 200, context.rules)).toBeCloseTo(2 * noiseSd(noise, 200));
});

test('noise around zero does not scale', async () => {
  const { noise } = await takeBaseline(scriptedContext({ tip: noisy(0) }), 'tip');
  expect(noiseSd(noise, 50)).toBe(noiseSd(noise, -50));
});

test('a slow first run does not distort the score', async () => {
  const scores = [900, 101, 99, 102, 98];
  expect((await takeBaseline(scriptedContext({ tip: () => scores.shift() }), 'tip')).scored.score).toBe(100);
});

test('the format that the first run found is used for the rest', async () => {
  const context = scriptedContext({ tip: { score: 1, format: 'json' } }, { bench: { benchmark_format: 'auto' } });
  expect((await takeBaseline(context, 'tip')).format).toBe('json');
  expect(context.jobs.map((job) => job.bench.benchmark_format)).toEqual(['auto', 'json', 'json', 'json', 'json']);
});

test('the first failure ends it', async () => {
  const context = scriptedContext({ tip: failure('timeout') });
  expect(await takeBaseline(context, 'tip')).toMatchObject({ failed: { failure: 'timeout' } });
  expect(context.runs()).toHaveLength(1);
});

test('on workers, all runs go to one machine', async () => {
  const context = scriptedContext({ tip: 1 }, { workers: 4 });
  await takeBaseline(context, 'tip');
  expect(context.jobs.map((job) => job.runs.length)).toEqual([5]);
});
