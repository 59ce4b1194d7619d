import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { asPawlError, refuseWindows } from '../system/errors.js';
import { packagePath } from '../system/folders.js';
import { withExamples } from './flag-values.js';
import { addCompareCommand } from './flags/compare.js';
import { addRepoCommands } from './flags/repo.js';
import { addSkillCommands } from './flags/skill.js';
import { addWorkerCommand } from './flags/worker.js';
import { keepAwake } from './keep-awake.js';
import { describeError } from './terminal/describe-error.js';
import { note, surviveClosedPipes } from './terminal/output.js';

/** The commands that a user leaves running, by their last word. */
const LONG_COMMANDS = ['run', 'finish', 'compare', 'worker', 'improve', 'evaluate'];

/** Runs one command line, and sets the exit code. */
export async function main(args: string[]): Promise<void> {
  surviveClosedPipes();
  // If the event loop empties while a command still awaits a promise, Node exits with 0. Report that as a bug.
  const onEarlyExit = (): void => {
    process.exitCode = report(new Error('The command ended before its work did.'));
  };
  process.once('beforeExit', onEarlyExit);
  try {
    refuseWindows();
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error);
  }
  process.off('beforeExit', onEarlyExit);
}

/** Prints the error and returns its exit code. */
function report(error: unknown): number {
  // Commander has already printed its own errors.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  note(describeError(error));
  return asPawlError(error)?.exitCode ?? 1;
}

/** Declares every command. Each imports its code when it runs, so that it loads only the libraries that it needs. */
export function buildProgram(): Command {
  const manifest = readFileSync(packagePath('package.json'), 'utf8');
  const { version, description } = JSON.parse(manifest) as { version: string; description: string };
  const program = new Command('pawl')
    .description(description)
    .version(version)
    .showHelpAfterError('Add --help to see the usage.')
    .hook('preAction', (_program, command) => {
      if (LONG_COMMANDS.includes(command.name())) keepAwake();
    })
    .exitOverride();
  addRepoCommands(program);
  addCompareCommand(program);
  addWorkerCommand(program);
  addSkillCommands(program);
  return withExamples(program, 'pawl demo', 'pawl skill check my-skill');
}
