import { expect, test } from 'vitest';
import { differenceBetween } from '../../../src/measure/outputs/difference.js';

const run = (stdout, code = 0) => ({ stdout, code, stderr: '' });

test.each([
  ['1.0 kg', '1.0000001 kg', 1e-6, true],
  ['1.0 kg', '1.0000001 kg', 0, false],
  ['1.0', '1.00', 0, false],
  ['[1e-7,-2]', '[1.0000001e-7,-2.0000001]', 1e-6, true],
  ['1.0 kg', '1.0 g', 0.5, false],
  ['1', '-1', 0.5, false],
  ['0', '1e-300', 0.5, false],
  ['hash ab1000000', 'hash ab1000001', 0.01, false],
  ['version 1.2.300', 'version 1.2.301', 0.01, false],
  ['1e999', '2e999', 0.9, false],
  ['1 2', '1 2 3', 0.5, false],
])('%s and %s, with a tolerance of %s: %s', (before, after, tolerance, agree) => {
  expect(differenceBetween(run(before), run(after), tolerance) === undefined).toBe(agree);
});

test('shows the first lines that differ, what cannot be seen, and the exit codes', () => {
  const shown = differenceBetween(run('same\na\nb\nc\nd\n'), run('same\na\r\nB\nC\nD\n', 3), 0);
  expect(shown).toBe('line 2\n- a\n+ a\\u{d}\nline 3\n- b\n+ B\nline 4\n- c\n+ C\nexit code 0 became 3');
});

test('shows the part of a long line where the difference is', () => {
  const long = 'x'.repeat(5000);
  expect(differenceBetween(run(`${long}1${long}`), run(`${long}2${long}`), 0)).toMatch(
    /^line 1\n- …x{80}1x{79}…\n\+ …x{80}2x{79}…$/,
  );
});
