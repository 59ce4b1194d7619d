import { historyItemOf } from '../history.js';
import { openSkill, type Skill } from '../skill.js';
import { repair } from '../stages/repair.js';
import type { ImproveOptions, SkillOutcome } from './options.js';
import { errorOutcome, skillOutcome } from './outcome.js';

export function openForImprove(
  folder: string,
  { stateRoot, taskSuite, dryRun, signal, onEvent }: ImproveOptions,
): Skill {
  const onWarning = (message: string): void => onEvent?.({ type: 'warning', message });
  return openSkill(folder, { stateRoot, taskSuite, dryRun, signal, onWarning });
}

/** The first step for every skill, and with no model the only one. */
export async function repairStep(folder: string, runId: string, options: ImproveOptions): Promise<SkillOutcome> {
  let skill: Skill | undefined;
  try {
    skill = openForImprove(folder, options);
    const { records, report } = await repair(skill, runId);
    for (const record of records)
      options.onEvent?.({ type: 'change_decided', skill: folder, change: historyItemOf(skill, record) });
    return skillOutcome(skill, runId, report);
  } catch (error) {
    return errorOutcome(folder, error, options.signal, skill && skillOutcome(skill, runId));
  }
}
