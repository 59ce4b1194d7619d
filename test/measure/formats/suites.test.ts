import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isTimeOrRate, readScore } from '../../../src/measure/formats/read-score.js';
import { runOutcome } from '../../../src/measure/local/run-outcome.js';
import { parseSettings } from '../../../src/repo/config/settings.js';
import { benchmarkHash } from '../../../src/repo/measure-context.js';
import { sha256 } from '../../../src/system/text.js';

const read = (stdout, metric = 'primary', how = {}) =>
  readScore({ format: 'auto', metric, ...how }, { stdout, exitCode: 0, seconds: 1 });
const list = (...items) =>
  JSON.stringify(
    items.map(([name, value, unit]) => ({ name, value, unit })),
    null,
    1,
  );
const [LOWER, HIGHER] = ['lower_is_better', 'higher_is_better'];
const GO =
  'BenchmarkZip/small-4 \t 50\t 200 ns/op\t 8.5 MB/s\t 3 allocs/op\t 6 hits/op\nBenchmarkSum-4 \t 9\t 800 ns/op\n';

it.each([
  ['a rate of Go', GO, 'Zip MB/s', 8.5, 'MB/s', HIGHER],
  ['allocations', GO, 'BenchmarkZip/small allocs/op', 3, 'allocs/op', LOWER],
  ['a count of unknown worth', GO, 'Zip hits/op', 6, 'hits/op', undefined],
  ['a Go case with no time', 'BenchmarkScan-4 \t 7\t 31.5 keys/ms\n', 'primary', 31.5, 'keys/ms', HIGHER],
  ['cycles', 'test hash ... bench:  1,900 cycles/iter (+/- 4)\n', 'hash', 1900, 'cycles/iter', LOWER],
  ['grouped digits', 'zip x 2,310,007 ops/sec ±0.2% (88 runs sampled)\n', 'zip', 2310007, 'ops/s', HIGHER],
  ['a list', list(['open', 20, 'ms'], ['size', 3, 'MB']), 'open', 0.02, 's', LOWER],
  ['a list by index', list(['open', 20, 'ms'], ['size', 3, 'MB']), '0.value', 20, undefined, undefined],
  ['a list of epochs', '[{"loss": 3}, {"loss": 2}]', 'loss', 2, undefined, undefined],
  ['console.time', 'zip: 7.25ms\n', 'zip', 0.00725, 's', LOWER],
  ['console.time, long', 'zip: 1:02.500 (m:ss.mmm)\n', 'primary', 62.5, 's', LOWER],
  ['console.time, repeated', 'zip: 9s\nzip: 1s\nzip: 2s\n', 'zip', 2, 's', LOWER],
  [
    'a summary',
    '\rstep 8 | loss: 2.5\n---\nval_loss:    1.75\nvram_mb:  900\n',
    'val_loss',
    1.75,
    undefined,
    undefined,
  ],
  ['a log', '[info] epoch: 1, loss: 3\n[info] epoch: 2, loss: 2.5, lr: 1e-3\n', 'loss', 2.5, undefined, undefined],
  ['a named rate', 'speed: 1,500 rows/sec\n', 'speed', 1500, 'rows/s', HIGHER],
  ['a dict', "it's done: {'ok': True, 'at': (1,), 7: None, 'fit': 0.625}\n", 'fit', 0.625, undefined, undefined],
  ['a nested dict', "{'a': {'b': np.float64(0.5)},\n 'c': \"it's\"}\n", 'a.b', 0.5, undefined, undefined],
  ['a numeric error', '{"primary": 2, "error": 0.1}', 'primary', 2, undefined, undefined],
  ['an empty error', '{"primary": 2, "error": ""}', 'primary', 2, undefined, undefined],
])('reads %s', (_, stdout, metric, ...expected) => {
  const { score, unit, direction, message } = read(stdout, metric);
  expect([score, unit, direction], message).toEqual(expected);
});

