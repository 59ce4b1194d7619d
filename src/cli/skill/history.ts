import { join, resolve } from 'node:path';
import { skillPage } from '../../report/page/skill-page.js';
import { describeHistory } from '../../report/skill/history.js';
import { findSkills } from '../../skill/find.js';
import { type History, readSkillHistory } from '../../skill/history.js';
import { openWholeSkill } from '../../skill/skill.js';
import { makeStateRoot } from '../../skill/state-root.js';
import { UsageError } from '../../system/errors.js';
import { writeAtomic } from '../../system/files.js';
import { print, printJson, printProse } from '../terminal/output.js';
import { reportAndContinue } from './exit-code.js';
import { checkOutput, warn } from './stage-files.js';

interface HistoryFlags {
  stateRoot?: string;
  diff?: boolean;
  html?: boolean;
  output?: string;
  json?: boolean;
}

export async function historyCommand(path: string, flags: HistoryFlags): Promise<void> {
  if (flags.output !== undefined && !flags.html) throw new UsageError('--output goes with --html.');
  checkOutput(flags.output, 'file');
  const skills: History[] = [];
  for (const found of findSkills([path])) {
    await openWholeSkill(found, { ...flags, onWarning: warn })
      .then(() => skills.push(readSkillHistory(found, flags)))
      .catch(reportAndContinue);
  }
  const changed = skills.filter(({ changes }) => changes.length > 0);
  const page =
    flags.html && skills[0] ? await writePage(changed.length > 0 ? changed : [skills[0]], flags.output) : undefined;
  if (flags.json) printJson({ format_version: 1, skills, page });
  else if (page) print(page);
  else if (changed.length > 0)
    (flags.diff ? print : printProse)(changed.map((history) => describeHistory(history, flags)).join('\n\n'));
  else if (skills[0]) print(`No change is recorded in ${skills[0].state_root}.`);
}

async function writePage(skills: readonly History[], output: string | undefined): Promise<string> {
  const root = skills[0]?.state_root ?? '';
  if (output === undefined) makeStateRoot(root);
  const file = resolve(output ?? join(root, 'history.html'));
  writeAtomic(file, skillPage(skills));
  return file;
}
