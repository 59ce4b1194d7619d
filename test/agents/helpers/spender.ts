// A process to kill. It makes calls through an agent client, three at a time, until the cap stops it.
import { join } from 'node:path';
import * as z from 'zod';
import { openAgentClient } from '../../../src/agents/calls/client.js';
import { createAgent } from '../../../src/agents/drivers/create.js';
import { killOrphans } from '../../../src/system/orphans.js';

const [folder, spec, cap] = process.argv.slice(2);
const pidDir = join(folder, 'processes');
await killOrphans(pidDir);
const limits = () => ({ maxCostUsd: Number(cap), maxCalls: 100, timeoutMs: 60_000 });
const client = openAgentClient({ folder: join(folder, 'calls'), limits, onEvent() {} });
const request = {
  agent: await createAgent(spec, { pidDir }),
  role: 'entrant',
  prompt: 'Go.',
  cwd: folder,
  canEdit: false,
};
const reply = z.object({ summary: z.string() });
let next = 0;
async function callUntilRefused() {
  for (let ok = true; ok; ) {
    const index = next++;
    ({ ok } = await client.ask({ ...request, reply, id: `call_${index}`, context: { index } }));
  }
}
await Promise.all([callUntilRefused(), callUntilRefused(), callUntilRefused()]);