it.each([
  ['the last case of a list', list(['a', 1, 's'], ['b', 2, 's']), 'value', 'Several cases'],
  ['a mean of unlike units', list(['a', 1, 's'], ['b', 2, 'MB']), 'primary', 'different units'],
  ['a mean with a negative figure', list(['a', -1], ['b', 2]), 'primary', '0 or less'],
  ['a shared name', list(['a', 1], ['a', 2]), 'a', 'several cases'],
  ['an earlier line for a broken one', 'loss: 3\nloss: nan\n', 'loss', 'not a finite number'],
  ['an earlier dict for a broken one', "{'loss': 3}\n{'loss': nan}\n", 'loss', 'NaN'],
  ["a build's duration", '[INFO] Total time:  2.5 s\n', 'primary', '--metric'],
  ['to guess among plain values', 'loss: 3\nstep: 9\n', 'primary', '--metric'],
])('refuses %s', (_, stdout, metric, words) => expect(read(stdout, metric).message).toContain(words));

it.each([
  ['{"primary": 3}\nzip: 5ms\n', 'json'],
  ["{'primary': 9}\nprimary: 8\n3\n", 'number'],
  ['zip x 9 ops/sec ±1% (5 runs sampled)\nMETRIC primary=3\n', 'metric'],
  ['BenchmarkScan-4 \t 7\t 31.5 keys/ms\n3\n', 'number'],
])('a score printed for pawl wins in %j', (stdout, format) => expect(read(stdout)).toMatchObject({ score: 3, format }));

