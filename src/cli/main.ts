import { CommanderError } from 'commander';
import { asPawlError } from '../system/errors.js';
import { note, surviveClosedPipes } from './output.js';
import { buildProgram } from './program.js';

/** Runs one command line, and sets the exit code. */
export async function main(args: string[]): Promise<void> {
  surviveClosedPipes();
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error);
  }
}

function report(error: unknown): number {
  // Commander has already printed its own.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const known = asPawlError(error);
  note(
    known ? `pawl: ${known.message}` : `pawl: this is a bug in pawl.\n${error instanceof Error ? error.stack : error}`,
  );
  return known?.exitCode ?? 1;
}
