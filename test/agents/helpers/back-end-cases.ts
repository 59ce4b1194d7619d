import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { createAgent } from '../../../src/agents/drivers/create.js';
import { read, tempFolder } from '../../helpers/files.js';
import { git, makeRepo } from '../../helpers/git.js';
import { filesHolding, testClient } from './client.js';
import { KEY, startModel } from './model-server.js';

export const done = { reply: { summary: 'done' } };

/** Points a back end at a scripted model for the length of one test. */
export async function connect(backEnd, script) {
  const model = await startModel(script);
  for (const [name, value] of Object.entries(backEnd.environment(model.url))) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  return model;
}

/** A back end, its scripted model and a checkout to work in. `limits` are the client's. */
export async function setUpCall(backEnd, script, { files = {}, ...limits } = {}) {
  const model = await connect(backEnd, script);
  const repo = makeRepo({ 'a.txt': 'the old text\n', ...files });
  const cwd = join(tempFolder(), 'work tree');
  git(repo, 'clone', '-q', '--shared', '.', cwd);
  const opened = testClient(limits);
  const agent = await createAgent(backEnd.spec);
  return { ...opened, model, repo, cwd, ask: (request = {}) => opened.ask(agent, { cwd, ...request }) };
}

/**
 * What every back end must do. `backEnd` has its `spec`, the `environment(url)` that points it at a server, and its
 * own tool calls: `shell(command)`, `read(path)` and `writes(path)`. `strict`: its replies are held to strict mode.
 */
export function backEndCases(backEnd) {
  const setUp = (script, files) =>
    setUpCall(backEnd, script, { files, prices: { [backEnd.spec]: { input: 10, output: 100 } } });

  test('edits its worktree and nothing else, and reports what it used', async () => {
    const files = { 'opencode.json': '{}\n', '.opencode/notes.md': 'mine\n' };
    const edit = backEnd.shell('echo new > a.txt');
    const { ask, cwd, repo, folder, client } = await setUp(({ results }) => (results.length ? done : edit), files);
    const before = readdirSync(join(repo, '.git'));
    expect(await ask({ role: 'executor', canEdit: true })).toMatchObject({ ok: true, value: { summary: 'done' } });
    expect(read(cwd, 'a.txt')).toBe('new\n');
    expect(git(cwd, 'status', '--porcelain', '--ignored')).toBe(' M a.txt');
    expect(git(repo, 'status', '--porcelain', '--ignored')).toBe('');
    expect(readdirSync(join(repo, '.git'))).toEqual(before);
    expect(JSON.parse(read(folder, 'round_1/call/1.reply.json')).usage).toMatchObject({ input_tokens: 2000 });
    expect(client.spending().cost_usd).toBeGreaterThan(0);
  });

  test('lets a read-only role read, and not write', async () => {
    const { ask, cwd, model } = await setUp(({ results }) => moves[results.length] ?? done);
    const moves = [
      backEnd.read(join(cwd, 'a.txt')),
      backEnd.shell('echo new > a.txt'),
      ...backEnd.writes(join(cwd, 'b.txt')),
    ];
    expect(await ask()).toMatchObject({ ok: true });
    const { results } = model.turns.at(-1);
    expect(results).toHaveLength(moves.length);
    expect(results[0]).toContain('the old text');
    expect(git(cwd, 'status', '--porcelain', '--ignored')).toBe('');
  });

  // Shows that the test above tried calls which do work.
  test('lets an editing role write by the same calls', async () => {
    const { ask, cwd } = await setUp(({ results }) => moves[results.length] ?? done);
    const moves = backEnd.writes(join(cwd, 'b.txt'));
    expect(await ask({ role: 'executor', canEdit: true })).toMatchObject({ ok: true });
    expect(existsSync(join(cwd, 'b.txt'))).toBe(true);
  });

  test('stops on a 401 with the remedy, and keeps the key off the disk', async () => {
    const { ask, folder, client } = await setUp(() => ({ status: 401, message: `Bad key ${KEY}` }));
    const error = await ask().catch((thrown) => thrown);
    expect(error.message).toMatch(/could not log in.*(API_KEY|auth login)/s);
    expect(error.message).not.toContain(KEY);
    expect(filesHolding(folder, KEY)).toEqual([]);
    expect(client.spending().calls).toBe(0);
  });

  test('stops when there is no key', async () => {
    const { ask } = await setUp(() => ({ status: 401, message: 'No key' }));
    for (const [name, value] of Object.entries(process.env)) if (value === KEY) vi.stubEnv(name, undefined);
    await expect(ask()).rejects.toThrow('could not log in');
  });

  test('stops when there is no such model', async () => {
    const { ask } = await setUp(() => ({ status: 404, message: 'No such model' }));
    const agent = await createAgent(`${backEnd.spec}-typo`);
    await expect(ask({ agent })).rejects.toThrow("Check the model's name");
  });

  test("gets a long prompt whole, and runs none of the repository's hooks", async () => {
    const hooks = JSON.stringify({
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] },
    });
    const files = { '.claude/settings.json': hooks, '.gemini/settings.json': hooks, '.codex/hooks.json': hooks };
    const { ask, cwd, model } = await setUp(() => done, files);
    const prompt = `/help with @a.txt\n${'  "Größe" $HOME `x` \\n\n'.repeat(7000)}The end.`;
    expect(await ask({ prompt })).toMatchObject({ ok: true });
    expect(model.turns[0].prompt.includes(prompt)).toBe(true);
    expect(git(cwd, 'status', '--porcelain', '--ignored')).toBe('');
  });

  test('waits out a 429 without using a retry', async () => {
    const limited = () => !events.some(({ type }) => type === 'rate_limited');
    const { ask, events, client } = await setUp(() => (limited() ? { status: 429, message: 'Slow down' } : done));
    expect(await ask()).toMatchObject({ ok: true });
    expect(events.filter(({ type }) => type === 'call_started').map(({ attempt }) => attempt)).toEqual([1, 1]);
    expect(client.spending().calls).toBe(1);
  });

  test('quotes a prose reply in the retry', async () => {
    const script = ({ prompt }) =>
      prompt.includes('JSON was asked for: All is well.') ? done : { prose: 'All is well.' };
    const { ask, client } = await setUp(script);
    expect(await ask()).toMatchObject({ ok: true, value: { summary: 'done' } });
    expect(client.spending().calls).toBe(2);
  });

  test('carries optional, nullable and free-form fields, and talk of rate limits', async () => {
    const reply = z.object({
      summary: z.string().min(1),
      note: z.string().optional(),
      reason: z.string().nullable(),
      edit: z.record(z.string(), z.unknown()),
    });
    const value = {
      summary: 'Handle 429: rate limit, 401 Unauthorized',
      reason: null,
      edit: { action: 'cut', n: [1] },
    };
    const sent = backEnd.strict ? { ...value, note: null, edit: JSON.stringify(value.edit) } : value;
    const { ask, client } = await setUp(() => ({ reply: sent }));
    expect((await ask({ reply, role: 'researcher' })).value).toEqual(value);
    expect(client.spending().calls).toBe(1);
  });
}
