import { expect, test, vi } from 'vitest';
import { read } from '../../helpers/files.js';
import { done, setUpCall } from './back-end-cases.js';

const editing = { role: 'executor', canEdit: true };
const DAY_S = 86_400;

/** OpenAI's answer to a key with no credit. */
export const NO_CREDIT = {
  status: 429,
  headers: {},
  code: 'insufficient_quota',
  message: 'You exceeded your current quota, please check your plan and billing details.',
};

/**
 * How every back end must meet its provider's faults, and the cap. Besides what `backEndCases` needs, `backEnd` has
 * `longLimit(seconds)`, the response that names a distant reset, if its program passes that on. `priced` is a spec whose
 * model has a list price, with `listCost`, the dollars for 100,000 input tokens of which 90,000 are cached, and 100 of output.
 */
export function providerCases(backEnd) {
  const waits = (events) => events.filter(({ type }) => type === 'rate_limited');
  const attempts = (events) => events.filter(({ type }) => type === 'call_started').map(({ attempt }) => attempt);

  test.each([
    [500, 'Internal server error'],
    [503, 'The model is at capacity. Try again later.'],
  ])('waits out a %i without using a retry', async (status, message) => {
    const { ask, events, client } = await setUpCall(backEnd, () => (waits(events).length ? done : { status, message }));
    expect(await ask()).toMatchObject({ ok: true });
    expect(waits(events)).toMatchObject([{ outage: true }]);
    expect(attempts(events)).toEqual([1, 1]);
    expect(client.spending().calls).toBe(1);
  });

  test('waits for a server that refuses connections', async () => {
    const { ask, events, client, model } = await setUpCall(backEnd, () => done);
    model.stop();
    const answer = ask();
    await vi.waitUntil(() => waits(events).length > 0, { timeout: 300_000 });
    await model.start();
    expect(await answer).toMatchObject({ ok: true });
    expect(waits(events)[0].outage).toBe(true);
    expect(new Set(attempts(events))).toEqual(new Set([1]));
    expect(client.spending().calls).toBe(1);
  });

  test.runIf(backEnd.longLimit)(
    'stops at a limit that resets in three days, says when, and leaves the edit',
    async () => {
      const script = ({ results }) =>
        results.length ? backEnd.longLimit(3 * DAY_S) : backEnd.shell('echo new > a.txt');
      const { ask, cwd, events } = await setUpCall(backEnd, script);
      await expect(ask(editing)).rejects.toThrow(/provider's limit.*again after .*\(in 72 h\)/s);
      expect(read(cwd, 'a.txt')).toBe('new\n');
      expect(attempts(events)).toEqual([1]);
    },
  );

  test('stops when there is no credit', async () => {
    const { ask, client } = await setUpCall(backEnd, () => backEnd.noCredit ?? NO_CREDIT);
    await expect(ask()).rejects.toThrow('has no credit left');
    expect(client.spending().calls).toBe(0);
  });

  test('tries a failed log-in once more after it has answered', async () => {
    const refuses = () => attempts(events).length === 2;
    const { ask, events } = await setUpCall(backEnd, () => (refuses() ? { status: 401, message: 'Expired' } : done));
    await ask({ id: 'first' });
    expect(await ask()).toMatchObject({ ok: true });
    expect(attempts(events)).toEqual([1, 1, 1]);
  });

  test('is charged less for cached input, and stops at the cap, with no prices given', async () => {
    const script = () => ({ ...done, tokens: 100_000, cached: 90_000 });
    const { ask, client } = await setUpCall({ ...backEnd, spec: backEnd.priced ?? backEnd.spec }, script, {
      maxCostUsd: 1.5 * backEnd.listCost,
    });
    expect(await ask({ id: 'first' })).toMatchObject({ ok: true });
    expect(client.spending()).toMatchObject({ cost_usd: expect.closeTo(backEnd.listCost, 6) });
    expect(client.spending().estimated_calls).toBeUndefined();
    expect(await ask()).toMatchObject({ ok: false, kind: 'budget' });
  });
}
