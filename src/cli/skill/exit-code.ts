import { AgentUnavailable } from '../../agents/calls/unavailable.js';
import { asPawlError } from '../../system/errors.js';
import { note } from '../terminal/output.js';

/** A command that handles several skills exits with the highest of their exit codes. */
export function raiseExitCode(code: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), code);
}

/** Reports one bad path or skill, so that the command can continue with the others. */
export function reportAndContinue(error: unknown): void {
  const known = asPawlError(error);
  if (!known || known instanceof AgentUnavailable) throw error;
  note(`pawl: ${known.message}`);
  raiseExitCode(known.exitCode);
}
