import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { oracle } from '../../bench/skill-corpus/oracle.js';
import { applyEdit } from '../../src/markdown/edit.js';
import { parseFrontmatter } from '../../src/markdown/frontmatter.js';
import { parseSections } from '../../src/markdown/sections.js';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 5, numRuns: 400 });
const lf = (text) => text.replace(/\r\n?/g, '\n');

// Each @ becomes a different number, so that no two headings have the same title.
const BLOCKS = [
  '# H@',
  '## H@',
  '## H@ ##',
  '  ### 見出し@',
  '\nH@\n===',
  '\nH@\n---',
  'text @  ',
  '',
  '',
  ' \t',
  '😀 $& \\',
  '- item\n  ## in a list',
  '> # quoted',
  '```sh\n# comment\n```',
  '~~~~\n```\n## no\n~~~~',
  '    # code',
  '<!--\n# hidden\n-->',
  '<div>\n',
  '***',
];
const ending = fc.constantFrom('\n', '\r\n', '\r');
const saved = (lines) =>
  fc
    .tuple(
      lines,
      fc.oneof(
        ending.map((one) => [one]),
        fc.array(fc.constantFrom('\n', '\r\n'), { minLength: 2 }),
      ),
      fc.constantFrom('', '\ufeff'),
    )
    .map(([text, endings, bom]) => {
      let index = 0;
      return bom + text.replace(/\n/g, () => endings[index++ % endings.length]);
    });
const file = saved(
  fc
    .tuple(
      fc.constantFrom('', '---\n# note\nname: x\n---\n'),
      fc.array(fc.constantFrom(...BLOCKS), { maxLength: 14 }),
      fc.constantFrom('', '\n', '\n\n'),
    )
    .map(
      ([head, blocks, tail]) =>
        head + ['## First', ...blocks].map((block, index) => block.replace('@', index)).join('\n') + tail,
    ),
);
const content = fc.constantFrom(
  'NEW',
  'NEW\r\nlines\n',
  '- NEW',
  '```\n# NEW\n```',
  '###### NEW\n\nx',
  '<div>NEW</div>',
);

test('sections are those of commonmark.js', () => {
  holds(file, (text) => {
    const { lines, sections } = oracle(text);
    const offset = (index) => Math.max(lines.slice(0, index).join('').length, Number(text.startsWith('\ufeff')));
    expect(parseSections(text)).toMatchObject(
      sections.map(({ level, first, body, end }) => ({
        level,
        line: first + 1,
        start: offset(first),
        bodyStart: offset(body),
        end: offset(end),
      })),
    );
  });
});

test('a section edit changes its own range and no other byte', () => {
  const action = fc.constantFrom('append', 'replace', 'insert_before', 'delete_markdown_section');
  holds(file, action, fc.nat(), content, (text, action, pick, content) => {
    const sections = parseSections(text);
    const { title, start, bodyStart, end } = sections[pick % sections.length];
    const [from, to] = {
      append: [text.length, text.length],
      replace: [bodyStart, end],
      insert_before: [start, start],
      delete_markdown_section: [start, end],
    }[action];
    const result = applyEdit(text, { action, content, ...(action !== 'append' && { heading: title }) });
    if (result.status === 'failure') {
      // An edit fails only if an indented heading would become part of a list.
      expect(result).toMatchObject({ text, reason: expect.stringContaining('見出し') });
      return;
    }
    const rest = result.text.length - (text.length - to);
    expect(result.text.slice(0, from)).toBe(text.slice(0, from));
    expect(result.text.slice(rest)).toBe(text.slice(to));
    expect(lf(result.text.slice(from, rest)).trim()).toBe(action.startsWith('delete') ? '' : lf(content).trim());
  });
});

test('replace_text changes the one match and no other byte', () => {
  holds(file, fc.nat(), fc.string({ unit: 'grapheme' }), (whole, pick, fresh) => {
    const points = whole.match(/\r\n|./gsu);
    const [head, tail] = [points.slice(0, pick % points.length).join(''), points.slice(pick % points.length).join('')];
    const result = applyEdit(`${head}«a\r\nb»${tail}`, { action: 'replace_text', old: '«a\nb»', new: fresh });
    expect(result.text).toBe(head + fresh + tail);
  });
});

const ENTRIES = [
  'K:   plain   # why',
  'K: "quoted"',
  "K: 'one'",
  'K: >-\n  folded\n  text',
  'K: |\n  literal\n\n  text',
  'K:',
  'K: 1.10',
  'K: [a,  b]',
  'K: { x: 1 }',
  'K: {}',
  'K:\n- a\n- b',
  'K:\n    x: 1 # why\n    y:\n        - z',
  'K: two\n  lines',
  '# comment\nK: ~',
  'K:\n  {\n    "x": 1,\n  }',
];
const awkward = fc.constantFrom(
  'yes',
  '1.10',
  '',
  ' x ',
  'a: b',
  '#',
  '- a',
  'a\nb\n',
  '---',
  '"',
  "'",
  '\\',
  '[a]',
  '2020-01-01',
  '\u2028',
  '\u0085',
  'a, b',
);
const value = fc.letrec((tie) => ({
  any: fc.oneof(
    { maxDepth: 2 },
    awkward,
    fc.string(),
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(tie('any'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom('x', 'y', 'new key'), tie('any'), { noNullPrototype: true }),
  ),
})).any;
const isMap = (one) => one?.constructor === Object;
const merged = (old, fresh) =>
  isMap(old) && isMap(fresh)
    ? { ...old, ...Object.fromEntries(Object.entries(fresh).map(([key, one]) => [key, merged(old[key], one)])) }
    : fresh;

test('setting a frontmatter key gives that value and leaves every other field alone', () => {
  const entries = fc.array(fc.constantFrom(...ENTRIES), { maxLength: 5 });
  holds(entries, ending, fc.nat(), value, (shapes, eol, pick, fresh) => {
    const parts = shapes.map((shape, index) => `${shape.replace('K', `k${index}`)}\n`.replaceAll('\n', eol));
    const index = pick % (parts.length + 1);
    const head = `\ufeff---${eol}${parts.slice(0, index).join('')}`;
    const tail = `${parts.slice(index + 1).join('')}---${eol}Body\n`;
    const fields = { [`k${index}`]: fresh };
    const result = applyEdit(head + (parts[index] ?? '') + tail, { action: 'update_yaml', fields });
    expect(result.status).not.toBe('failure');
    expect([result.text.slice(0, head.length), result.text.slice(-tail.length)]).toEqual([head, tail]);
    expect(parseFrontmatter(result.text).fields).toEqual(merged(parse(lf(parts.join(''))) ?? {}, fields));
  });
});
