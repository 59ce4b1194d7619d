// Runs pack.mjs in a child process, so that it shares neither built-ins nor stdout with the check.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { findFaults } from './check.mjs';

const LIMIT_SECONDS = 10;
const SHOWN_FAULTS = 20;
const CHILD = fileURLToPath(new URL('write-circles.mjs', import.meta.url));

/** Returns the circles of a valid packing. Otherwise it prints the child's stderr and the faults, and exits with 1. */
export function runPack() {
  const child = spawnSync(process.execPath, [CHILD], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    timeout: LIMIT_SECONDS * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: 64 * 2 ** 20,
  });
  const fail = (...lines) => {
    console.error([child.stderr?.trimEnd().slice(-10_000), ...lines].filter(Boolean).join('\n'));
    process.exit(1);
  };
  if (child.error?.code === 'ETIMEDOUT') fail(`pack.mjs did not finish within ${LIMIT_SECONDS} seconds.`);
  if (child.error) fail(`pack.mjs could not be run to its end: ${child.error.message}.`);
  if (child.status !== 0) fail(`pack.mjs ended with ${child.signal ?? `exit code ${child.status}`}.`);

  let circles;
  try {
    circles = JSON.parse(child.output[3]);
  } catch {
    fail('pack.mjs ended without a result that can be read.');
  }
  const faults = findFaults(circles);
  if (faults.length > SHOWN_FAULTS) fail(...faults.slice(0, SHOWN_FAULTS), `There are ${faults.length} faults in all.`);
  if (faults.length > 0) fail(...faults);
  return circles;
}
