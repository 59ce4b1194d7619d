import { asPawlError } from '../../system/errors.js';
import { note } from '../terminal/output.js';

/** In a batch, the highest exit code is the command's. */
export function raiseExitCode(code: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), code);
}

/** One bad path or skill is reported, and the rest go on. */
export function reportAndContinue(error: unknown): void {
  const known = asPawlError(error);
  if (!known) throw error;
  note(`pawl: ${known.message}`);
  raiseExitCode(known.exitCode);
}
