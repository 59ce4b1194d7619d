// A process to kill: spends through a caller, three calls at a time, until the cap stops it.
import { join } from 'node:path';
import * as z from 'zod';
import { openCaller } from '../../../src/agents/caller.js';
import { createAgent } from '../../../src/agents/create.js';
import { endSurvivors } from '../../../src/system/survivors.js';

const [folder, spec, cap] = process.argv.slice(2);
const ledger = join(folder, 'processes');
await endSurvivors(ledger);
const limits = () => ({ maxCostUsd: Number(cap), maxCalls: 100, timeoutMs: 60_000 });
const caller = openCaller({ folder: join(folder, 'calls'), limits, onEvent() {} });
const question = {
  agent: await createAgent(spec, { ledger }),
  role: 'entrant',
  prompt: 'Go.',
  cwd: folder,
  canEdit: false,
};
const reply = z.object({ summary: z.string() });
let next = 0;
async function lane() {
  for (let ok = true; ok; ) {
    const index = next++;
    ({ ok } = await caller.ask({ ...question, reply, id: `call_${index}`, context: { index } }));
  }
}
await Promise.all([lane(), lane(), lane()]);
