import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { packagePath } from '../system/folders.js';
import { addCompareCommand } from './compare-command.js';
import { withExamples } from './options.js';
import { addRepoCommands } from './repo/commands.js';
import { addSkillCommands } from './skill/commands.js';
import { addWorkerCommand } from './worker-command.js';

/** Declares every command. Each action imports its own file, so that starting pawl loads almost nothing. */
export function buildProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as Record<
    string,
    string
  >;
  const program = new Command('pawl')
    .description(description ?? '')
    .version(version ?? '')
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  addRepoCommands(program);
  addCompareCommand(program);
  addWorkerCommand(program);
  addSkillCommands(program);
  return withExamples(program, 'pawl demo', 'pawl skill check my-skill');
}
