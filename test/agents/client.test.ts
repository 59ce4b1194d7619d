import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readCalls } from '../../src/agents/calls/ledger.js';
import { readSpending } from '../../src/agents/calls/spending.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { filesHolding, testClient } from './helpers/client.js';

const fine = (cost_usd = undefined) => ({ output: { summary: 'fine' }, usage: { cost_usd } });
const failed = (kind, more = {}) => ({ error: { kind, message: `a fault of the kind ${kind}`, ...more } });

/** Gives the replies in turn, then repeats the last. `maxParallel` is the most calls that ran at once. */
function scripted(...replies) {
  let running = 0;
  const agent = {
    name: 'scripted:model',
    requests: [],
    maxParallel: 0,
    async call(request) {
      const reply = replies[Math.min(agent.requests.push(request), replies.length) - 1];
      agent.maxParallel = Math.max(agent.maxParallel, ++running);
      await sleep(1);
      running--;
      return typeof reply === 'function' ? reply(request) : reply;
    },
  };
  return agent;
}

const askMany = (ask, agent, count, name = 'call') =>
  Promise.all(Array.from({ length: count }, (_, index) => ask(agent, { id: `${name}_${index}` })));

describe('failures', () => {
  test.each([
    ['a crash', failed('other'), 'a fault of the kind other'],
    ['a time-out', failed('timeout'), 'a fault of the kind timeout'],
    ['a wrong field', { output: { summary: 3 } }, 'summary: Invalid input: expected string'],
    ['an exception', () => Promise.reject(new Error('it broke')), 'it broke'],
    ['no reply at all', undefined, 'neither an `output` nor an `error`'],
  ])('%s is retried once, with the fault quoted and the folder prepared again', async (_, first, quoted) => {
    const agent = scripted(first, fine(1));
    const prepare = vi.fn();
    expect(await testClient().ask(agent, { prepare })).toEqual({ ok: true, value: { summary: 'fine' }, cost_usd: 1 });
    expect(agent.requests[1].prompt).toContain(quoted);
    expect(prepare).toHaveBeenCalledTimes(2);
  });

  test.each([
    ['other', 'agent_error'],
    ['timeout', 'timeout'],
  ])('a second failure (%s) is final, also after a restart', async (given, kind) => {
    const first = testClient();
    const agent = scripted(failed(given));
    const answer = await first.ask(agent);
    expect(answer).toMatchObject({ ok: false, kind, cost_usd: null });
    expect(await first.reopen().ask(agent)).toEqual(answer);
    expect(agent.requests).toHaveLength(2);
  });

  test.each(['auth', 'no_credit', 'missing'])(
    '%s throws, costs nothing, and is tried again after a restart',
    async (kind) => {
      const first = testClient();
      const agent = scripted(failed(kind), fine());
      await expect(first.ask(agent)).rejects.toMatchObject({ name: 'PawlError', exitCode: 1 });
      expect(first.client.spending()).toMatchObject({ calls: 0, cost_usd: 0 });
      expect(await first.reopen().ask(agent)).toMatchObject({ ok: true });
    },
  );

  test('a failed log-in is tried once more if the agent has answered before', async () => {
    const { ask } = testClient();
    const agent = scripted(fine(), failed('auth'), fine(), failed('auth'));
    await ask(agent, { id: 'first' });
    expect(await ask(agent, { id: 'second' })).toMatchObject({ ok: true });
    await expect(ask(agent)).rejects.toThrow('could not log in');
    expect(agent.requests).toHaveLength(5);
  });

  test('a failure to prepare releases its reservation', async () => {
    const { ask } = testClient({ maxCalls: 1 });
    await expect(ask(scripted(fine()), { prepare: () => Promise.reject(new Error('no')) })).rejects.toThrow('no');
    expect(await ask(scripted(fine()))).toMatchObject({ ok: true });
  });
});

