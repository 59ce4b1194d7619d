import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseFrontmatter } from '../../../src/markdown/frontmatter.js';
import { checkSkill } from '../../../src/skill/check/check.js';
import { makeSkill, repaired, rulesOf, skill } from './skills.js';

const withLine = (line) =>
  skill({ header: `name: demo\n${line}${line.startsWith('description') ? '' : '\ndescription: Tidy tables.'}` });

test.each([
  ['description: Tidy tables. Good for: CSV', 'frontmatter-invalid:3', 'description: "Tidy tables. Good for: CSV"'],
  ['argument-hint: [src] [dest]', 'frontmatter-invalid:3', 'argument-hint: "[src] [dest]"'],
  ['argument-hint: [table]', 'field-invalid:3', 'argument-hint: "[table]"'],
  ['description: Triage bug #12 first', 'value-truncated:3', 'description: "Triage bug #12 first"'],
  ['description: For: "C:\\x" and Bob\'s #1', 'frontmatter-invalid:3', "description: 'For: \"C:\\x\" and Bob''s #1'"],
  [
    'description: "Use when asked to "tidy" tables"',
    'frontmatter-invalid:3',
    'description: \'Use when asked to "tidy" tables\'',
  ],
  ['description: "tidy" or "align"', 'frontmatter-invalid:3', 'description: \'"tidy" or "align"\''],
  ["description: 'Don't guess'", 'frontmatter-invalid:3', 'description: "Don\'t guess"'],
  ['description: `tidy` tables', 'frontmatter-invalid:3', 'description: "`tidy` tables"'],
  ['description: For: tables\n  and lists', 'frontmatter-invalid:3', 'description: "For: tables\n  and lists"'],
  ['description: "Tidy\ntables"', 'frontmatter-invalid:3', 'description: "Tidy\n  tables"'],
  ['description: [Tidy tables]', 'description-missing:3', 'description: "[Tidy tables]"'],
  [
    'metadata:\n  a: b: c\n  d: 1 # kept\n  e: @f',
    'frontmatter-invalid:4',
    'metadata:\n  a: "b: c"\n  d: 1 # kept\n  e: "@f"',
  ],
])('repairs %j', (line, finding, fixed) => {
  expect(rulesOf(makeSkill(withLine(line)))).toEqual([finding]);
  const crlf = (text) => text.replaceAll('\n', '\r\n');
  expect(repaired(makeSkill(`\ufeff${crlf(withLine(line))}`))).toBe(crlf(withLine(fixed)));
});

test("any one-line description comes out as the author's text", () => {
  const word = fc.constantFrom('a:', 'b', '#1', '"c"', "d's", '\\n', '[e]', '{f}', '$&', '表', '*', '%', '- ', '|');
  const property = fc.property(fc.array(word, { maxLength: 6 }), (words) => {
    const description = ['For:', ...words, 'end'].join(' ');
    const text = repaired(makeSkill(withLine(`description: ${description}`)));
    expect(parseFrontmatter(text).fields).toEqual({ name: 'demo', description });
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});

const FILES = { 'references/Style Guide.md': 'x', 'references/api.md': 'x', 'a/twin.md': 'x', 'b/twin.md': 'x' };

test.each([
  [
    '[api.md](api.md#top "t") and [b](api.md)\n[b](api.md)',
    '[api.md](references/api.md#top "t") and [b](references/api.md)\n[b](references/api.md)',
  ],
  ['[a](./References/API.md)', '[a](./references/api.md)'],
  ['[a](references\\api.md) [b](../references/api.md)', '[a](references/api.md) [b](references/api.md)'],
  [
    '[a]({baseDir}/api.md)\n\n[b]: <style guide.md>',
    '[a]({baseDir}/references/api.md)\n\n[b]: <references/Style%20Guide.md>',
  ],
  [
    'Read References/API.md.\n\n```sh\ncat {baseDir}/references/Api.md ./A/twin.md\n```\n\n詳細はReferences/API.mdを参照',
    'Read references/api.md.\n\n```sh\ncat {baseDir}/references/api.md ./a/twin.md\n```\n\n詳細はreferences/api.mdを参照',
  ],
  ['[a](A/Twin.md) and [b](References/)', '[a](a/twin.md) and [b](references/)'],
  ['```sh\n# build\nmake', '```sh\n# build\nmake\n```'],
  ['```json\n{\n\n}', '```json\n{\n\n}\n```'],
  ['```sh\nmake\n``\n\n## Next\n\nText.', '```sh\nmake\n```\n\n## Next\n\nText.'],
])('repairs %j', (body, fixed) => {
  expect(repaired(makeSkill(skill({ body }), FILES))).toBe(skill({ body: fixed }));
});

test('a great many links take one repair', () => {
  const folder = makeSkill(skill({ body: '[a](api.md)\n'.repeat(150) }), FILES);
  const { title, edit } = checkSkill(folder).findings.find(({ fixable }) => fixable).repair;
  expect(title).toContain('150 links');
  expect(edit.new.match(/references/g)).toHaveLength(150);
  expect(repaired(folder)).toBe(skill({ body: '[a](references/api.md)\n'.repeat(150) }));
});

test('blank lines before the frontmatter are removed', () => {
  expect(repaired(makeSkill(`\n\n${skill()}`))).toBe(skill());
});

test.each([
  withLine('allowed-tools: [Read, Write'),
  withLine('description: "Tidy tables'),
  withLine('description: Tidy tables\n  license: MIT'),
  withLine('description: Explains the # sign'),
  withLine('argument-hint: ["table"]'),
  withLine('argument-hint: [table] # shown in the menu'),
  skill({ body: 'Write the summary to references/API.md.' }),
  skill({ body: '[a](twin.md)' }),
  skill({ body: '[a](../other/references/api.md) [b](../other/SKILL.md)' }),
  skill({ body: '```sh\nmake\n\nThen read the output.' }),
  skill({ body: '```sh\nmake\n## Next' }),
  skill({ body: 'make\n```\nThen read the output.' }),
])('reports, but does not guess at, %j', (text) => {
  const findings = checkSkill(makeSkill(text, FILES)).findings.filter(({ severity }) => severity !== 'info');
  expect(new Set(findings.map(({ fixable }) => fixable))).toEqual(new Set([false]));
});
