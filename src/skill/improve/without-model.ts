import type { Skill } from '../skill.js';
import { needsRepair } from '../stages/repair.js';
import { newId } from '../state-root.js';
import type { ImproveOptions, ImproveResult, SkillOutcome } from './options.js';
import { errorOutcome, skillOutcome } from './outcome.js';
import { openForImprove, repairStep } from './repair-step.js';
import { isUnfinished, withResumableRun } from './resume.js';

/**
 * Repairs each skill. The first write starts a resumable run, so that a restart continues that run and its undo command
 * covers the earlier repairs too. Skills with nothing to repair cause no write at all.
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
  const repairTheRest = async (runId: string): Promise<void> => {
    run_id = runId;
    for (const folder of folders.slice(skills.length)) finish(await repairStep(folder, runId, options));
  };
  if (dryRun) await repairTheRest(run_id);
  for (let folder = folders[skills.length]; folder !== undefined; folder = folders[skills.length]) {
    let skill: Skill | undefined;
    try {
      skill = openForImprove(folder, options);
      const checked = needsRepair(skill);
      if (checked.needed || isUnfinished(skill.root, identity))
        await withResumableRun(skill.root, identity, options, repairTheRest);
      else finish(skillOutcome(skill, run_id, checked.report));
    } catch (error) {
      // Only an error from this skill, or from its state root, becomes the skill's outcome.
      if (folders[skills.length] !== folder) throw error;
      finish(errorOutcome(folder, error, signal, skill && skillOutcome(skill, run_id)));
    }
  }
  return { run_id, dry_run: dryRun, skills, spent: { calls: 0, cost_usd: 0, unpriced_calls: 0 } };
}