describe('limits and outages', () => {
  test('four in a row use no retry, no call and no money', async () => {
    const limited = failed('rate_limit', { retry_after_s: 0 });
    const { ask, client } = testClient({ maxCalls: 2 });
    const agent = scripted(limited, limited, limited, limited, failed('other'), fine(0.5));
    expect(await ask(agent)).toMatchObject({ ok: true, cost_usd: 0.5 });
    expect(client.spending().calls).toBe(2);
  });

  test('one pauses every call, until the signal ends the wait', async () => {
    const stop = new AbortController();
    const { ask, events } = testClient({ signal: stop.signal });
    const agent = scripted(failed('rate_limit', { retry_after_s: 600 }), fine());
    const answers = askMany(ask, agent, 3);
    await vi.waitUntil(() => events.some(({ type }) => type === 'rate_limited'));
    await sleep(30);
    stop.abort(new Error('interrupted'));
    await expect(answers).rejects.toThrow('interrupted');
    expect(agent.requests).toHaveLength(1);
  });

  test('one that outlasts the deadline is not waited for', async () => {
    const { ask, client } = testClient({ deadline: Date.now() + 600_000 });
    const agent = scripted(failed('rate_limit', { retry_after_s: 3600 }));
    await expect(ask(agent)).rejects.toThrow(/limit.*again after .*\d\d:\d\d.*\(in 60 min\)/s);
    await expect(ask(agent, { id: 'next' })).rejects.toThrow('in 60 min');
    expect(agent.requests).toHaveLength(1);
    expect(client.spending().calls).toBe(0);
  });

  test('with no deadline, waits that add up to more than the patience end the command', async () => {
    const agent = scripted(failed('outage', { retry_after_s: 0.05 }));
    await expect(testClient({ patienceMs: 500 }).ask(agent)).rejects.toThrow('The server of scripted:model is failing');
    expect(agent.requests.length).toBeGreaterThan(1);
    await expect(testClient().ask(scripted(failed('rate_limit', { retry_after_s: 7200 })))).rejects.toThrow('in 2 h');
  });

  test('an outage is waited out in the same way', async () => {
    const down = failed('outage', { retry_after_s: 0 });
    const { ask, client, events } = testClient({ maxCalls: 1 });
    expect(await ask(scripted(down, down, down, down, down, down, fine()))).toMatchObject({ ok: true });
    expect(events.filter(({ outage }) => outage)).toHaveLength(6);
    expect(client.spending().calls).toBe(1);
  });

  test('a request that the server always fails, while it answers others, is no outage', async () => {
    const { ask } = testClient();
    let others = 0;
    const agent = scripted(async ({ role }) => {
      if (role === 'other') return fine();
      await ask(agent, { id: `other_${others++}`, role: 'other' });
      return failed('outage', { retry_after_s: 0 });
    });
    await ask(agent, { id: 'first', role: 'other' });
    expect(await ask(agent)).toMatchObject({ ok: false, kind: 'agent_error' });
  });

  test('a limit that cut off unreported work is charged like a time-out', async () => {
    const { ask, client } = testClient();
    await ask(scripted(fine(2)), { id: 'first' });
    await ask(scripted({ ...failed('rate_limit', { retry_after_s: 0 }), usage: { incomplete: true } }, fine(1)));
    expect(client.spending()).toMatchObject({ calls: 3, cost_usd: 5 });
  });
});

