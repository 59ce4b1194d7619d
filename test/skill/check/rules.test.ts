import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSkills } from '../../../src/skill/check/batch.js';
import { checkSkill } from '../../../src/skill/check/check.js';
import { RULES } from '../../../src/skill/check/rules.js';
import { read, tempFolder } from '../../helpers/files.js';
import { makeSkill, rulesOf, skill } from './skills.js';

// Built from parts, so that no secret scanner reports this file.
const TOKEN = ['ghp', 'Zq81LmN4vB7cK2aW9sD5fG3hJ6tY0uPeRiOx'].join('_');
const named = (name) => `name: ${name}\ndescription: Tidy tables.`;
const described = (text) => `name: demo\ndescription: ${text}`;
const fenced = (info, code) => `\`\`\`${info}\n${code}\n\`\`\``;

test.each([
  [described('表を整える。'), []],
  ['description: Tidy tables.', ['name-missing:1']],
  [named('My--Demo'), ['name-invalid:2', 'name-mismatch:2']],
  [named('a'.repeat(65)), ['name-invalid:2', 'name-mismatch:2']],
  [named('other'), ['name-mismatch:2']],
  ['name: demo', ['description-missing:1']],
  [described('"  "'), ['description-missing:3']],
  [described('😀'.repeat(1024)), []],
  [described('😀'.repeat(1025)), ['description-too-long:3']],
  [described('Demo'), ['description-placeholder:3']],
  [described('TODO lists, kept tidy'), []],
  [described('Explains the # sign'), ['value-truncated:3']],
  [described('Tidy C# tables. # owner: docs'), []],
  [`${named('demo')}\nname: again`, ['frontmatter-invalid:4']],
  ['- a list', ['frontmatter-invalid:2']],
  [`${named('demo')}\nargument-hint: "[file]"\nallowed-tools: [Read]`, []],
  [described('Fills a <table> tag'), ['description-tag:3']],
  [described('Keeps rows where a < b and b > c'), []],
  [named('claude-tables'), ['name-reserved:2', 'name-mismatch:2']],
  [`${named('demo')}\nmetadata: text\nuser-invocable: never`, ['field-invalid:4', 'field-invalid:5']],
])('frontmatter case %#', (header, expected) => {
  expect(rulesOf(makeSkill(skill({ header })))).toEqual(expected);
});

test.each([
  ['Step.\n'.repeat(500), []],
  ['Step.\n'.repeat(501), ['body-too-long:506']],
  ['## A\n\n## B\n\n### C\n\nText.\n\n## `run()`', ['section-empty:6']],
  [fenced('markdown', `# Title\n\n${fenced('sh', 'make')}`), ['fence-nested:6']],
  [`\`${fenced('markdown', fenced('sh', 'make'))}\``, []],
  [`\`\`\`sh\nmake\n\n## Next\n\n${fenced('sh', 'make test')}`, ['fence-unclosed:6']],
  [fenced('json', '{\n  "a": 1,\n}'), ['example-invalid:8']],
  [fenced('json', '{"a": "x" "b": true}'), ['example-invalid:7']],
  [fenced('json', "{'a': 1}"), ['example-invalid:7']],
  [fenced('yaml', 'a: 1\nb: c: d'), ['example-invalid:8']],
  ...['{"a": ...}', '"a": 1', '{"a": <id>}', '{"a": N}', '{"a": 1} // why', '{"a": 1}\n{"a": 2}'].map((code) => [
    fenced('json', code),
    [],
  ]),
  [`❌\n\n${fenced('json', '{"a": 1,}')}`, []],
  [fenced('yaml', 'a: {{ value }} x'), []],
  ['See [it](gone.md).\n\n[ref]: docs/gone.md', ['link-broken:6', 'link-broken:8']],
  ['`[a](gone.md)` [b](url) [c](https://example.com/x.md) [d](#top) [e]({name}.md) \\[f](gone.md)', []],
  [`${fenced('md', '[a](gone.md)')}\n\n<!-- [a](gone.md) -->`, []],
  [`Use ${TOKEN}.`, ['secret:6']],
  [`Use ghp_${'x'.repeat(36)} or AKIAIOSFODNN7EXAMPLE for the task-${'a1'.repeat(20)}.`, []],
  [
    'Pass\u200bword\n\nSafe\u{e0069}\u{e0067}\n\n\u202eabc',
    ['invisible-character:6', 'invisible-character:8', 'invisible-character:10'],
  ],
  ['Text 👩‍💻 ⚠️ 1️⃣ ❤️‍🔥 می\u200cخواهم 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}', []],
  ['Open /Users/kmori/a and\nC:\\Users\\tbauer\\b', ['personal-path:6', 'personal-path:7']],
  ['Open /home/user/a, /Users/<name>/b or https://example.com/home/news/c', []],
])('body case %#', (body, expected) => {
  expect(rulesOf(makeSkill(skill({ body })))).toEqual(expected);
});

