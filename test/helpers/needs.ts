import { findProgram } from '../../src/system/process.js';

/** Skips the running test, saying why, unless `available`. Under `CI=true` it fails instead. */
export function needs(context, what, available = Boolean(findProgram(what))) {
  if (available) return;
  if (process.env.CI === 'true') throw new Error(`This test needs ${what}, which .ci/run must provide.`);
  context.skip(`skipped: needs ${what}`);
}
