import { expect, test } from 'vitest';
import { wrap } from '../../src/cli/terminal/output.js';

const text = 'ok  guard  It passes, and fails when emptied.\n/a/path/that/is/longer/than/the/terminal';

test('on a terminal, prose wraps under its column and a long path stays whole', () => {
  expect(wrap(text, { isTTY: true, columns: 32 }).split('\n')).toEqual([
    'ok  guard  It passes, and fails',
    '           when emptied.',
    '/a/path/that/is/longer/than/the/terminal',
  ]);
});

test('a command in backticks stays on one line', () => {
  expect(wrap('Allow it with `sudo tee /etc/a && sudo b`. Or not.', { isTTY: true, columns: 20 }).split('\n')).toEqual([
    'Allow it with',
    '`sudo tee /etc/a && sudo b`.',
    'Or not.',
  ]);
});

test('in a pipe nothing is broken', () => {
  expect(wrap(text, { isTTY: false, columns: 32 })).toBe(text);
});
