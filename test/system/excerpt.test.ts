import { expect, test } from 'vitest';
import { crashLines, excerpt } from '../../src/system/excerpt.js';

const filler = (count) => Array.from({ length: count }, (_, at) => `    at step${at} (/a/long/path.js:1:1)`).join('\n');

test.each([
  ['TypeError: x is not a function', `/a.js:1\nTypeError: x is not a function\n${filler(40)}\n\nNode.js v20`],
  [
    'IndexError: slot seven is empty',
    `Traceback (most recent call last):\n${filler(40)}\nIndexError: slot seven is empty`,
  ],
  ['--- FAIL: TestParse (0.00s)', `${filler(40)}\n--- FAIL: TestParse (0.00s)\n${filler(40)}`],
  ["a.c:3:1: error: expected ';'", `a.c:3:1: error: expected ';'\n${'b.c:9:1: error: later\n'.repeat(50)}`],
  ["thread 'main' panicked at src/lib.rs:4:5:", `thread 'main' panicked at src/lib.rs:4:5:\n${filler(40)}`],
])('a short excerpt keeps `%s` and the last line', (line, output) => {
  const lines = excerpt(output, 6, 450).split('\n');
  expect(lines).toContain(line);
  expect(lines.at(-1)).toBe(output.trimEnd().split('\n').at(-1));
  expect(lines.filter((one) => one !== '…')).toHaveLength(6);
});

test('one endless line is cut, and a figure that is called an error is no crash', () => {
  expect(excerpt('x'.repeat(60_000)).length).toBe(300);
  expect(crashLines('Mean Squared Error: 0.03\nScore  Error  Units\nKeyError: 3 is missing')).toHaveLength(1);
});
