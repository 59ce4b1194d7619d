import { resolve } from 'node:path';
import type { SkillReport } from './check/check.js';
import type { Entry } from './journal.js';
import { changing, checkNow, currentText, openSkill, type Skill, type SkillOptions } from './open.js';
import { receiptFolder } from './receipt.js';
import { wasInterrupted } from './save.js';
import { newId } from './state-root.js';

export interface Repairs {
  /** One for each repair, in order. */
  changes: { title: string; category: string; file: string; diff: string; receipt: string }[];
  /** What `rollback --receipt` takes to undo them all; null if nothing was written. */
  undo: string | null;
  /** The check of the repaired skill. */
  report: SkillReport;
}

/** Applies every fix that check offers, each with a backup and a receipt. A sound skill causes no write at all. */
export async function applyRepairs(path: string, options: SkillOptions & { runId?: string } = {}): Promise<Repairs> {
  const skill = openSkill(path, options);
  const { runId = newId() } = options;
  const { entries, report } = await repair(skill, runId);
  const changes = entries.map(({ candidate: { title, category, target_path }, diff, receipt }) => ({
    title,
    category,
    file: resolve(skill.folder, target_path),
    diff,
    receipt: resolve(skill.root, receipt),
  }));
  return { changes, undo: changes.length > 0 && !skill.dryRun ? receiptFolder(skill, runId) : null, report };
}

/** Takes the skill's lock, and loads the editor and the gate, only if there is something to do. */
export async function repair(
  skill: Skill,
  runId: string,
  checked = needsRepair(skill),
): Promise<{ entries: Entry[]; report: SkillReport }> {
  const { needed, report } = checked;
  if (!needed) return { entries: [], report };
  const { repairAll } = await import('./stages/repair.js');
  return changing(skill, () => repairAll(skill, runId));
}

export interface Checked {
  needed: boolean;
  report: SkillReport;
}

/** Whether `repair` would have anything to do. Writes nothing. */
export function needsRepair(skill: Skill): Checked {
  // Check reports a file that it cannot read as a finding. Here it must be an error.
  currentText(skill);
  const report = checkNow(skill);
  return { needed: report.findings.some((finding) => finding.repair) || wasInterrupted(skill), report };
}