test('follows the text to the other files of the skill, and checks those too', () => {
  const folder = makeSkill(
    skill({
      body: 'Read [this](references/a%20b.md#top), run `scripts/test.py` and `scripts/gone.py`. Use the latest.sh.',
    }),
    {
      'references/a b.md': 'See [more](gone.md) and the files in assets/.',
      'assets/logo.png': Buffer.from([0x89, 0]),
      'scripts/test.py': 'import helper',
      'scripts/helper.py': `KEY = "${TOKEN}"`,
      'test.sh': '',
      'README.md': '[not for agents](gone.md)',
      'inner/SKILL.md': 'Another skill.',
    },
  );
  expect(checkSkill(folder).findings).toMatchObject([
    { rule: 'file-unreferenced', message: expect.stringContaining('1 bundled file: "test.sh"') },
    { rule: 'file-missing', message: expect.stringContaining('scripts/gone.py') },
    { rule: 'link-broken', severity: 'warning', file: join(folder, 'references/a b.md') },
    { rule: 'secret', file: join(folder, 'scripts/helper.py') },
  ]);
});

test('no message shows a secret, even where it quotes or cuts the text', () => {
  const header = `${described(`Use bug #1 ${'x'.repeat(20)} ${TOKEN}`)}\n${TOKEN}: 1`;
  const { findings } = checkSkill(makeSkill(skill({ header, body: `[a](${TOKEN}.md)\n\n## ${TOKEN}` })));
  expect(new Set(findings.map(({ rule }) => rule)).size).toBe(5);
  expect(findings.map(({ message }) => message).join()).not.toContain(TOKEN.slice(4, 8));
});

test.each([':\u00a0', '：'])('a look-alike %j in the frontmatter is named', (mark) => {
  const { findings } = checkSkill(makeSkill(skill({ header: `name: demo\ndescription${mark}Tidy tables.` })));
  expect(findings).toMatchObject([{ line: 3, message: expect.stringContaining('no-break or full-width') }]);
});

test('severity follows the host', () => {
  const folder = makeSkill(
    skill({ header: 'name: Demo\ndescription: Tidy tables.\nmodel: small\nallowed_tools: Read' }),
  );
  const levels = (host) => checkSkill(folder, { host }).findings.map(({ line, severity }) => `${line} ${severity}`);
  expect(levels(undefined)).toEqual(['2 warning', '2 warning', '5 warning']);
  expect(levels('portable')).toEqual(['2 error', '2 error', '4 error', '5 error']);
  expect(levels('codex')).toEqual(['2 warning', '2 info', '4 warning', '5 warning']);
  expect(checkSkill(folder).findings[2].message).toContain('Did you mean "allowed-tools"?');
});

test('a tag, a reserved word and a missing script are errors for portable', () => {
  const text = skill({ header: 'name: claude\ndescription: Fills a <table>.', body: 'Run `python scripts/fill.py`.' });
  const folder = join(tempFolder({ 'claude/SKILL.md': text }), 'claude');
  const levels = (host) => checkSkill(folder, { host }).findings.map(({ rule, severity }) => `${rule} ${severity}`);
  expect(levels('portable')).toEqual(['name-reserved error', 'description-tag error', 'script-missing error']);
  expect(levels('codex')).toEqual(['name-reserved info', 'description-tag warning', 'script-missing warning']);
});

