import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collectFeedback } from '../../../src/skill/feedback/collect.js';
import { readLines } from '../../../src/skill/feedback/lines.js';
import { read, tempFolder } from '../../helpers/files.js';

const FIXTURES = fileURLToPath(new URL('fixtures', import.meta.url));

async function collect(sessions, options = {}) {
  const output = options.output ?? join(tempFolder(), 'feedback.jsonl');
  const summary = await collectFeedback({ sessions: [sessions], snippets: true, overwrite: false, ...options, output });
  const events = read(output)
    .split('\n')
    .flatMap((line) => (/^\{.*\}$/.test(line) ? JSON.parse(line) : []));
  return { ...summary, output, events, said: events.map((event) => `${event.skill_id} ${event.outcome}`) };
}

const line = (type, content, more = {}) =>
  `${JSON.stringify({ type, message: { content }, timestamp: '2026-05-01T00:00:00Z', ...more })}\n`;
const user = (content, more = {}) => line('user', content, more);
const agent = (text) => line('assistant', [{ type: 'text', text }]);
const use = (skill, more = {}) =>
  line('assistant', [{ type: 'tool_use', id: 'u1', name: 'Skill', input: { skill } }], more);
const session = (...lines) => tempFolder({ 'project/s.jsonl': lines.join('') });

test("the real programs' transcripts", async () => {
  const { events, ...summary } = await collect(FIXTURES);
  expect(events.map((event) => [event.skill_id, event.outcome, event.user_message_snippet])).toEqual([
    ['tidy-csv', 'correction', '不对，日期格式错了，重新来'],
    ['tidy-csv', 'acceptance', 'Great, no errors now'],
    ['tidy-csv', 'correction', "No, that's wrong: you dropped the header row."],
    ['tidy-csv', 'acceptance', '很好，没有问题了'],
    ['tidy-csv', 'partial', 'Thanks, but you forgot the totals.'],
  ]);
  expect(events[4]).toMatchObject({ dimension_hint: 'coverage', session_id: expect.stringMatching(/^[\da-f-]{36}$/) });
  expect(summary).toMatchObject({
    files: 7,
    torn: 0,
    unknown: 0,
    skills: [{ skill_id: 'tidy-csv', correction_rate: 0.5 }],
  });
  expect(statSync(summary.output).mode & 0o077).toBe(0);
});

test.each([
  ['a plugin prefix', [use('kit:a'), user('Wrong')], ['a correction']],
  [
    'lines that are not the user',
    [
      use('a'),
      user('Wrong', { isMeta: true }),
      user('Wrong', { isSidechain: true }),
      user('<system-reminder>That is wrong</system-reminder>'),
      user('[Request interrupted by user]'),
      user('Thanks'),
    ],
    ['a acceptance'],
  ],
  [
    'a complaint about the next piece of work',
    [use('a'), user('Write the notes'), agent('Done.'), user('Wrong')],
    ['a acceptance'],
  ],
  [
    'an answer and a nudge',
    [use('a'), agent('Drop them?'), user('No'), agent('Hm.'), user('continue'), agent('Done.'), user('Wrong')],
    ['a correction'],
  ],
  ['built-in commands', [use('a'), user('<command-name>/model</command-name>'), user('Wrong')], ['a correction']],
  ['a cleared conversation', [use('a'), user('<command-name>/clear</command-name>'), user('Wrong')], []],
  [
    'a skill that did not load',
    [use('a'), user([{ type: 'tool_result', tool_use_id: 'u1', is_error: true }]), user('Wrong')],
    [],
  ],
  ['no reply yet', [use('a'), agent('Done.')], []],
])('%s', async (_, lines, said) => {
  expect((await collect(session(...lines))).said).toEqual(said);
});

test('torn, unknown and oversized lines are counted, and a reply with a screenshot is still read', async () => {
  const image = { type: 'image', source: { data: 'A'.repeat(3e6) } };
  const odd = ['{"type":"user","mess\n', '{"type":"novel"}\n', 'null\n', `[${'1,'.repeat(6e5)}1]\n`];
  const result = await collect(
    session(use('a'), ...odd, user([image, { type: 'text', text: 'That is wrong' }]), '{"ty'),
  );
  expect(result).toMatchObject({ said: ['a correction'], lines: 7, torn: 2, unknown: 2, oversized: 1 });
});

test('a giant line stays JSON wherever its strings are cut', () => {
  const path = join(tempFolder(), 'giant.jsonl');
  const piece = fc.string({
    unit: fc.constantFrom('"', '\\', '\u0001', 'é', '汉', 'u', '\n'),
    minLength: 1,
    maxLength: 7,
  });
  const property = fc.property(piece, (text) => {
    writeFileSync(path, `1\n${JSON.stringify({ long: text.repeat(1.1e6 / text.length), after: text })}\n2`);
    const [first, giant, last] = [...readLines(path)].map((json) => JSON.parse(json));
    expect([first, giant.after, last, giant.long.startsWith(text)]).toEqual([1, text, 2, true]);
  });
  fc.assert(property, { seed: 1, numRuns: 12 });
});

test('only new events are added, also from a copied session and after an editor saved the file', async () => {
  const real = read(FIXTURES, 'claude/chinese.jsonl');
  const folder = tempFolder({ 'a.jsonl': real, 'fork.jsonl': real.replace(/"sessionId":"\w/g, '"sessionId":"x') });
  const { output, added } = await collect(folder);
  const saved = `\ufeff${read(output).trimEnd()}\r\n{"torn`;
  writeFileSync(output, saved);
  expect([added, (await collect(folder, { output })).added, read(output)]).toEqual([1, 0, saved]);
  appendFileSync(join(folder, 'a.jsonl'), use('b') + user('Thanks'));
  expect(await collect(folder, { output })).toMatchObject({
    added: 1,
    damaged: 1,
    said: ['b acceptance'],
    skills: [{}, {}],
  });
  expect(read(output).startsWith(`${saved}\n`)).toBe(true);
  expect((await collect(folder, { output, overwrite: true })).said).toEqual(['tidy-csv correction', 'b acceptance']);
});

test('a file that is not feedback is left alone', async () => {
  const output = join(tempFolder({ 'notes.md': 'Mine\n' }), 'notes.md');
  await expect(collect(FIXTURES, { output })).rejects.toThrow('not a feedback file');
  expect(read(output)).toBe('Mine\n');
});

test('filters, and what is stored of the words', async () => {
  const early = { timestamp: '2020-01-01T00:00:00Z' };
  const folder = session(
    use('a'),
    user('Wrong, the password is swordfish', early),
    agent(''),
    use('b'),
    user('Plan my trip'),
  );
  expect((await collect(folder)).events.map((event) => event.user_message_snippet)).toEqual([
    'Wrong, the password is [masked]',
    '',
  ]);
  expect((await collect(folder, { skills: ['a'], snippets: false })).events).toMatchObject([
    { skill_id: 'a', user_message_snippet: '' },
  ]);
  expect((await collect(folder, { since: Date.parse('2021-01-01') })).said).toEqual(['b acceptance']);
});
