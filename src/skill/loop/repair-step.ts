import { changeOf } from '../history.js';
import { openSkill, type Skill } from '../open.js';
import { type Checked, repair } from '../repairs.js';
import { failure, outcomeOf } from './outcome.js';
import type { ImproveOptions, SkillOutcome } from './types.js';

export function open(folder: string, { stateRoot, taskSuite, dryRun, signal, onEvent }: ImproveOptions): Skill {
  const onWarning = (message: string): void => onEvent?.({ type: 'warning', message });
  return openSkill(folder, { stateRoot, taskSuite, dryRun, signal, onWarning });
}

/** The first step for every skill, and with no model the only one. */
export async function repairStep(
  folder: string,
  runId: string,
  options: ImproveOptions,
  checked?: Checked,
): Promise<SkillOutcome> {
  let skill: Skill | undefined;
  try {
    skill = open(folder, options);
    const { entries, report } = await repair(skill, runId, checked);
    for (const entry of entries)
      options.onEvent?.({ type: 'change_decided', skill: folder, change: changeOf(skill, entry) });
    return outcomeOf(skill, runId, report);
  } catch (error) {
    return failure(folder, error, options.signal, skill && outcomeOf(skill, runId));
  }
}
