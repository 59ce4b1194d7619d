import { expect, it } from 'vitest';
import { readScore } from '../../../src/measure/formats/read-score.js';
import { read } from '../../helpers/files.js';

const sample = (file) => read(import.meta.dirname, 'fixtures', file);
const score = (stdout, metric = 'primary', format = 'auto') =>
  readScore({ format, metric }, { stdout, exitCode: 0, seconds: 99 });

const LONG = 'a name that is too long to share its line';

/** Each sample's cases, in seconds. */
const CASES = {
  'hyperfine.txt': { 'sleep 0.01': 0.0144, 'slow one': 1.102, true: 0.0065 },
  'hyperfine.json': { 'sleep 0.01': 0.014388937200000002, 'slow one': 1.1019199178, true: 0.006469159800000001 },
  'hyperfine-one-run-colour.txt': { 'sleep 0.02': 0.027 },
  'hyperfine-mixed.txt': { 'sleep 0.01': 0.017246359000000003, 'sleep 0.02': 0.028290442 },
  'go.txt': {
    BenchmarkFill: 97.52e-9,
    'BenchmarkSizes/size-10': 65.29e-9,
    'BenchmarkSizes/size-1000': 10485e-9,
    BenchmarkChatty: 324.2e-9,
  },
  'go-count-cpu.txt': { BenchmarkFill: 92.64e-9, 'BenchmarkFill-2': 120.2e-9 },
  'go.jsonl': {
    'example.com/sample/sum.BenchmarkFill': 88.47e-9,
    'BenchmarkSizes/size-10': 224.4e-9,
    'BenchmarkSizes/size-1000': 10496e-9,
    BenchmarkChatty: 200.9e-9,
    'example.com/sample/text.BenchmarkFill': 201.4e-9,
  },
  'pytest.txt': { test_sum: 1314.1999e-9, 'test_wait[two words]': 0.0205601683999, test_sort: 0.007704 },
  'pytest.json': {
    test_sum: 1.3141999261279126e-6,
    'test_wait[two words]': 0.02056016839987933,
    test_sort: 0.0077040164000209185,
  },
  'pytest-compare-colour.txt': { test_sum: 680.9996e-9, 'test_wait[two words]': 0.0215955219996, test_sort: 0.0087795 },
  'criterion.txt': { 'sum 10': 191.62e-9, [LONG]: 3.1335e-3, 'sum/1000': 14.162e-6 },
  'criterion-bencher.txt': { 'sum 10': 188e-9, [LONG]: 2831509e-9, 'sum/1000': 17791e-9 },
  'criterion-messages.jsonl': { 'sum/10': 40e-9, 'sum/1000': 4000e-9 },
};

it.each(Object.entries(CASES))('%s gives seconds, for each case and for their geometric mean', (file, cases) => {
  const format = file.split(/[-.]/)[0];
  const times = Object.values(cases);
  const all = score(sample(file));
  expect(all).toMatchObject({ format, sub_scores: cases });
  expect(all.score ** times.length / times.reduce((product, time) => product * time)).toBeCloseTo(1, 10);
  expect(score(sample(file).replaceAll('\n', '\r\n'), 'primary', format)).toEqual(all);
  for (const [name, seconds] of Object.entries(cases)) expect(score(sample(file), name).score).toBe(seconds);
});

it('refuses a case that is absent, and does not take the mean instead', () => {
  expect(score(sample('go.txt'), 'BenchmarkGone').message).toContain('no case named "BenchmarkGone"');
  expect(score(sample('go.jsonl'), 'BenchmarkFill').message).toContain('several cases');
  expect(score('PASS\nok  \texample.com/sample\t0.1s\n', 'primary', 'go').message).toContain('go test -bench');
});

it('knows a case by its other names', () => {
  for (const name of ['Fill', 'BenchmarkFill-2']) expect(score(sample('go.txt'), name).score).toBe(97.52e-9);
  expect(score(sample('pytest.json'), 'test_speed.py::test_sort').score).toBe(CASES['pytest.json'].test_sort);
});

it("gives Go's other figures as sub-scores", () => {
  expect(score(sample('go.txt')).sub_scores).toMatchObject({ 'BenchmarkFill B/op': 896, 'BenchmarkFill allocs/op': 1 });
});

it('has no mean when one time is zero or unreadable, since that would look like a gain', () => {
  const zero = sample('hyperfine.txt').replace('6.5 ms', '0.0 ms');
  expect(score(zero).message).toContain('a time of 0');
  expect(score(zero, 'true').score).toBe(0);
  expect(score(sample('go.txt').replace('10485 ns/op', 'NaN ns/op')).message).toContain('without a time');
  expect(score(sample('criterion.txt').replace('3.1335 ms', '3.1335 cycles')).message).toContain('different units');
});
