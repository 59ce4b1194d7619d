// The program behind action.yml, which scripts/action.sh builds and starts.
import { statSync } from 'node:fs';
import { codeBlock } from '../../report/markdown.js';
import { maskSecrets } from '../../system/environment.js';
import { asPawlError, UsageError } from '../../system/errors.js';
import { ifPresent } from '../../system/files.js';
import { describeError } from '../terminal/describe-error.js';
import { note, surviveClosedPipes } from '../terminal/output.js';
import { checkSkillsStep } from './check-skills.js';
import { compareStep } from './compare.js';
import { takeInputs } from './inputs.js';
import { type Outcome, publish, takeStepFiles, withoutWorkflowCommands } from './step.js';

async function run(): Promise<Outcome> {
  try {
    const inputs = takeInputs();
    const folder = inputs['working-directory'];
    if (!ifPresent(() => statSync(folder))?.isDirectory())
      throw new UsageError(`working-directory is "${folder}", which is not a folder of the workspace.`);
    process.chdir(folder);
    return await (inputs.command === 'compare' ? compareStep(inputs) : checkSkillsStep(inputs));
  } catch (error) {
    const message = maskSecrets(describeError(error));
    note(message);
    const summary = `## pawl has no result\n\n${codeBlock(message)}`;
    return {
      verdict: 'error',
      summary,
      exitCode: asPawlError(error)?.exitCode ?? 1,
      problem: message.replace(/^pawl: /, ''),
    };
  }
}

surviveClosedPipes();
// If the program ends before it has an outcome, the step fails.
process.exitCode = 1;
const files = takeStepFiles();
const outcome = await withoutWorkflowCommands(run);
publish(files, outcome);
process.exitCode = outcome.exitCode;