describe('caps', () => {
  test('calls of $0.75 use up any cap, and exceed it only with the first call', async () => {
    const property = fc.asyncProperty(fc.integer({ min: 1, max: 500 }), async (cents) => {
      const { ask, client } = testClient({ maxCostUsd: cents / 100 });
      const agent = scripted(fine(0.75));
      await askMany(ask, agent, 9);
      expect(agent.requests).toHaveLength(Math.max(1, Math.floor(cents / 75)));
      expect(client.exhausted()).toBe('cost');
    });
    await fc.assert(property, { seed: 1, numRuns: 20, examples: [[75], [300]] });
  });

  test('a call that fits only once others have ended waits for them', async () => {
    const { ask, client } = testClient({ maxCostUsd: 3 });
    const agent = scripted(fine(1), fine(0.1));
    expect((await askMany(ask, agent, 6)).every(({ ok }) => ok)).toBe(true);
    expect(agent.maxParallel).toBe(2);
    expect(client.spending().cost_usd).toBe(1.5);
    expect(agent.requests.slice(0, 3).map(({ maxCostUsd }) => maxCostUsd)).toEqual([3, 2, 1]);
  });

  test('the cost of a cheap agent is not assumed for an expensive one', async () => {
    const { ask, client } = testClient({ maxCostUsd: 1 });
    await ask(scripted(fine(0.01)));
    await askMany(ask, { ...scripted(fine(0.75)), name: 'dear' }, 3);
    expect(client.spending().cost_usd).toBe(0.76);
  });

  test('an agent that reports no cost runs in parallel after its first call, within the cap on calls', async () => {
    const { ask, client, folder } = testClient({ maxCalls: 4 });
    const agent = scripted(fine());
    expect((await askMany(ask, agent, 6)).map(({ kind }) => kind).slice(3)).toEqual([undefined, 'budget', 'budget']);
    expect(agent.maxParallel).toBe(3);
    expect(client.exhausted()).toBe('calls');
    const tally = { calls: 4, cost_usd: null, unpriced_calls: 4 };
    expect(readSpending(folder)).toEqual({ ...tally, by_role: { planner: tally } });
  });

  test.each(['model', 'scripted:model'])('a price under %s turns tokens into dollars', async (name) => {
    const { ask } = testClient({ prices: { [name]: { input: 3, output: 15 } } });
    const agent = scripted({ ...fine(), usage: { input_tokens: 100_000, output_tokens: 10_000 } });
    expect((await ask(agent)).cost_usd).toBe(0.45);
  });

  test.each([-1, Number.NaN, '0.5'])('a cost of %s is unknown', async (cost) => {
    expect(await testClient().ask(scripted(fine(cost)))).toMatchObject({ ok: true, cost_usd: null });
  });

  test('a call that timed out or was aborted costs its reservation', async () => {
    const stop = new AbortController();
    const { ask, client, folder } = testClient({ signal: stop.signal });
    const interrupt = ({ signal }) => {
      stop.abort(new Error('interrupted'));
      signal.throwIfAborted();
    };
    const agent = scripted(fine(0.75), failed('timeout'), interrupt);
    await ask(agent, { id: 'first' });
    await expect(ask(agent)).rejects.toThrow('interrupted');
    expect(client.spending().cost_usd).toBe(2.25);
    expect(readSpending(folder)).toEqual(client.spending());
  });

  test('calls that report as they go share what is left of the cap', async () => {
    const { ask, client } = testClient({ maxCostUsd: 10 });
    await ask(scripted(fine(0.25)), { id: 'first' });
    const agent = scripted(async ({ reportUsage }) => {
      let cost_usd = 0;
      for (; reportUsage({ cost_usd }) > 0; cost_usd += 0.25) await sleep(0);
      return fine(cost_usd);
    });
    await askMany(ask, agent, 3);
    expect(agent.maxParallel).toBe(3);
    expect(client.spending().cost_usd).toBeGreaterThanOrEqual(10);
    expect(client.spending().cost_usd).toBeLessThanOrEqual(10.5);
  });

  test('a cap lowered mid-run applies from the next try', async () => {
    const { ask, limits } = testClient();
    await ask(scripted(fine(1)));
    limits.maxCostUsd = 1;
    expect(await ask(scripted(fine(1)), { id: 'next' })).toMatchObject({ kind: 'budget' });
  });
});

