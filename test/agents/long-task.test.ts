import { expect, test } from 'vitest';
import * as z from 'zod';
import { APIS } from './helpers/apis.js';
import { done, setUpCall } from './helpers/back-end-cases.js';

const [anthropic, openai, compatible] = APIS;
const files = { 'big.txt': `${'0123456789 '.repeat(9)}\n`.repeat(300) };
const sizeOf = ({ body }) => JSON.stringify(body).length;
const readBig = anthropic.read('big.txt');
const asksForAnswer = ({ prompt, tools }) => prompt.includes('This is your last step') && !tools.includes('read');
const full = {
  status: 400,
  code: 'exceed_context_size_error',
  message: 'request (12031 tokens) exceeds the available context size (4096 tokens), try increasing it',
};
const cutOff = { prose: 'Next I will', finishReason: 'length' };

test("Anthropic's API is asked to cache the prompt and the conversation so far", async () => {
  const { ask, model } = await setUpCall(anthropic, ({ results }) => (results.length < 6 ? readBig : done), { files });
  await ask();
  const marked = model.turns.at(-1).body.messages.map((message) => JSON.stringify(message).includes('"cache_control"'));
  expect(marked).toEqual([true, ...Array(11).fill(false), true]);
});

test.each(APIS)('$spec drops old tool output before the context fills, and seldom', async (api) => {
  const { ask, model } = await setUpCall(api, () => (model.turns.length <= 40 ? readBig : done), { files });
  expect(await ask()).toMatchObject({ ok: true });
  const sizes = model.turns.map(sizeOf);
  expect(Math.max(...sizes)).toBeLessThan(400_000);
  expect(sizes.filter((size, at) => size < sizes[at - 1]).length).toBeLessThan(12);
  const { results } = model.turns.at(-1);
  expect([results[0], results.at(-1)]).toEqual([expect.stringContaining('dropped to save room'), files['big.txt']]);
});

test('a context that is smaller than pawl assumed is survived, and remembered', async () => {
  let reads = 0;
  const script = (turn) => (sizeOf(turn) > 12_000 ? full : ++reads % 20 ? readBig : done);
  const { ask, model, client } = await setUpCall(compatible, script, { files });
  expect(await ask()).toMatchObject({ ok: true });
  const firstCall = model.turns.length;
  expect(await ask({ id: 'next' })).toMatchObject({ ok: true });
  expect(model.turns.length - firstCall).toBe(20);
  expect(model.turns.at(-1).results.at(-1)).toContain(files['big.txt'].slice(0, 2000));
  expect(client.spending().calls).toBe(2);
});

test('a message that the end of the context cuts off does not end the work', async () => {
  const moves = [readBig, cutOff, full, compatible.read('a.txt'), done];
  const { ask, model } = await setUpCall(compatible, () => moves[model.turns.length - 1], { files });
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns.filter(asksForAnswer)).toEqual([]);
  expect(model.turns.at(-1).results).toEqual([expect.stringContaining('dropped to save room'), 'the old text\n']);
});

test('a model that is cut off twice in a row is asked for its answer', async () => {
  const script = (turn) => (asksForAnswer(turn) ? done : turn.results.length ? cutOff : compatible.read('a.txt'));
  const { ask, model } = await setUpCall(compatible, script);
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns.map(asksForAnswer)).toEqual([false, false, false, true]);
});

test('a prompt that alone overfills the context fails with the remedy', async () => {
  const { ask } = await setUpCall(compatible, () => ({
    status: 400,
    code: 'context_length_exceeded',
    message: 'Too long',
  }));
  expect(await ask()).toMatchObject({
    ok: false,
    message: expect.stringMatching(/^The prompt.*OLLAMA_CONTEXT_LENGTH/),
  });
});

test.each(APIS)('$spec is asked for its answer at step 100', async (api) => {
  const { ask, model } = await setUpCall(api, (turn) => (asksForAnswer(turn) ? done : api.read('a.txt')));
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns).toHaveLength(100);
});

test('the answer is asked for after ten failed tool calls in a row', async () => {
  const script = (turn) =>
    asksForAnswer(turn) ? done : compatible.read(turn.results.length === 5 ? 'a.txt' : 'absent');
  const { ask, model } = await setUpCall(compatible, script);
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns.at(-1).results).toHaveLength(16);
});

test('the answer is asked for while the cap still pays for it', async () => {
  const script = (turn) => ({ ...(asksForAnswer(turn) ? done : openai.read('a.txt')), tokens: 100_000 });
  const { ask, model, client } = await setUpCall(openai, script, { maxCostUsd: 1 });
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns).toHaveLength(7);
  expect(client.spending().cost_usd).toBeLessThan(1);
});