test('a duplicate name is reported on its line, even if the key is quoted', () => {
  const text = skill({ header: 'description: Tidy tables.\n"name": demo' });
  const [{ findings }] = checkSkills([makeSkill(text), makeSkill(text)]);
  expect(findings).toMatchObject([{ rule: 'name-duplicate', line: 3 }]);
});

test('well-named empty headings score 0', () => {
  const headingsOnly = checkSkill(
    makeSkill(skill({ body: '# Demo\n\n## Usage\n\n## Examples\n\n<!-- later -->\n\n## Tests' })),
  );
  expect(headingsOnly.scores).toMatchObject({ accuracy: 0, coverage: 0, reliability: 0, efficiency: 0 });
  expect(Object.values(checkSkill(makeSkill(skill())).scores)).toEqual([1, 1, 1, 1, 1, 1]);
});

test.each(['\n', '\r\n', '\r'])('line endings %j change nothing, and a BOM adds one finding', (ending) => {
  const text = skill({
    header: 'name: demo\ndescription: >\n  Tidy\n  tables.\nowner: docs',
    body: '[a](gone.md)\n\n```sh\nmake',
  });
  const expected = ['unknown-key:6', 'link-broken:9', 'fence-unclosed:11'];
  expect(rulesOf(makeSkill(text.replaceAll('\n', ending)))).toEqual(expected);
  expect(rulesOf(makeSkill(`\ufeff${text.replaceAll('\n', ending)}`))).toEqual(['bom:1', ...expected]);
});

test.each([
  [Buffer.from(`\ufeff${skill()}`, 'utf16le'), 'encoding', /UTF-16/],
  [Buffer.from(skill(), 'utf16le'), 'encoding', /UTF-16/],
  [Buffer.from(skill({ body: 'Café' }), 'latin1'), 'encoding', /line 6 has bytes of another encoding/],
  ['x'.repeat(5 * 2 ** 20 + 1), 'limit-exceeded', /5,242,881 bytes, and the limit is 5 MB/],
  [skill({ body: '>'.repeat(101) }), 'limit-exceeded', /100 deep/],
])('unreadable file %# is one error that names the cause', (bytes, rule, message) => {
  const { findings, scores } = checkSkill(makeSkill(bytes));
  expect(findings).toMatchObject([{ rule, severity: 'error', message: expect.stringMatching(message) }]);
  expect(Math.max(...Object.values(scores))).toBe(0);
});

test('a rule stops at 100 findings, and says so', () => {
  const { findings } = checkSkill(makeSkill(skill({ body: '[a](gone.md)\n'.repeat(300) })));
  expect(findings).toHaveLength(100);
  expect(findings[99].message).toContain('More follow');
});

test('two skills may not share a name, unless they are in different plugins', () => {
  const folders = ['a/demo', 'b/demo', 'plugin/skills/demo'];
  const top = tempFolder({
    ...Object.fromEntries(folders.map((path) => [`${path}/SKILL.md`, skill()])),
    'plugin/.claude-plugin/plugin.json': '{}',
  });
  const reports = checkSkills(folders.map((path) => join(top, path)));
  expect(reports.map(({ findings }) => findings.map(({ rule }) => rule))).toEqual([
    ['name-duplicate'],
    ['name-duplicate'],
    [],
  ]);
  expect(reports[0].scores.trigger_quality).toBeLessThan(1);
});

test('the manual lists every rule with its severity and dimension', () => {
  const manual = read(import.meta.dirname, '../../../docs/skill-check.md').replace(/ +/g, ' ');
  for (const [id, { severity, dimension }] of Object.entries(RULES))
    expect(manual).toContain(`| \`${id}\` | ${severity} | ${dimension} |`);
});
