import { expect, onTestFinished, test, vi } from 'vitest';
import { gemini } from '../../src/agents/backends/gemini.js';
import { recoverReply, writeNote } from '../../src/agents/drivers/captured-output.js';
import { createAgent } from '../../src/agents/drivers/create.js';
import { describeInput } from '../../src/agents/steps.js';
import { tempFolder } from '../helpers/files.js';
import { filesHolding, testClient } from './helpers/client.js';
import { KEY } from './helpers/model-server.js';

const output = { summary: 'fine' };
const step = { tool: 'shell', input: 'ls', output: 'a.txt' };
const replying = (reply) => ({ name: 'mine', call: async () => reply });
const lines = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

test('a long account keeps its first and last steps, and is the same after a restart', async () => {
  const steps = Array.from({ length: 500 }, (_, at) => ({
    tool: 'shell',
    input: `${at} ${'i'.repeat(3000)}`,
    output: `${'😀'.repeat(1000)}end ${at}`,
  }));
  const { ask, reopen } = testClient();
  const first = await ask(replying({ output, steps }));
  expect(first.steps).toHaveLength(300);
  expect(first.steps.slice(149, 152).map(({ input }) => Number.parseInt(input, 10))).toEqual([149, 201, 351]);
  expect(first.steps[150]).toEqual({ tool: '…', input: '201 tool calls are left out.' });
  expect(first.steps[299].input).toMatch(/^499 i{1995}…$/);
  expect(first.steps[1].output).toMatch(/^…(😀){297}end 1$/u);
  expect(await reopen().ask(replying({}))).toEqual(first);
});

test('a key is masked, even where the cut falls inside it', async () => {
  vi.stubEnv('OPENAI_API_KEY', KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  const steps = [
    { tool: 'shell', input: 'x'.repeat(385) + KEY, output: KEY + 'x'.repeat(585) },
    { tool: 'shell', input: 'curl https://me:hunter2@example.com' },
  ];
  const { ask, folder } = testClient();
  expect(JSON.stringify(await ask(replying({ output, steps })))).not.toMatch(/sk-dummy|abcdef|hunter2/);
  expect(['sk-dummy', 'abcdef', 'hunter2'].flatMap((part) => filesHolding(folder, part))).toEqual([]);
});

test.each([
  [{ error: { kind: 'timeout', message: 'Late' } }, 'timeout'],
  [{ error: 'Broken' }, 'agent_error'],
  [{ output: 'Prose' }, 'agent_error'],
])('the failure %j has its steps, also after a restart', async (reply, kind) => {
  const { ask, reopen } = testClient();
  const failed = { ok: false, kind, steps: [step] };
  expect(await ask(replying({ ...reply, steps: [step] }))).toMatchObject(failed);
  expect(await reopen().ask(replying({}))).toMatchObject(failed);
});

test.each([
  [[step], [step]],
  [[{ ...step, output: null, failed: null }], [{ tool: 'shell', input: 'ls' }]],
  [[], []],
  [undefined, undefined],
  ['ls', undefined],
  [[step, { tool: 'shell' }], undefined],
])('a command that gives the steps %j has the account %j', async (steps, expected) => {
  const cwd = tempFolder({ reply: JSON.stringify({ output, steps }) });
  const answer = await testClient().ask(await createAgent('command:cat reply'), { cwd });
  expect(answer).toEqual({ ok: true, value: output, cost_usd: null, steps: expected });
});

test.each([
  [{ command: 'ls -l', description: 'List' }, 'ls -l'],
  [{ file_path: '/a b', content: 'x' }, '/a b'],
  [{ pattern: 'x+', path: 'src' }, '{"pattern":"x+","path":"src"}'],
  [undefined, '{}'],
])('the input %j reads %s', (input, text) => {
  expect(describeInput(input)).toBe(text);
});

test('a program that crashed in mid-line has the steps before it, and one that printed nothing has no account', () => {
  const recovered = (stdout) => {
    const spool = tempFolder({ code: '137\n', stdout });
    writeNote(spool, { kind: 'claude', schema: {} });
    return recoverReply(spool).reply;
  };
  const content = [{ type: 'thinking' }, { type: 'tool_use', id: '1', name: 'Bash', input: { command: 'ls' } }];
  expect(recovered(`${lines({ message: { content } })}{"mess`)).toMatchObject({
    error: { kind: 'other' },
    steps: [{ tool: 'Bash', input: 'ls' }],
  });
  expect(recovered('').steps).toBeUndefined();
});

test("Gemini's stream gives its last message, and each model's tokens with its thoughts", () => {
  const say = (content, role = 'assistant') => ({ type: 'message', role, content });
  const models = {
    router: { total_tokens: 110, input_tokens: 100, output_tokens: 10, cached: 0 },
    main: { total_tokens: 2500, input_tokens: 2000, output_tokens: 200, cached: 900 },
  };
  const stdout = lines(
    say('{"summary":"asked"}', 'user'),
    say('```json\n{"summary":"early"}\n```\n'),
    { type: 'tool_result', tool_id: '1', status: 'success' },
    say('{"summary":'),
    say('"fine"}'),
    { type: 'result', status: 'success', stats: { models } },
  );
  expect(gemini.program.read({ stdout, stderr: '', code: 0 })).toMatchObject({
    output,
    usage: {
      by_model: [
        { model: 'router', input_tokens: 100, output_tokens: 10, requests: 1 },
        { model: 'main', input_tokens: 2000, cached_input_tokens: 900, output_tokens: 500, requests: 2 },
      ],
    },
  });
});