test('the answer is asked for before the time limit', async () => {
  const script = (turn) => (asksForAnswer(turn) ? done : openai.shell('sleep 0.2'));
  const { ask, model, client } = await setUpCall(openai, script, { timeoutMs: 15_000 });
  expect(await ask({ canEdit: true })).toMatchObject({ ok: true });
  expect(model.turns.length).toBeLessThan(100);
  expect(client.spending().calls).toBe(1);
});

test('after prose, a compatible server is given the schema and no tools, or no schema if it refuses one', async () => {
  const script = (turn) => {
    if (turn.body.response_format) return { status: 400, message: 'Unknown field response_format' };
    return asksForAnswer(turn) ? done : { prose: 'All done.' };
  };
  const { ask, model, client } = await setUpCall(compatible, script);
  expect(await ask()).toMatchObject({ ok: true });
  const sent = model.turns.map(({ body, tools }) => [body.response_format?.type, tools.length]);
  expect(sent).toEqual([
    [undefined, 3],
    ['json_schema', 0],
    [undefined, 0],
  ]);
  expect(client.spending().calls).toBe(1);
});

test('JSON that does not fit gets the last step, with the schema that the prompt has', async () => {
  const reply = z.object({ edits: z.array(z.looseObject({ action: z.string(), old: z.string().optional() })) });
  const value = { edits: [{ action: 'cut' }] };
  const script = (turn) => ({ reply: asksForAnswer(turn) ? value : { edits: ['cut'] } });
  const { ask, model } = await setUpCall(compatible, script);
  expect(await ask({ reply })).toMatchObject({ ok: true, value });
  expect(model.turns).toHaveLength(2);
  const { schema, strict } = model.turns[1].body.response_format.json_schema;
  expect(model.turns[0].prompt).toContain(JSON.stringify(schema));
  expect(strict).toBe(false);
});

test.each([
  ['a tool call', { ...compatible.read('a.txt'), tokens: 400_000 }, ['user', 'assistant', 'tool', 'assistant', 'user']],
  ['an empty message', { prose: '' }, ['user', 'assistant', 'user']],
])("after %s, the request for the answer still follows a turn of the model's", async (_, move, roles) => {
  const limits = { maxCostUsd: 1, prices: { 'qwen3:8b': { input: 1, output: 0 } } };
  const { ask, model } = await setUpCall(compatible, (turn) => (asksForAnswer(turn) ? done : move), limits);
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns[1].body.messages.map(({ role }) => role)).toEqual(roles);
});

test.each([
  ['length', 'cut off'],
  ['content_filter', 'content filter'],
])('a reply that ends for %s names that cause, and counts as an answer', async (finishReason, cause) => {
  const { ask, client } = await setUpCall(compatible, () => ({ prose: '{"summary": "It', finishReason }));
  expect(await ask()).toMatchObject({ ok: false, message: expect.stringContaining(cause) });
  expect(client.neverAnswered()).toEqual([]);
});

test('an error inside an HTTP 200 is taken by its own code, and a brief one loses no step', async () => {
  const moves = [
    { status: 200, body: { error: { code: 502, message: 'Provider returned error' } } },
    readBig,
    { status: 200, body: { choices: [{ error: { code: 429, message: 'Retry in 1s' } }] } },
    done,
  ];
  const { ask, model, events } = await setUpCall(compatible, () => moves[model.turns.length - 1], { files });
  expect(await ask()).toMatchObject({ ok: true });
  expect(events.filter(({ type }) => type === 'rate_limited')).toMatchObject([
    { outage: true, message: expect.stringContaining('Provider returned') },
  ]);
  expect(model.turns.at(-1).results).toHaveLength(1);
});

test.each([
  [403, 'This model requires moderation. Your input was flagged for "violence".'],
  [500, 'Failed to parse input at pos 3: <tool_call>'],
])('a %i that is about one request loses that call only', async (status, message) => {
  const { ask } = await setUpCall(compatible, () => ({ status, message }));
  expect(await ask()).toMatchObject({ ok: false, kind: 'agent_error', message: expect.stringContaining(message) });
});

const completion = (usage) => ({
  status: 200,
  body: { choices: [{ finish_reason: 'stop', message: { role: 'assistant', content: '{"summary": "done"}' } }], usage },
});

test("a gateway's own cost outranks any price", async () => {
  const { ask } = await setUpCall(compatible, () =>
    completion({ prompt_tokens: 10, completion_tokens: 1, cost: 0.42 }),
  );
  expect((await ask()).cost_usd).toBe(0.42);
});

test('a server that reports no tokens is charged by the length of the text', async () => {
  const { ask } = await setUpCall(compatible, () => completion(), {
    prices: { 'qwen3:8b': { input: 1000, output: 0 } },
  });
  expect((await ask({ prompt: 'abc'.repeat(10_000) })).cost_usd).toBeCloseTo(10, 0);
});
