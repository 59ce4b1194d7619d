import { expect, test } from 'vitest';
import { takeBaseline } from '../../src/measure/baseline.js';
import { leastDetectableGain, noiseSchema, noiseSd } from '../../src/measure/noise.js';
import { failure, noisy, scriptedReferee } from '../helpers/referee.js';

test('five equal runs with different seeds make a benchmark deterministic', async () => {
  const referee = scriptedReferee({ tip: { score: 0.1, sub_scores: { size: 0.7 } } }, { rules: { min_gain: '10%' } });
  const { standing, noise, samples } = await takeBaseline(referee, 'tip');
  expect(standing).toEqual({ commit: 'tip', score: 0.1, sub_scores: { size: 0.7 } });
  expect(new Set(samples.map((sample) => sample.seed)).size).toBe(5);
  expect(noiseSd(noise, 0.1)).toBe(0);
  expect(leastDetectableGain(noise, 50, referee.rules)).toBe(5);
});

test('noise scales with the score, and survives storage', async () => {
  const referee = scriptedReferee({ tip: noisy(200, 2) });
  const noise = noiseSchema.parse(JSON.parse(JSON.stringify((await takeBaseline(referee, 'tip')).noise)));
  expect(noiseSd(noise, 200)).toBeGreaterThan(0.5);
  expect(noiseSd(noise, 20)).toBeCloseTo(noiseSd(noise, 200) / 10);
  expect(leastDetectableGain(noise, 200, referee.rules)).toBeCloseTo(2 * noiseSd(noise, 200));
});

test('noise around zero does not scale', async () => {
  const { noise } = await takeBaseline(scriptedReferee({ tip: noisy(0) }), 'tip');
  expect(noiseSd(noise, 50)).toBe(noiseSd(noise, -50));
});

test('a slow first run does not set the level', async () => {
  const scores = [900, 101, 99, 102, 98];
  expect((await takeBaseline(scriptedReferee({ tip: () => scores.shift() }), 'tip')).standing.score).toBe(100);
});

test('the format that the first run found is used for the rest', async () => {
  const referee = scriptedReferee({ tip: { score: 1, format: 'json' } }, { bench: { benchmark_format: 'auto' } });
  expect((await takeBaseline(referee, 'tip')).format).toBe('json');
  expect(referee.jobs.map((job) => job.bench.benchmark_format)).toEqual(['auto', 'json', 'json', 'json', 'json']);
});

test('the first failure ends it', async () => {
  const referee = scriptedReferee({ tip: failure('timeout') });
  expect(await takeBaseline(referee, 'tip')).toMatchObject({ failed: { failure: 'timeout' } });
  expect(referee.runs()).toHaveLength(1);
});

test('on workers, all runs go to one machine', async () => {
  const referee = scriptedReferee({ tip: 1 }, { workers: 4 });
  await takeBaseline(referee, 'tip');
  expect(referee.jobs.map((job) => job.runs.length)).toEqual([5]);
});
