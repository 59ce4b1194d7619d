import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { applyEdit } from '../../src/markdown/edit.js';
import { readJson } from '../helpers/files.js';

describe.each(readJson(import.meta.dirname, 'fixtures/edits.json'))('$name', (example) => {
  test.each([
    ['flat', { id: 'C001', ...example.edit }],
    ['in execution_plan', { id: 'C001', execution_plan: example.edit }],
  ])('%s', (_, candidate) => {
    const { status, text, reason } = applyEdit(example.before, candidate);
    expect(status).toBe(example.status);
    if (status === 'failure') expect(reason).toMatch(/\w/);
    if ('after' in example) return expect(text).toBe(example.after);
    expect(parse(text.split(/^---\n/m)[1], { version: '1.1' })).toEqual(example.frontmatter);
    for (const kept of example.keeps) expect(text).toContain(kept);
  });
});

const replace = (heading, content) => ({ action: 'replace', heading, content });

test.each([
  ['an empty section', '## A\n## B\n', replace('A', 'x'), '## A\n\nx\n## B\n'],
  ['a heading that ends the file', '## A', replace('A', 'x'), '## A\n\nx'],
  ['lone CRs', '## A\r\rold\r\r## B\r', replace('A', 'x\ny'), '## A\r\rx\ry\r\r## B\r'],
  ['a BOM before the first heading', '\ufeff# A\n\nold\n', replace('A', '# B\nx'), '\ufeff# B\n\nx\n'],
  ['another Unicode form', '## Cafe\u0301\n\nold\n', replace('Caf\u00e9', 'x'), '## Cafe\u0301\n\nx\n'],
  ['a level that settles a tie', '## A\n\n### A\n\nold\n', replace('### A', 'x'), '## A\n\n### A\n\nx\n'],
  ['a path that skips a level', '# A\n## B\n### C\n\nold\n', replace(['A', 'C'], 'x'), '# A\n## B\n### C\n\nx\n'],
  [
    'text that would join an underlined heading',
    '## A\n```\n```\nB\n---\n',
    replace('A', 'x'),
    '## A\n\nx\n\nB\n---\n',
  ],
  [
    'a deletion that would join two lines',
    'text\n## A\n\nB\n---\n',
    { action: 'delete_markdown_section', heading: 'A' },
    'text\n\nB\n---\n',
  ],
  ['an empty file', '', { action: 'append', content: '\n\n## A\n\n' }, '## A\n'],
  ['a file that ends in a blank line', 'x\n\n', { action: 'append', content: '## A' }, 'x\n\n## A\n'],
  [
    'lines with their own structure',
    '## A\n\nold\n',
    { action: 'replace', section_heading: '## A', content_lines: ['Do:', '1. this'] },
    '## A\n\nDo:\n1. this\n',
  ],
  [
    'plain lines before a section',
    '## A\n',
    { action: 'insert_before', section_heading: 'A', content_lines: ['x'] },
    '- x\n\n## A\n',
  ],
  [
    'LF text in a CRLF file',
    'a\r\nb\r\nc\r\n',
    { action: 'replace_text', old: 'a\nb', new: 'x\ny' },
    'x\r\ny\r\nc\r\n',
  ],
  [
    'context lines with odd endings',
    'a\r\nb\nc\n',
    { action: 'replace_text', old: 'a\nb', new: 'a\nB' },
    'a\r\nB\nc\n',
  ],
])('edits %s', (_, before, edit, after) => {
  expect(applyEdit(before, edit)).toMatchObject({ status: 'success', text: after });
});

test.each([
  ['a: 1 # why\n', { a: ['x', 'y, z'] }, 'a: [x, "y, z"] # why\n'],
  ["a: 'x'\n", { a: 'new' }, "a: 'new'\n"],
  ['a: > # why\n  x\n  y\n\n# next\nb: 1\n', { a: 'z' }, 'a: z # why\n\n# next\nb: 1\n'],
  ['a:\n- x\n- z\nb: 1\n', { a: ['w'] }, 'a:\n- w\nb: 1\n'],
  ['a:\nb: 1\n', { a: { c: 'on' } }, 'a:\n  c: "on"\nb: 1\n'],
  ['a: {"x": 1}\n', { a: { x: 2, z: 'p, q' } }, 'a: {"x": 2, z: "p, q"}\n'],
  [
    'a:\n  x: 1\n# next\nb: 12345678901234567890\n',
    { a: { z: 2 } },
    'a:\n  x: 1\n  z: 2\n# next\nb: 12345678901234567890\n',
  ],
  ['', { a: 'one\n---\ntwo' }, 'a: "one\\n---\\ntwo"\n'],
  ['a: 1\n', JSON.parse('{"__proto__": {"b": 1}}'), 'a: 1\n__proto__:\n  b: 1\n'],
])('sets frontmatter in %j', (before, fields, after) => {
  const edit = { action: 'update_yaml', frontmatter_updates: fields };
  expect(applyEdit(`---\n${before}---\nx`, edit).text).toBe(`---\n${after}---\nx`);
});

test.each([
  ['## Usage\n\n## Other\n', replace('usage', 'x'), /nearest: "## Usage" \(line 1\)/],
  ['## A\n\n## A\n', replace('A', 'x'), /lines 1, 3/],
  ['- ## A\n\n> ## A\n', replace('A', 'x'), /no headings/],
  ['## A\n\n## B\n', replace('A', '<!-- x'), /swallow the heading "## B" on line 3/],
  ['```\nx\n', { action: 'append', content: '## A' }, /leaves open/],
  ['## A\n', replace('A', ' \n'), /"content" is empty/],
  ['## A\n', replace(7, 'x'), /"heading" is a number/],
  ['## A\n', replace('A', '\ud800'), /not UTF-8/],
  ['## A\n', { action: 'rewrite' }, /"rewrite". Use one of: append_markdown_section/],
  ['## A\n', null, /An edit is an object/],
  ['aaa', { action: 'replace_text', old: 'aa', new: 'b' }, /more than once/],
  ['a', { action: 'replace_text', old: 'a', new: 'é'.repeat(2_700_000) }, /5,400,000 bytes, and the limit is 5 MB/],
  ['---\na: &x 1\nb: *x\n---\n', { action: 'update_yaml', fields: { a: 2 } }, /anchor/],
  [`${'>'.repeat(200)}\n## A\n`, replace('A', 'x'), /more than 100 deep/],
])('refuses case %#', (before, edit, reason) => {
  expect(applyEdit(before, edit)).toMatchObject({
    status: 'failure',
    text: before,
    reason: expect.stringMatching(reason),
  });
});

test.each([
  { action: 'append', content: '## X\n\na\n\n## Y\n\nb' },
  { action: 'append', content: 'A closing remark.' },
  { action: 'insert_before', before_heading: 'A', content: '## X\n\na' },
])('adds nothing the second time: %j', (edit) => {
  const first = applyEdit('# T\r\n\r\n## A\r\n', edit);
  expect([first.status, applyEdit(first.text, edit).status]).toEqual(['success', 'no_change']);
});
