import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { readSpool, recoverReply, spooled, writeNote } from '../../src/agents/drivers/captured-output.js';
import { createAgent } from '../../src/agents/drivers/create.js';
import { runProcess, shell } from '../../src/system/process.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { testClient } from './helpers/client.js';

const ANSWER = `echo '{"output":{"summary":"fine"}}'`;

async function call(line, more = {}) {
  const request = { role: 'critic', prompt: 'Go.', schema: {}, cwd: tempFolder(), canEdit: false, context: {} };
  return (await createAgent(`command:${line}`)).call({ ...request, timeoutMs: 60_000, ...more });
}

test('the request arrives on stdin, with a draft 7 schema, and the spool is removed', async () => {
  const cwd = tempFolder();
  const { ask, folder } = testClient();
  const prompt = `$(touch owned) ${'é'.repeat(500_000)}`;
  const reply = z.object({ summary: z.string(), more: z.number().default(1) });
  const agent = await createAgent(`command:cat > request.json; ${ANSWER}`);
  const answer = await ask(agent, { cwd, prompt, reply, canEdit: true, context: { round: 2 } });
  expect(answer.value).toEqual({ summary: 'fine', more: 1 });
  expect(readJson(cwd, 'request.json')).toEqual({
    protocol: 1,
    role: 'planner',
    prompt,
    schema: expect.objectContaining({ $schema: 'http://json-schema.org/draft-07/schema#', required: ['summary'] }),
    cwd,
    can_edit: true,
    context: { round: 2 },
  });
  expect(readdirSync(cwd)).toEqual(['request.json']);
  expect(readdirSync(join(folder, '.spool'))).toEqual([]);
});

test.each([
  ['other output before it', `echo working; ${ANSWER}; echo`],
  ['CRLF', `printf '{"output":{"summary":"fine"}}\\r\\n'`],
  ['a null error', `echo '{"error":null,"output":{"summary":"fine"},"usage":null}'`],
  ['a child left running', `sleep 600 & ${ANSWER}`],
  ['40 MB before it', `head -c 40000000 /dev/zero; echo; ${ANSWER}`],
])('an answer is read with %s', async (_, line) => {
  expect(await call(line)).toEqual({ output: { summary: 'fine' } });
});

test.each([
  ['no-such-agent-program', 'missing', 'no-such-agent-program'],
  ['echo broken >&2; exit 9', 'other', 'code 9 and no answer:\nbroken'],
  [`${ANSWER}; exit 3`, 'other', 'code 3'],
  ['true', 'other', 'code 0 and no answer'],
  ['echo rate limit', 'other', 'last line on stdout must be'],
  [`echo '{"summary":"bare"}'`, 'other', 'last line on stdout must be'],
  [`echo '{"error":{"kind":"auth","message":"who?"}}'; exit 1`, 'auth', 'who?'],
  [`echo '{"error":{"kind":"novel","message":"what?"}}'`, 'other', 'what?'],
])('`%s` fails as %s', async (line, kind, message) => {
  expect((await call(line)).error).toMatchObject({ kind, message: expect.stringContaining(message) });
});

test('a program that hangs is ended at the time limit', async () => {
  expect((await call('sleep 600', { timeoutMs: 100 })).error.kind).toBe('timeout');
});

test('an aborted program may clean up, and its call is made again after a restart', async () => {
  const stop = new AbortController();
  const cwd = tempFolder();
  const first = testClient({ signal: stop.signal });
  const line = `test -e tidied || { trap 'touch tidied; exit' TERM; touch started; sleep 600 & wait; }; ${ANSWER}`;
  const agent = await createAgent(`command:${line}`);
  const answer = first.ask(agent, { cwd });
  await vi.waitUntil(() => existsSync(join(cwd, 'started')), 60_000);
  stop.abort(new Error('interrupted'));
  await expect(answer).rejects.toThrow('interrupted');
  expect(existsSync(join(cwd, 'tidied'))).toBe(true);
  const second = first.reopen();
  expect(await second.ask(agent, { cwd })).toMatchObject({ ok: true });
  expect(second.events[0]).toMatchObject({ type: 'call_started', attempt: 1 });
});

test('a program that prints too much is ended without help from pawl', async () => {
  const spool = tempFolder({ stdin: '' });
  const argv = spooled(shell('head -c 2000 /dev/zero; sleep 600'), spool, { maxBytes: 1000 });
  expect((await runProcess({ argv, cwd: spool })).ending).toBe('killed');
  expect(existsSync(join(spool, 'flooded'))).toBe(true);
  expect(readSpool(spool)).toBeUndefined();
});

test("an agent gets its provider's key, but neither the queue's secret nor the user's GIT_DIR", async () => {
  for (const name of ['OPENAI_API_KEY', 'PAWL_QUEUE_SECRET', 'GIT_DIR']) vi.stubEnv(name, 'some-value');
  onTestFinished(() => vi.unstubAllEnvs());
  const cwd = tempFolder();
  await call('env > env.txt', { cwd });
  expect(read(cwd, 'env.txt').match(/^\w+(?==some-value)/gm)).toEqual(['OPENAI_API_KEY']);
});

test('a reply over 32 MiB is refused with the limit', async () => {
  const { error } = await call(`printf '{"output":"'; head -c 34000000 /dev/zero | tr '\\0' x; echo '"}'`);
  expect(error).toMatchObject({ kind: 'other', message: expect.stringContaining('at most 32 MiB') });
});

test("a message over 32 MiB in Codex's stream is not taken for an empty reply", () => {
  const events = [
    { type: 'item.completed', item: { type: 'agent_message', text: 'x'.repeat(2 ** 25) } },
    { type: 'turn.completed', usage: { output_tokens: 7 } },
  ];
  const spool = tempFolder({ code: '0\n', stdout: events.map((event) => `${JSON.stringify(event)}\n`).join('') });
  writeNote(spool, { kind: 'codex', schema: {}, litter: [] });
  expect(recoverReply(spool).reply).toEqual({
    error: { kind: 'other', message: expect.stringContaining('at most 32 MiB') },
    usage: { output_tokens: 7, requests: 1 },
    steps: [{ tool: '…', input: 'The first tool calls are left out.' }],
  });
});
