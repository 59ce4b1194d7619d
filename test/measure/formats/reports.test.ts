import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readScore } from '../../../src/measure/formats/read-score.js';
import { read } from '../../helpers/files.js';

const sample = (file) => read(import.meta.dirname, 'fixtures/tools', file);
const score = (stdout, metric = 'primary', format = 'auto') =>
  readScore({ format, metric }, { stdout, exitCode: 0, seconds: 99 });
const formatOf = (file) => file.split(/[-.]/)[0];

const LONG = 'a name that is much too long to fit in the first column 2';
const PAIR = 'BM_Pair<int, long>';
const [SMALL, LARGE] = ['Text.repeat(size=10)', 'Text.repeat(size=1000)'];
const [ARRAYS, STRINGS] = ['text.bench.js > arrays > join', 'text.bench.js > strings > join'];

/** Every case of each sample, in seconds or, for benchmark.js's text, in operations a second. */
const CASES = {
  'jmh.txt': { 'Text.join': 2.229e-6, [SMALL]: 0.789e-6, [LARGE]: 10.572e-6 },
  'jmh.json': { 'Text.join': 2.229e-6, [SMALL]: 0.7894e-6, [LARGE]: 10.572e-6 },
  'google.txt': { 'BM_Fill/8': 339e-9, 'BM_Fill/4096': 529e-9, [PAIR]: 30.4e-6 },
  'google.json': { 'BM_Fill/8': 339e-9, 'BM_Fill/4096': 529e-9, [PAIR]: 30.4e-6 },
  'google-repeats.txt': { [PAIR]: 108e-6 },
  'google-repeats.json': { [PAIR]: 107.72e-6 },
  'vitest.txt': { [ARRAYS]: 2.0001e-6, 'sort 100': 453.4e-6, [STRINGS]: 302e-9 },
  'vitest.json': { [ARRAYS]: 2.0001e-6, 'sort 100': 453.4e-6, [STRINGS]: 302e-9 },
  'tinybench.txt': { join: 6597.1e-9, 'sort 100': 1014981e-9 },
  'tinybench.json': { join: 6597.1e-9, 'sort 100': 1014981e-9 },
  'tinybench-v2.txt': { join: 91144e-9, 'sort 100': 1813936e-9 },
  'benchmarkjs.txt': { join: 111379, 'sort x 100': 1427 },
  'benchmarkjs.json': { join: 1 / 111379, 'sort x 100': 1 / 1427 },
  'catch2.txt': { 'strings/fill': 177.714e-9, 'vectors/fill': 278.715e-9, [LONG]: 89.2544e-6 },
  'catch2.xml': { 'vectors/fill': 304.4e-9, [LONG]: 82730.4e-9, 'strings/fill': 31.7558e-9 },
  'catch2-no-analysis.txt': { 'vectors/fill': 208.82e-9, [LONG]: 77.8359e-6, 'strings/fill': 28.7507e-9 },
  'catch2-v2.txt': { 'vectors/fill': 253.556e-9, [LONG]: 92.3458e-6, 'strings/fill': 52.0993e-9 },
  'dotnet.txt': { 'Join(N=10)': 41.25e-9, 'Sort a list(N=10)': 310e-9, 'Join(N=1000)': 3905.5e-9 },
  'dotnet.json': { 'Join(N=10)': 41.25e-9, Sort: 310e-9 },
  'pyperf.txt': { join: 171e-9, 'sort 100': 2.3e-6 },
  'pyperf.json': { join: 170.66e-9, 'sort 100': 2.303e-6 },
  'pyperf-timeit.txt': { timeit: 204e-9 },
  'pyperf-timeit.json': { timeit: 204.3e-9 },
};

it.each(Object.entries(CASES))('%s gives each case, and their geometric mean', (file, cases) => {
  const all = score(sample(file));
  const [unit, direction] = file === 'benchmarkjs.txt' ? ['ops/s', 'higher_is_better'] : ['s', 'lower_is_better'];
  expect(all).toMatchObject({ format: formatOf(file), unit, direction, cases: Object.keys(cases) });
  const values = all.cases.map((name) => all.sub_scores[name]);
  expect(all.score ** values.length / values.reduce((product, value) => product * value)).toBeCloseTo(1, 10);
  expect(score(sample(file).replaceAll('\n', '\r\n'), 'primary', formatOf(file))).toEqual(all);
  for (const [name, value] of Object.entries(cases)) {
    expect(all.sub_scores[name] / value).toBeCloseTo(1, 2);
    expect(score(sample(file), name)).toMatchObject({ score: all.sub_scores[name], unit });
    expect(score(sample(file), name).cases).toBeUndefined();
  }
});

