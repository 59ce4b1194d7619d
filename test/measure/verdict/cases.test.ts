import { expect, test } from 'vitest';
import { SUITE_CHANGES, simulateSuite } from '../../../bench/verdict/suite.js';
import { describeCases } from '../../../src/measure/verdict/case-table.js';
import { compareCommits } from '../../../src/measure/verdict/compare.js';
import { bySeed, playTournament, scriptedContext } from '../../helpers/measure-context.js';

/** A suite's run. `common` is the noise of the whole run, and `own` that of each case. */
const suite =
  (times, { common = 0, own = 0, extras = {} } = {}) =>
  (run) => {
    const factor = (name) => Math.exp(common * bySeed(run, run.commit) + own * bySeed(run, run.commit + name));
    const values = Object.entries(times).map(([name, seconds]) => [name, seconds * factor(name)]);
    const score = values.reduce((product, [, value]) => product * value ** (1 / values.length), 1);
    return { score, sub_scores: { ...Object.fromEntries(values), ...extras }, cases: Object.keys(times), unit: 's' };
  };

const THREE = { small: 2.31e-6, medium: 4e-3, large: 1.5 };
const MANY = Object.fromEntries(Array.from({ length: 13 }, (_, index) => [`case${index}`, 1e-6]));
const NOISY = { common: 0.3, own: 0.05 };
const compare = (a, b) => compareCommits(scriptedContext({ a, b }), 'a', 'b');

test('a case that vanishes or appears is named, and is no gain', async () => {
  const { large: _, ...two } = THREE;
  const { losers } = await playTournament({ tip: suite(THREE), a: suite(two), b: suite({ ...THREE, tiny: 1e-9 }) });
  expect(losers.map(({ why }) => why)).toEqual([
    expect.stringContaining('Missing: large.'),
    expect.stringContaining('New: tiny.'),
  ]);
});

test('a better mean loses if one case is worse beyond regression_threshold', async () => {
  const script = {
    tip: suite(THREE),
    a: suite({ ...THREE, small: 1e-7, large: 1.6 }),
    b: suite({ ...THREE, small: 1e-6, large: 1.575 }),
  };
  const { results, losers } = await playTournament(script);
  expect(results).toEqual({ a: 'regression', b: 'won' });
  expect(losers[0].why).toContain('It made the case large worse: 1.5 s → 1.6 s (1.067×)');
  expect(await compare(script.tip, script.a)).toMatchObject({ verdict: 'worse', worse_case: 'large' });
});

test("runs that are slow as a whole do not hide one case's gain, and the score moves by that gain", async () => {
  const { winners } = await playTournament(
    { tip: suite(MANY, NOISY), a: suite({ ...MANY, case3: 5e-7 }, NOISY) },
    { bench: { benchmark_format: 'go' } },
  );
  const { ratio, ratio_interval, cases } = winners[0].estimate;
  expect(cases.filter(({ verdict }) => verdict === 'better').map(({ name }) => name)).toEqual(['case3']);
  expect(ratio).toBeCloseTo(0.5 ** (1 / 13), 1);
  expect(ratio_interval[1] - ratio_interval[0]).toBeGreaterThan(0.1);
});

test('a case that only stands out because all the others got slower is no gain', async () => {
  const slower = Object.fromEntries(Object.keys(MANY).map((name) => [name, name === 'case3' ? 1e-6 : 1.04e-6]));
  const calm = { common: 0.005, own: 0.005 };
  expect((await compare(suite(MANY, calm), suite(slower, calm))).verdict).toBe('worse');
});

test('the table has readable units and allocations, and says what it leaves out', async () => {
  const [a, b] = [
    suite(THREE, { extras: { 'small allocs/op': 7 } }),
    suite({ ...THREE, small: 1.95e-6 }, { extras: { 'small allocs/op': 2 } }),
  ];
  expect(describeCases(await compare(a, b), 2).split('\n')).toEqual([
    'Case     Before    After   Ratio  95% interval  Verdict  Allocs/op',
    'small   2.31 µs  1.95 µs  0.844×  exact         better   7 → 2',
    'medium     4 ms     4 ms  1.000×  exact         same     -',
    'Not shown: 1 case that changed less.',
  ]);
});

test('a simulated suite of 30 cases meets its targets', async () => {
  const play = (change) => simulateSuite({ common: 0.1, own: 0.05, spikes: 0 }, change, 30);
  expect((await play(SUITE_CHANGES.useless)).anyKept).toBeLessThan(0.05);
  expect((await play(SUITE_CHANGES.oneCaseTwiceAsFast)).kept).toBeGreaterThan(0.9);
  expect((await play(SUITE_CHANGES.oneCaseTripled)).kept).toBe(0);
});

test('a score in another unit is no gain', async () => {
  await expect(compare({ score: 900, unit: 'ops/ms' }, { score: 0.9, unit: 'ops/us' })).rejects.toThrow(
    'from ops/ms to ops/us',
  );
});

test('small losses in one case may not add up over winners', async () => {
  const script = {
    tip: suite(THREE),
    a: suite({ ...THREE, small: 1e-7, large: 1.56 }),
    b: suite({ ...THREE, medium: 1e-3, large: 1.56 }),
    'a+b': suite({ small: 1e-7, medium: 1e-3, large: 1.62 }),
  };
  const { results, losers } = await playTournament(script);
  expect([results.a, losers[0].why]).toEqual(['won', expect.stringMatching(/with the baseline.*case large worse/)]);
});

test('a change that speeds up most cases is not blamed for the noise of the others', async () => {
  const { kept } = await simulateSuite({ common: 0.03, own: 0.1, spikes: 0 }, SUITE_CHANGES.mostCasesTwiceAsFast, 30);
  expect(kept).toBeGreaterThan(0.9);
});

test('frugal measuring refuses a tripled case, and spends few runs on a useless round', async () => {
  const play = (change) => simulateSuite({ common: 0.03, own: 0.03, spikes: 0 }, change, 50, { measuring: 'frugal' });
  expect((await play(SUITE_CHANGES.oneCaseTripled)).kept).toBe(0);
  expect((await play(SUITE_CHANGES.useless)).runs).toBeLessThan(9);
});
