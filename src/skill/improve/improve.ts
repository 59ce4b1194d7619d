import { resolve } from 'node:path';
import { refuseWindows, UsageError } from '../../system/errors.js';
import { findSkills } from '../find.js';
import { estimateRun } from './estimate.js';
import type { ImproveOptions, ImproveResult, SkillOutcome } from './options.js';
import { errorOutcome } from './outcome.js';
import { prepareSkills, readNamedFiles } from './prepare.js';
import { improveWithModel } from './with-model.js';
import { improveWithoutModel } from './without-model.js';

/**
 * Repairs what check can fix. Then, given an agent, tries its edits and keeps those that tasks prove. A skill that
 * cannot be improved does not stop the others: its outcome has an `error`. After an abort or a kill, the same call
 * resumes.
 */
export async function improveSkill(options: ImproveOptions): Promise<ImproveResult> {
  refuseWindows();
  const { folders, missing } = locate(options);
  const result = await improveAll(folders, options);
  return { ...result, skills: [...result.skills, ...missing] };
}

/** A path with no skill gets an error outcome. If no path has a skill, this throws. */
function locate({ path, onEvent, signal }: ImproveOptions): { folders: string[]; missing: SkillOutcome[] } {
  const paths = [path].flat();
  const errors: unknown[] = [];
  const folders = findSkills(paths, (error) => errors.push(error));
  if (folders.length === 0)
    throw errors[0] ?? new UsageError("Give a skill's folder, its SKILL.md, or a folder of skills.");
  const bad = errors.length > 0 ? paths.filter((one) => findSkills([one], () => {}).length === 0) : [];
  const missing = bad.map((one, index) => errorOutcome(resolve(one), errors[index], signal));
  for (const outcome of missing) onEvent?.({ type: 'skill_finished', skill: outcome.path, outcome });
  return { folders, missing };
}

async function improveAll(folders: string[], options: ImproveOptions): Promise<ImproveResult> {
  const { agent = 'none', dryRun = false } = options;
  if (agent !== 'none' && !dryRun) return improveWithModel(folders, agent, options);
  if (agent === 'none') {
    readNamedFiles(options);
    return improveWithoutModel(folders, options);
  }
  // A dry run refuses the skills that the real run would refuse.
  const { ready, refused } = prepareSkills(folders, options);
  for (const outcome of refused) options.onEvent?.({ type: 'skill_finished', skill: outcome.path, outcome });
  // The user needs the estimate in order to decide on a suite's commands.
  const estimate = estimateRun(
    prepareSkills(folders, { ...options, allowCommands: true, onEvent: undefined }).ready,
    options,
  );
  const accepted = ready.map(({ skill }) => skill.path);
  const result = await improveWithoutModel(accepted, options);
  return { ...result, skills: [...result.skills, ...refused], estimate };
}
