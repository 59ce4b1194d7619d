import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { read, tempFolder } from './files.js';
import { pawl } from './pawl.js';

const nodeArgs = ['--import', fileURLToPath(new URL('kill-at.mjs', import.meta.url))];

/** Runs pawl undisturbed. `steps` lists each point at which `killedAt` can end it. `env.KILL_ON` narrows the kinds. */
export async function withSteps(args, options = {}) {
  const log = join(tempFolder({ log: '' }), 'log');
  const result = await pawl(args, { ...options, nodeArgs, env: { ...options.env, KILL_LOG: log } });
  return { ...result, steps: read(log).split('\n').filter(Boolean) };
}

/** Runs pawl until its `step`th durable write or git operation, from 1, where it gets SIGKILL. */
export const killedAt = (step, args, options = {}) =>
  pawl(args, { ...options, nodeArgs, env: { ...options.env, KILL_AT: String(step) } });
