import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const PAWL = fileURLToPath(new URL('../../dist/pawl.cjs', import.meta.url));

/** Starts the built command. `output` grows while it runs, and `done` resolves when it has ended. */
export function startPawl(args, { cwd = process.env.HOME, env = {}, nodeArgs = [] } = {}) {
  const child = spawn(process.execPath, [...nodeArgs, PAWL, ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = new Promise((resolve) => {
    child.on('close', (code, signal) => resolve({ code, signal, ...output, json: () => JSON.parse(output.stdout) }));
  });
  return { child, output, done };
}

export const pawl = (args, options = {}) => startPawl(args, options).done;

/** Polls until `condition` gives something truthy, and returns it. */
export async function until(condition, timeoutMs = 60_000) {
  for (const end = Date.now() + timeoutMs; Date.now() < end; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${condition}`);
}
