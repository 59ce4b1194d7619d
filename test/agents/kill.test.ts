import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { beforeAll, expect, test } from 'vitest';
import { readCalls } from '../../src/agents/calls/ledger.js';
import { readSpending } from '../../src/agents/calls/spending.js';
import { killOrphans } from '../../src/system/orphans.js';
import { shellQuote } from '../../src/system/text.js';
import { read, tempFolder } from '../helpers/files.js';
import { until } from '../helpers/pawl.js';
import { filesHolding } from './helpers/client.js';

const KEY = 'sk-dummy-0123456789';
const helper = (name) => fileURLToPath(new URL(`helpers/${name}`, import.meta.url));
const spender = join(tempFolder(), 'spender.mjs');

beforeAll(() =>
  build({
    entryPoints: [helper('spender.ts')],
    outfile: spender,
    bundle: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['ai', '@ai-sdk/*', 'fs-native-extensions', '*/api-agent.js'],
    banner: {
      js: "import { createRequire as r } from 'node:module'; const require = r(import.meta.url), __filename = '';",
    },
  }),
);

/** A run whose calls hang from the one numbered `hangFrom`, until `release`. */
function hangingRun(cap, hangFrom) {
  const folder = tempFolder({ hold: String(hangFrom), launches: '' });
  const spec = `command:${[process.execPath, helper('agent.mjs'), folder].map(shellQuote).join(' ')}`;
  const env = { ...process.env, OPENAI_API_KEY: KEY };
  const start = () => spawn(process.execPath, [spender, folder, spec, String(cap)], { env, stdio: 'inherit' });
  const launches = () => read(folder, 'launches').split('\n').filter(Boolean);
  return {
    calls: join(folder, 'calls'),
    launches,
    release: () => rmSync(join(folder, 'hold')),
    async killAfter(count) {
      const child = start();
      await until(() => launches().length >= count);
      child.kill('SIGKILL');
      await once(child, 'exit');
    },
    killOrphans: () => killOrphans(join(folder, 'processes')),
    finish: async () => expect(await once(start(), 'exit')).toEqual([0, null]),
  };
}

test.each([
  { cap: 3, hangFrom: 0, killAfter: 1, calls: 4 },
  { cap: 0.5, hangFrom: 0, killAfter: 1, calls: 1 },
  { cap: 1.2, hangFrom: 0, killAfter: 1, calls: 2 },
  { cap: 3, hangFrom: 1, killAfter: 4, calls: 4 },
  { cap: 4, hangFrom: 1, killAfter: 4, calls: 5 },
])('a cap of $cap holds across a kill after $killAfter launches', async ({ cap, hangFrom, killAfter, calls }) => {
  const run = hangingRun(cap, hangFrom);
  await run.killAfter(killAfter);
  expect(await run.killOrphans()).toBe(killAfter - hangFrom);
  run.release();
  await run.finish();
  expect(run.launches()).toHaveLength(calls);
  expect(calls * 0.75).toBeLessThanOrEqual(cap + 0.75);
  expect(readSpending(run.calls)).toMatchObject({ calls, cost_usd: calls === 1 ? null : calls * 0.75 });
});

test('a reply that ends after pawl was killed is recovered with its cost, and not paid for again', async () => {
  const run = hangingRun(1.5, 0);
  await run.killAfter(1);
  run.release();
  await until(() => existsSync(join(run.calls, '.spool/1/code')));
  await run.finish();
  expect(run.launches()).toEqual(['0', '1']);
  expect(readCalls(run.calls)[0]).toMatchObject({ id: 'call_0', outcome: 'answered', cost_usd: 0.75 });
  expect(read(run.calls, 'call_0/1.reply.json')).toContain('paid [OPENAI_API_KEY]');
  expect(filesHolding(run.calls, KEY)).toEqual([]);
});
