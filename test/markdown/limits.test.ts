import { expect, test } from 'vitest';
import { openFences } from '../../src/markdown/blocks.js';
import { parseFrontmatter } from '../../src/markdown/frontmatter.js';
import { parseSections } from '../../src/markdown/sections.js';

test('a deep list below the limit hides no heading', () => {
  expect(parseSections(`${'- '.repeat(99)}a\n\n## After\n`)).toMatchObject([{ title: 'After' }]);
});

test.each([
  [`${'- '.repeat(101)}a`, /more than 100 deep on line 1/],
  ['> # a\nb\n'.repeat(10_000), /limit of 3,000,000 steps/],
  ['\n'.repeat(1_000_001), /1,000,001 lines, and the limit is 1,000,000/],
])('Markdown case %# is refused with the figure, and the next file is read', (text, message) => {
  expect(() => parseSections(text)).toThrow(message);
  expect(parseSections('> a\n\n# B')).toHaveLength(1);
});

const bomb = Array.from({ length: 9 }, (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level},`.repeat(9)}]`);

test.each([
  [`a0: &a0 [x]\n${bomb.join('\n')}`, /limit of 100 copies/],
  [`a: &a 1\nb: [${'*a, '.repeat(1000)}]`, /limit of 100 copies/],
  [`a: ${'['.repeat(5000)}`, /limit of 100 levels/],
  [`a:\n${'- '.repeat(150)}b`, /limit of 100 levels/],
  [`a: ${'x'.repeat(200_000)}`, /200,004 characters, and the limit is 200,000/],
])('YAML case %# is refused with the figure', (yaml, reason) => {
  expect(parseFrontmatter(`---\n${yaml}\n---\n`)).toMatchObject({
    status: 'invalid',
    reason: expect.stringMatching(reason),
  });
});

test.each([
  ['```\nx\n```', []],
  ['```\n```\n', []],
  ['```', [1]],
  ['x\r\n\r\n````\r\n```\r\n', [3]],
  ['```\nx\n\n  ', [1]],
  ['> ```\n> x\n\ntext\n', [1]],
  ['<example>\n```sh\na\n\nb\n```\n</example>\n', []],
  ['---\na: |\n  ```\n---\n', []],
])('open fences in %j', (text, lines) => {
  expect(openFences(text)).toEqual(lines);
});