it.each([
  ['jmh-failed.txt', 'count is negative'],
  ['google-failed.txt', 'no input file'],
  ['google-failed.json', 'no input file'],
  ['tinybench-failed.txt', 'no input'],
  ['benchmarkjs-failed.txt', 'broken'],
  ['catch2-failed.txt', 'REQUIRE( 1==2 )'],
  ['hyperfine-failed.json', 'exit_codes'],
])('%s has no score, and its words are kept apart from the message', (file, words) => {
  const result = score(sample(file));
  expect(result).toMatchObject({ ok: false, failure: 'logic_error', evidence: expect.stringContaining(words) });
  expect(result.message).not.toContain(words);
});

it.each([
  ['jmh.txt', `${SMALL} B/op`, 64.092],
  ['jmh.json', `${SMALL} B/op`, 64.092],
  ['dotnet.txt', 'Join(N=1000) B/op', 3584],
  ['dotnet.txt', 'Sort a list(N=10) B/op', 0],
  ['dotnet.json', 'Join(N=10) B/op', 64],
])('%s gives the allocations %s', (file, name, bytes) => {
  expect(score(sample(file)).sub_scores[name]).toBeCloseTo(bytes, 2);
  expect(score(sample(file), name)).toMatchObject({ unit: 'B/op', direction: 'lower_is_better' });
});

describe('JMH', () => {
  it.each(['jmh.txt', 'jmh.json'])('%s knows a case by any name that is its alone', (file) => {
    for (const name of ['join', 'demo.Text.join']) expect(score(sample(file), name).score).toBeCloseTo(2.229e-6, 8);
    expect(score(sample(file), 'repeat(size=10)').score).toBeCloseTo(0.789e-6, 8);
    expect(score(sample(file), 'repeat').message).toContain('several cases');
  });

  it.each(['jmh-modes.txt', 'jmh-modes.json'])('%s prefers a time, and inverts a rate beside times', (file) => {
    const { cases, unit, sub_scores } = score(sample(file));
    expect([cases, unit]).toEqual([['Text.lower', 'Text.upper'], 's']);
    expect(sub_scores['Text.lower']).toBeCloseTo(0.112e-6, 8);
    expect(sub_scores['Text.upper']).toBeCloseTo(1 / 940093, 10);
    expect(score(sample(file), 'upper')).toMatchObject({ unit: 'ops/ms', direction: 'higher_is_better' });
  });

  it.each([
    ['2  2.500  ns/op', 2.5e-9],
    ['   2.500  ns/op', 2.5e-9],
    ['5  2,500 ± 0,100  ns/op', 2.5e-9],
    ['5  2.500 ? 0.100  ns/op', 2.5e-9],
    ['5  ≈ 10⁻⁹  s/op', undefined],
    ['5  ? 10??  s/op', undefined],
  ])('reads the row `%s`, and never as Go', (row, seconds) => {
    expect(score(`Benchmark  Mode  Cnt  Score  Error  Units\nBenchmarks.a  avgt  ${row}\n`).score).toBe(seconds);
  });
});

it("takes Google Benchmark's median where only statistics are shown, and its rates by name", () => {
  const statistics = sample('google-repeats.txt').replace(/^.*long> .*\n/gm, '');
  expect(score(statistics)).toMatchObject({ cases: [PAIR], score: 108e-6 });
  const rates = ['google.txt', 'google.json'].map((file) => score(sample(file), 'BM_Fill/4096 B/s').score);
  expect(rates[0] / rates[1]).toBeCloseTo(1, 4);
});

it('reads a Catch2 case whose rows a message parts', () => {
  const split = sample('catch2.txt').replace('2.78649 ms \n', '2.78649 ms warming up\nready\n');
  expect(score(split)).toEqual(score(sample('catch2.txt')));
});

describe('properties', () => {
  const files = fc.constantFrom(...Object.keys(CASES));

  it('a log around a report changes nothing', () => {
    const log = fc.array(fc.constantFrom('building', 'seed: 7', 'took: 3 ms', '{"step": 1}', "{'a': 1}", '[info] ok'));
    const property = fc.property(files, log, log, (file, before, after) => {
      expect(score([...before, sample(file), ...after].join('\n'))).toEqual(score(sample(file)));
    });
    fc.assert(property, { seed: 5, numRuns: 200 });
  });

  it('a damaged report gives finite figures for all of its cases, or no score', () => {
    const junk = fc.constantFrom('', '\n', ' ', 'NaN', '0', '-', '1e999', '"', '|', 'null');
    const property = fc.property(files, fc.nat(), fc.nat(30), junk, (file, place, length, text) => {
      const whole = sample(file);
      const at = place % whole.length;
      const result = score(whole.slice(0, at) + text + whole.slice(at + length));
      if (!result.ok) return;
      const figures = [result.score, ...Object.values(result.sub_scores)];
      expect([...figures, ...(result.cases ?? []).map((name) => result.sub_scores[name])].every(Number.isFinite)).toBe(
        true,
      );
    });
    fc.assert(property, { seed: 5, numRuns: 1000 });
  });
});
