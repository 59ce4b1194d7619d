import type { Skill } from '../skill.js';
import { type Checked, needsRepair } from '../stages/repair.js';
import { newId } from '../state-root.js';
import type { ImproveOptions, ImproveResult, SkillOutcome } from './options.js';
import { errorOutcome, skillOutcome } from './outcome.js';
import { open, repairStep } from './repair-step.js';
import { isUnfinished, withResumableRun } from './resume.js';

/**
 * Repairs each skill. The first write opens a session, so that a restart carries on in the same run and its undo command
 * covers the repairs from before. Sound skills cause no write at all.
 */
export async function improveWithoutModel(folders: string[], options: ImproveOptions): Promise<ImproveResult> {
  const { dryRun = false, onEvent, signal } = options;
  const identity = ['repairs', folders.toSorted()];
  const skills: SkillOutcome[] = [];
  let run_id = newId();
  const finish = (outcome: SkillOutcome): void => {
    onEvent?.({ type: 'skill_finished', skill: outcome.path, outcome });
    skills.push(outcome);
  };
  const repairTheRest = async (runId: string, first?: Checked): Promise<void> => {
    run_id = runId;
    for (const [at, folder] of folders.slice(skills.length).entries())
      finish(await repairStep(folder, runId, options, at === 0 && first?.needed ? first : undefined));
  };
  if (dryRun) await repairTheRest(run_id);
  for (let folder = folders[skills.length]; folder !== undefined; folder = folders[skills.length]) {
    let skill: Skill | undefined;
    try {
      skill = open(folder, options);
      const checked = needsRepair(skill);
      if (checked.needed || isUnfinished(skill.root, identity))
        await withResumableRun(skill.root, identity, options, (runId) => repairTheRest(runId, checked));
      else finish(skillOutcome(skill, run_id, checked.report));
    } catch (error) {
      // Only a fault of this skill, or of its state root, is its outcome.
      if (folders[skills.length] !== folder) throw error;
      finish(errorOutcome(folder, error, signal, skill && skillOutcome(skill, run_id)));
    }
  }
  return { run_id, dry_run: dryRun, skills, spent: { calls: 0, cost_usd: 0, unpriced_calls: 0 } };
}