describe('records', () => {
  test('a finished answer comes back after a restart, even with the cap reached, unless asked for again', async () => {
    const first = testClient({ maxCostUsd: 1 });
    const agent = scripted(fine(1));
    const answer = await first.ask(agent);
    const prepare = vi.fn();
    expect(await first.reopen().ask(agent, { prepare })).toEqual(answer);
    expect(prepare).not.toHaveBeenCalled();
    first.limits.maxCostUsd = 2;
    expect(await first.reopen().ask(agent, { again: true })).toMatchObject({ ok: true, cost_usd: 2 });
  });

  test('a restart between the two tries goes on with the second', async () => {
    const first = testClient({ maxCalls: 1 });
    const agent = scripted(failed('other'), fine());
    expect(await first.ask(agent)).toMatchObject({ kind: 'budget' });
    first.limits.maxCalls = 2;
    expect(await first.reopen().ask(agent)).toMatchObject({ ok: true });
    expect(agent.requests[1].prompt).toContain('a fault of the kind other');
  });

  test('an answer that appears in the folder while pawl runs is ignored', async () => {
    const elsewhere = testClient();
    await elsewhere.ask(scripted({ output: { summary: 'planted' } }));
    const { ask, folder } = testClient();
    cpSync(elsewhere.folder, folder, { recursive: true });
    expect((await ask(scripted(fine()))).value.summary).toBe('fine');
  });

  test('prompt, reply, time and cost are kept, and keys are not', async () => {
    const key = 'sk-dummy-0123456789';
    vi.stubEnv('OPENAI_API_KEY', key);
    onTestFinished(() => vi.unstubAllEnvs());
    const { ask, folder, events } = testClient();
    const agent = scripted(failed('other', { message: key }), { output: { summary: key }, usage: { cost_usd: 1 } });
    const answer = await ask({ ...agent, name: `command:run ${key}` }, { prompt: `Use ${key}.` });
    expect(JSON.stringify([answer, events])).not.toContain(key);
    expect(filesHolding(folder, key)).toEqual([]);
    expect(read(folder, 'round_1/call/1.prompt.md')).toBe('Use [OPENAI_API_KEY].');
    expect(readJson(folder, 'round_1/call/2.reply.json')).toMatchObject({
      output: { summary: '[OPENAI_API_KEY]' },
      cost_usd: 1,
      seconds: expect.any(Number),
    });
    expect(readCalls(folder).map(({ outcome }) => outcome)).toEqual(['other', 'answered']);
  });

  test('a password in a URL is masked on disk, and left alone in the answer', async () => {
    const { ask, folder } = testClient();
    const summary = 'Connect to postgres://user:example@host/db';
    expect((await ask(scripted({ output: { summary } }))).value).toEqual({ summary });
    expect(filesHolding(folder, ':example@')).toEqual([]);
  });

  test('an incomplete last line is dropped with a warning; other damage and a newer format are errors', async () => {
    const first = testClient();
    await first.ask(scripted(fine(1)));
    appendFileSync(join(first.folder, 'ledger.jsonl'), '{"type":"lau');
    const { client, events } = first.reopen();
    expect(events).toMatchObject([{ type: 'warning' }]);
    expect(client.spending().cost_usd).toBe(1);
    appendFileSync(join(first.folder, 'ledger.jsonl'), 'nonsense\n');
    expect(first.reopen).toThrow('damaged on line 3');
    expect(() => readSpending(tempFolder({ 'ledger.jsonl': '{"format_version":2}\n' }))).toThrow('format version 2');
  });

  test('an id cannot lead out of the folder', async () => {
    await expect(testClient().ask(scripted(fine()), { id: '../out' })).rejects.toThrow('leads out of');
  });
});

test('a reply over 32 MiB is refused with the limit, is charged, and is not stored', async () => {
  const { ask, folder } = testClient();
  const answer = await ask(scripted({ output: { summary: 'x'.repeat(2 ** 25) }, usage: { cost_usd: 1 } }));
  expect(answer).toMatchObject({ ok: false, message: expect.stringContaining('at most 32 MiB'), cost_usd: 2 });
  expect(filesHolding(folder, 'xxxx')).toEqual([]);
});
