import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { checkText } from '../../report/skill/check.js';
import { describeImprovement } from '../../report/skill/improve.js';
import { checkSkill } from '../../skill/check/check.js';
import { improveSkill } from '../../skill/improve/improve.js';
import { packagePath } from '../../system/folders.js';
import { makeTempFolder } from '../../system/temp-folder.js';
import { shellQuote } from '../../system/text.js';
import { print, printJson } from '../terminal/output.js';

const EXAMPLE = 'release-notes';

/** Checks and repairs a copy of the example skill, with no model. The copy is kept, to try other commands on. */
export async function demoSkill(options: { json?: boolean | undefined }): Promise<void> {
  const home = makeTempFolder('pawl-demo-');
  const path = join(home, EXAMPLE);
  cpSync(packagePath('examples', EXAMPLE), path, { recursive: true });
  const before = checkSkill(path);
  const result = await improveSkill({ path, stateRoot: join(home, '.state') });
  const error = result.skills[0]?.error;
  if (error) process.exitCode = error.exit_code;
  if (options.json) return printJson({ format_version: 1, ...result });
  const skill = shellQuote(path);
  const parts = [
    `A copy of the example skill is in ${path}. No model is used.`,
    `$ pawl skill check ${EXAMPLE}\n${checkText([before], home)}`,
    `$ pawl skill improve ${EXAMPLE}\n${describeImprovement(result, { diffs: true })}`,
    `$ pawl skill check ${EXAMPLE}\n${checkText([checkSkill(path)], home)}`,
    [
      'Next:',
      `  pawl skill history ${skill}`,
      `  pawl skill improve ${skill} --agent claude --max-cost 5`,
      "The second is paid. It looks for the rule that the skill's tasks expect and its text leaves out.",
    ].join('\n'),
  ];
  print(parts.join('\n\n'));
}
