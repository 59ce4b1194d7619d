import { asPawlError } from '../../system/errors.js';

/** What the user reads when a command ends with this error. */
export function describeError(error: unknown): string {
  const known = asPawlError(error);
  if (known) return `pawl: ${known.message}`;
  return `pawl: this is a bug in pawl.\n${error instanceof Error ? error.stack : error}`;
}
