import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { openAgentClient } from '../../../src/agents/calls/client.js';
import { tempFolder } from '../../helpers/files.js';

/** An agent client with high limits. `ask` fills in a request's defaults, and `reopen` simulates a restart. */
export function testClient({ folder = tempFolder(), signal = undefined, ...given } = {}) {
  const limits = { maxCostUsd: 100, maxCalls: 1000, timeoutMs: 120_000, ...given };
  const events = [];
  const client = openAgentClient({ folder, signal, limits: () => limits, onEvent: (event) => events.push(event) });
  const defaults = {
    id: 'round_1/call',
    role: 'planner',
    prompt: 'You are the planner.',
    reply: z.object({ summary: z.string() }),
    cwd: process.env.HOME,
    canEdit: false,
    context: {},
  };
  return {
    client,
    folder,
    limits,
    events,
    ask: (agent, request = {}) => client.ask({ ...defaults, agent, ...request }),
    reopen: () => testClient({ folder, ...limits }),
  };
}

/** The files under a folder that hold `text`. */
export const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));
