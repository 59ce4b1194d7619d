import { CommanderError } from 'commander';
import { asPawlError } from '../system/errors.js';
import { note, surviveClosedPipes } from './output.js';
import { buildProgram } from './program.js';

/** Runs one command line, and sets the exit code. */
export async function main(args: string[]): Promise<void> {
  surviveClosedPipes();
  // Node exits with 0 when nothing is left to wake a command that still waits.
  const stranded = (): void => {
    process.exitCode = report(new Error('The command ended before its work did.'));
  };
  process.once('beforeExit', stranded);
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error);
  }
  process.off('beforeExit', stranded);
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
