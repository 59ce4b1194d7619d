// Whether a call costs pawl more as the ledger grows: 13,000 calls, or a thousand full rounds, of an instant agent.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { Agent } from '../src/agents/agent.js';
import { openAgentClient } from '../src/agents/calls/client.js';
import type { AgentClient } from '../src/agents/calls/types.js';

const CALLS = 13_000;
const SAMPLE = 1000;
const MOST_GROWTH = 1.5;

const agent: Agent = { name: 'instant', call: async () => ({ output: { summary: 'x' }, usage: { cost_usd: 0.01 } }) };
const reply = z.object({ summary: z.string() });
const question = { agent, reply, role: 'planner', prompt: 'x'.repeat(4000), cwd: '.', canEdit: false, context: {} };
const limits = { maxCostUsd: 1000, maxCalls: 2 * CALLS, timeoutMs: 1000 };
const open = (folder: string): AgentClient => openAgentClient({ folder, limits: () => limits, onEvent() {} });

async function cpuMs(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

const scratch = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
try {
  const [long, short] = [open(join(scratch, 'long')), open(join(scratch, 'short'))];
  const ask = (client: AgentClient, index: number): Promise<unknown> =>
    client.ask({ ...question, id: `round_${Math.floor(index / 13)}/call_${index % 13}` });
  for (let index = 0; index < CALLS - SAMPLE; index++) await ask(long, index);
  let [early, late] = [0, 0];
  for (let index = 0; index < SAMPLE; index++) {
    early += await cpuMs(() => ask(short, index));
    late += await cpuMs(() => ask(long, CALLS - SAMPLE + index));
  }
  const reopening = await cpuMs(() => open(join(scratch, 'long')));
  console.log(`CPU a call: ${(early / SAMPLE).toFixed(2)} ms at first, ${(late / SAMPLE).toFixed(2)} ms at last`);
  console.log(`Growth: ${(late / early).toFixed(2)} (target: at most ${MOST_GROWTH})`);
  console.log(`CPU to reopen ${long.spending().calls} calls: ${reopening.toFixed(0)} ms`);
  if (late / early > MOST_GROWTH) process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
