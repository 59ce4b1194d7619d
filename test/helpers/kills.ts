import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { read, tempFolder } from './files.js';
import { pawl } from './pawl.js';

/**
 * Pawl is killed after each replaced file, each line added to a JSON Lines file and each git command.
 * VITEST_EVERY_KILL=1 adds the moments inside those steps: before a file's rename, and as git starts.
 */
export const KILL_STEPS = process.env.VITEST_EVERY_KILL ? {} : { KILL_ON: 'rename,append,git_end' };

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

/** Restarts pawl until it ends by itself. Each time, kills it at the first step where it was not killed before. */
export async function killedAtEachStep(args, options, between) {
  const file = join(tempFolder({ met: '' }), 'met');
  for (let starts = 0; starts < 1000; starts++) {
    const result = await pawl(args, { ...options, nodeArgs, env: { ...options.env, KILL_NEW: file } });
    if (result.signal !== 'SIGKILL') return { ...result, steps: read(file).split('\n').filter(Boolean) };
    await between();
  }
  throw new Error(`It never ends. The last steps were:\n${read(file).slice(-2000)}`);
}
