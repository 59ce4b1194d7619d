import { expect, test } from 'vitest';
import { commit, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { scenario } from '../helpers/scenario.js';

const report = (speed) => `BenchmarkZip-4 \t 9\t 200 ns/op\t ${speed} MB/s\nBenchmarkSum-4 \t 9\t 800 ns/op\n`;

test('compare takes the direction from the unit, refuses the other one, and limits the cases', async () => {
  const cwd = makeRepo({ out: report(10) });
  commit(cwd, { out: report(20) });
  const compare = (...flags) => pawl(['compare', 'HEAD~1', 'HEAD', '--benchmark', 'cat out', ...flags], { cwd });
  const rate = await compare('--format', 'go', '--metric', 'Zip MB/s', '--json');
  expect(rate.json()).toMatchObject({ verdict: 'better', direction: 'higher_is_better' });
  expect((await compare('--direction', 'higher')).stderr).toContain('The score is a time, so lower is better');
  expect((await compare('--set', 'cases=["S*"]', '--json')).json().a.score).toBeCloseTo(8e-7, 12);
});

test('init takes the direction from the unit, and refuses the other one', async () => {
  const options = { benchmark: 'cat out', files: { out: report(10) }, format: 'go', metric: 'Zip MB/s' };
  const s = await scenario({ ...options, direction: undefined });
  expect(s.json('config/settings.json').benchmark_direction).toBe('higher_is_better');
  await expect(scenario({ ...options, direction: 'lower' })).rejects.toThrow('Give --direction higher');
});
