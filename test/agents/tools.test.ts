import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createAgent } from '../../src/agents/drivers/create.js';
import { read, tempFolder } from '../helpers/files.js';
import { needs } from '../helpers/needs.js';
import { APIS } from './helpers/apis.js';
import { connect } from './helpers/back-end-cases.js';
import { testClient } from './helpers/client.js';
import { KEY } from './helpers/model-server.js';

const api = APIS[2];
const done = { reply: { summary: 'done' } };

/** Has a model make these tool calls in `cwd`, and returns what it was told. */
async function useTools(cwd, calls, options = {}) {
  const moves = calls.map(([tool, input]) => ({ tool, input }));
  const { turns } = await connect(api, ({ results }) => moves[results.length] ?? done);
  expect(await testClient().ask(await createAgent(api.spec, options), { cwd, canEdit: true })).toMatchObject({
    ok: true,
  });
  expect(turns.at(-1).results).toHaveLength(calls.length);
  return turns.at(-1).results;
}

test('no file tool reaches outside the worktree or into .git', async () => {
  const top = tempFolder({ 'work/.git/config': 'private', 'work-2/file': 'private' });
  const [cwd, outside] = [join(top, 'work'), join(top, 'work-2')];
  const links = { folder: outside, file: join(outside, 'file'), dangling: join(outside, 'new'), inner: '.git' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  const paths = [
    '../work-2/file',
    join(outside, 'file'),
    'folder/file',
    'folder/new/deep',
    'file',
    'dangling',
    '.git/config',
    '.GIT/config',
    'inner/config',
  ];
  const input = { content: 'x', old_text: 'private', new_text: 'x', pattern: '.' };
  expect(await useTools(cwd, [['search', { pattern: 'private' }]])).toEqual(['No matches.']);
  for (const tool of ['read', 'write', 'edit', 'list', 'search']) {
    const refusals = await useTools(
      cwd,
      paths.map((path) => [tool, { ...input, path }]),
    );
    expect(refusals.filter((told) => !told.includes('Refused'))).toEqual([]);
  }
  expect(readdirSync(outside)).toEqual(['file']);
  expect([read(outside, 'file'), read(cwd, '.git/config')]).toEqual(['private', 'private']);
});

test('the read tools enter a readable folder, and no tool writes there or goes further', async () => {
  const top = tempFolder({
    'skill/a.md': 'shared',
    'skill/.git/config': 'private',
    'data/answers': 'private',
    other: 'private',
  });
  const [cwd, skill, data] = [tempFolder(), join(top, 'skill'), join(top, 'data')];
  symlinkSync(join(top, 'other'), join(skill, 'link'));
  symlinkSync(skill, join(cwd, 'linked'));
  const paths = { readable: [skill, data], hidden: [join(data, 'answers')], writable: [cwd], readOnly: [] };
  const [listed, found, throughLink, ...refusals] = await useTools(
    cwd,
    [
      ['list', { path: skill }],
      ['search', { path: skill, pattern: 'shared|private' }],
      ['read', { path: 'linked/a.md' }],
      ...['../other', 'link', '.git/config', '../data/answers'].map((path) => ['read', { path: `${skill}/${path}` }]),
      ['search', { path: data, pattern: '.' }],
      ['write', { path: join(skill, 'a.md'), content: 'x' }],
      ['edit', { path: 'linked/a.md', old_text: 'shared', new_text: 'x' }],
    ],
    { isolate: () => paths },
  );
  expect([listed, found, throughLink]).toEqual(['a.md\nlink', `${skill}/a.md:1:shared\n`, 'shared']);
  expect(refusals.filter((told) => !told.includes('Refused'))).toEqual([]);
  expect(read(skill, 'a.md')).toBe('shared');
});

test('the file tools list, page, search, write and edit', async () => {
  const long = Array.from({ length: 5000 }, (_, index) => `line ${String(index + 1).padEnd(4)}`).join('\n');
  const latin1 = Buffer.from('caf\xe9', 'latin1');
  const cwd = tempFolder({ '.git': '', 'src/a.js': '\ufeffone\r\ntwo\r\ntwo\r\n', long, latin1 });
  const told = await useTools(cwd, [
    ['list', {}],
    ['read', { path: 'long' }],
    ['read', { path: 'long', first_line: 5000 }],
    ['search', { pattern: '^line (17|-x) ' }],
    ['edit', { path: 'src/a.js', old_text: 'two', new_text: '2' }],
    ['edit', { path: 'src/a.js', old_text: 'one\ntwo', new_text: '$&\n2' }],
    ['edit', { path: 'latin1', old_text: 'caf', new_text: 'x' }],
    ['write', { path: 'new/b.js', content: 'b' }],
  ]);
  expect(told).toEqual([
    'latin1\nlong\nsrc/',
    expect.stringMatching(/line 4000\n\[5000 lines. Go on with first_line 4001.\]$/),
    'line 5000',
    'long:17:line 17  \n',
    expect.stringContaining('occurs 2 times'),
    'Edited.',
    expect.stringContaining('not UTF-8'),
    'Written.',
  ]);
  expect([read(cwd, 'src/a.js'), read(cwd, 'new/b.js')]).toEqual(['\ufeff$&\r\n2\r\ntwo\r\n', 'b']);
});

test('the shell has no key, and writes only in the worktree', async (context) => {
  needs(context, 'bwrap');
  const [cwd, outside] = [tempFolder({ '.git': 'gitdir: elsewhere' }), tempFolder()];
  const sandbox = { sandbox: 'required', sandbox_network: false, writable_paths: [] };
  const command = `env; touch inside ${outside}/new; echo > .git; exit 4`;
  const [told] = await useTools(cwd, [['shell', { command }]], { sandbox });
  expect(told).toMatch(/PATH=.*\[exit code 4\]/s);
  expect(told).not.toMatch(new RegExp(`${KEY}|OPENAI_API_KEY`));
  expect([existsSync(join(cwd, 'inside')), existsSync(join(outside, 'new'))]).toEqual([true, false]);
  expect(read(cwd, '.git')).toBe('gitdir: elsewhere');
});

test('a model that never stops calling tools is stopped at the cap', async () => {
  const { turns } = await connect(api, () => ({ tool: 'list', input: {} }));
  const { ask, client } = testClient({ maxCostUsd: 1, prices: { 'qwen3:8b': { input: 300, output: 0 } } });
  expect(await ask(await createAgent(api.spec))).toMatchObject({ ok: false, kind: 'budget' });
  expect(turns).toHaveLength(3);
  expect(client.spending().cost_usd).toBe(0.9);
});

test('a rate limit in mid-conversation does not throw away the steps before it', async () => {
  const moves = [{ tool: 'list', input: {} }, { status: 429, message: 'Slow down' }, done];
  await connect(api, () => moves.shift());
  const { ask, events } = testClient();
  expect(await ask(await createAgent(api.spec))).toMatchObject({ ok: true });
  expect(events.map(({ type }) => type)).toEqual(['call_started', 'call_finished']);
});

test('a shell command that hangs ends with the time limit of the call', async () => {
  await connect(api, () => api.shell('sleep 600'));
  const answer = await testClient({ timeoutMs: 300 }).ask(await createAgent(api.spec), {
    cwd: tempFolder(),
    canEdit: true,
  });
  expect(answer).toMatchObject({ ok: false, kind: 'timeout' });
});

test("a slow model is not cut off by the time limit of Node's fetch", async () => {
  const { url } = await connect(api, () => sleep(2000, done));
  const pool = Symbol.for('undici.globalDispatcher.1');
  await fetch(`${url}/health`);
  const usual = globalThis[pool];
  globalThis[pool] = new usual.constructor({ headersTimeout: 1 });
  onTestFinished(() => {
    globalThis[pool] = usual;
  });
  const { ask } = testClient({ maxCalls: 1 });
  expect(await ask(await createAgent(api.spec))).toMatchObject({ ok: true });
});