describe('no case is lost', () => {
  it.each([
    ['test a ... bench: 4 ns/iter (+/- 1)\ntest b ... ready\nbench: 9 ns/iter (+/- 1)\n', { a: 4e-9, b: 9e-9 }],
    ['a time: [1 s 2 s 3 s]\na time: [4 s 5 s 6 s]\n', { 'a #1': 2, 'a #2': 5 }],
    ['Benchmark 1: a\nTime (abs ≡): 1 s\nBenchmark 2: a\nTime (abs ≡): 3 s\n', { 'a #1': 1, 'a #2': 3 }],
    ['Benchmark 1: a\nTime (abs ≡): 1 s\nBenchmark 1: a\nTime (abs ≡): 3 s\n', { a: 2 }],
    ['BenchmarkA-2 \tready\nBenchmark started\n 9\t 4 ns/op\n', { BenchmarkA: 4e-9 }],
    ['readyBenchmarkA-2 \tgo100000000\t 4 ns/op\n', { BenchmarkA: 4e-9 }],
  ])('in %j', (stdout, cases) => expect(read(stdout)).toMatchObject({ cases: Object.keys(cases), sub_scores: cases }));

  it('in a large suite, or one with long names', () => {
    const many = (count) =>
      list(...Array.from({ length: count }, (_, index) => [`c${index}`, 2]), ['x'.repeat(900), 2]);
    const { cases, sub_scores } = read(many(1500));
    expect([cases.length, Object.keys(sub_scores)]).toEqual([1501, cases]);
    expect(read(many(10_000)).message).toContain('more than 10000 cases');
  });

  it('whatever the names and units', () => {
    const name = fc.constantFrom('a', 'b', 'a #1', 'a #2', '__proto__', 'a/1');
    const item = fc.tuple(name, fc.integer({ min: 1, max: 1e6 }), fc.constantFrom('ns', 'µs', 'ms', 's'));
    const property = fc.property(fc.array(item, { minLength: 1 }), (items) => {
      const { cases, sub_scores } = read(list(...items));
      const seconds = items.map(([, value, unit]) => value / { ns: 1e9, µs: 1e6, ms: 1e3, s: 1 }[unit]);
      expect(cases.map((each) => sub_scores[each])).toEqual(seconds);
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});

describe('a failure with the exit code 0', () => {
  it.each([
    [`${GO}--- FAIL: BenchmarkBig\n    big_test.go:9: no input\nFAIL\n`, 'no input'],
    ['FAIL\texample.com/zip [build failed]\ntime: 2s\n', 'build failed'],
    ['test a ... bench: 4 ns/iter\ntest b ... FAILED\n', 'test b'],
    ['Name (time in s)  Mean\n-\ntest_a  1.0\n-\n=== 1 failed, 1 passed in 2.0s ===\n', '1 failed'],
    ['{"primary": 0, "error": "no input"}', 'no input'],
    ['{"primary": 4}\n{"error": {"message": "no input"}}', 'no input'],
    ["{'primary': 0.0, 'error': 'no input'}", 'no input'],
    ['primary: 0\nerror: no input\n', 'no input'],
  ])('gives no score in %j', (stdout, words) => {
    expect(read(stdout)).toMatchObject({ failure: 'logic_error', evidence: expect.stringContaining(words) });
  });

  it('is quoted in the output however early it comes, and never in the message', () => {
    const report = `--- FAIL: BenchmarkSecret\n${GO.repeat(50)}`;
    const result = { code: 0, report, stdout: Buffer.from(report), stderr: Buffer.from(''), resources: {}, seconds: 1 };
    const outcome = runOutcome({ benchmark_format: 'go', primary_metric: 'primary' }, 'holdout', result);
    expect(outcome.output).toContain('BenchmarkSecret');
    expect(outcome.message).not.toContain('Secret');
  });
});

describe('the setting cases', () => {
  it.each([
    [['*Z?p*'], ['BenchmarkZip/small']],
    [['Sum'], ['BenchmarkSum']],
    [
      ['Sum', 'BenchmarkZip'],
      ['BenchmarkZip/small', 'BenchmarkSum'],
    ],
  ])('%j limits the suite', (cases, names) => expect(read(GO, 'primary', { cases }).cases).toEqual(names));

  it('is never ignored', () => {
    expect(read(GO, 'primary', { cases: ['Sum', 'Gone*'] }).message).toContain('no case that matches "Gone*"');
    expect(read('4', 'primary', { cases: ['*'] }).message).toContain('has no cases');
  });

  it("changes the benchmark's hash, unless it is empty", () => {
    const raw = { agent: 'tuner', benchmark_command: 'x', benchmark_direction: LOWER };
    const hash = (cases) => benchmarkHash(parseSettings({ ...raw, cases }, 'a test').settings);
    expect(hash([])).toBe(sha256(JSON.stringify(['', 'x', 'auto', 'primary', null, LOWER, null])));
    expect(hash(['a*'])).not.toBe(hash([]));
  });
});

it.each([
  ['([0-9.]+) ops', 'x 1,204,118 ops', undefined],
  ['x (\\d+)', 'x 1,204,118 ops', undefined],
  ['x (\\d+)', 'x 12.5', undefined],
  ['.*([0-9.]+) s', 'took 125 s', undefined],
  ['([0-9.]+) s', 'took 1.5e-05 s', undefined],
  ['took ([0-9.]+)', 'took 1.5e-05 s', undefined],
  ['([0-9.]+) dB', 'gain -3.5 dB', undefined],
  ['([0-9.]+) s', 'took 12,5 s', undefined],
  ['([0-9,.]+) s', 'took 12,5 s', undefined],
  ['([0-9,.]+) ops', 'x 1,204,118 ops', 1204118],
  ['^run,(\\d+),', 'run,12,300', 12],
  ['(\\d+)$', 'run,12.5,300', 300],
  ['took (\\d+)', 'took 12. Done', 12],
  ['(\\d+) s', 'waiting...12 s', 12],
])('the pattern %s reads a whole number of `%s`, or none', (pattern, stdout, score) => {
  expect(read(stdout, 'primary', { pattern }).score).toBe(score);
});

it.each([
  ['list', 'primary', 's', true],
  ['values', 'speed', 'rows/ms', true],
  ['criterion', 'primary', 'cycles/iter', false],
  ['go', 'Zip allocs/op', 'allocs/op', false],
  ['go', 'Zip allocs/op', undefined, false],
  ['jmh', 'primary', undefined, true],
  ['json', 'total_ms', undefined, true],
  ['values', 'loss', undefined, false],
])('whether %s with the metric %s in %s is a time or a rate', (format, metric, unit, expected) => {
  expect(isTimeOrRate(format, metric, unit)).toBe(expected);
});
