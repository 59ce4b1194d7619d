import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { realPath } from '../../system/files.js';
import type { Skill } from '../skill.js';
import { type Complaint, complaintsAbout, readSources, totalWeight } from '../steering/sources.js';
import { loadSuite, readSuite, type Suite } from '../suite/suite.js';
import { requireCommandConsent } from '../trial/trials.js';
import type { ImproveOptions, SkillOutcome } from './options.js';
import { errorOutcome } from './outcome.js';
import { openForImprove } from './repair-step.js';

export interface PreparedSkill {
  skill: Skill;
  suite: Suite | undefined;
  complaints: Complaint[];
}

type Prepared = { ready: PreparedSkill[]; refused: SkillOutcome[] };

/** Throws if a file that was named for the whole command is not valid. */
export function readNamedFiles({ taskSuite, sources = [] }: ImproveOptions): Complaint[] {
  if (taskSuite !== undefined) readSuite(taskSuite);
  return readSources(sources);
}

/** Reads every input before any change. Skills with the most complaints come first, in case the budget runs out. */
export function prepareSkills(folders: string[], options: ImproveOptions): Prepared {
  const complaints = readNamedFiles(options);
  const ready: PreparedSkill[] = [];
  const refused: SkillOutcome[] = [];
  for (const folder of folders) {
    try {
      const skill = openForImprove(folder, options);
      const suite = loadSuite(folder, options.taskSuite);
      for (const message of suite?.warnings ?? []) options.onEvent?.({ type: 'warning', message });
      if (suite) requireCommandConsent(suite, Boolean(options.allowCommands || options.judge));
      if (suite || options.allowUnproven) requireWritable(skill);
      ready.push({ skill, suite, complaints: complaintsAbout(skill, complaints) });
    } catch (error) {
      refused.push(errorOutcome(folder, error, options.signal));
    }
  }
  return { ready: ready.sort((a, b) => totalWeight(b.complaints) - totalWeight(a.complaints)), refused };
}

/** Checked early, so that no money is spent on proving an edit that cannot be saved. */
function requireWritable({ file }: Skill): void {
  const folder = dirname(realPath(file));
  try {
    accessSync(folder, constants.W_OK);
  } catch (cause) {
    const message = `${folder} is read-only, so no edit could be kept. Make it writable, or work on a copy.`;
    throw new PawlError(message, { cause });
  }
}
