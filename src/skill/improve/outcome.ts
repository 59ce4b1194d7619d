import { asPawlError } from '../../system/errors.js';
import type { SkillReport } from '../check/check.js';
import { receiptFolder } from '../edit/receipt.js';
import { historyItemsOf } from '../history.js';
import type { Skill } from '../skill.js';
import type { SkillOutcome } from './options.js';

/** What a run has done to a skill so far. */
export function skillOutcome(skill: Skill, runId: string, report?: SkillReport): SkillOutcome {
  const records = skill.records.filter(({ run_id }) => run_id === runId);
  const changes = historyItemsOf(skill, records);
  const kept = changes.some(({ decision }) => decision === 'keep') && !skill.dryRun;
  const count = (level: string): number => report?.findings.filter(({ severity }) => severity === level).length ?? 0;
  return {
    path: skill.path,
    state_root: skill.root,
    stop_reason: 'nothing_left',
    mode: 'repairs',
    changes,
    undo: kept ? receiptFolder(skill, runId) : null,
    remaining: report ? { errors: count('error'), warnings: count('warning') } : null,
    error: null,
  };
}

/** One bad skill does not stop a batch, so its error becomes its outcome. An abort or a bug is rethrown. */
export function errorOutcome(
  path: string,
  error: unknown,
  signal: AbortSignal | undefined,
  soFar?: SkillOutcome,
): SkillOutcome {
  const known = signal?.aborted ? undefined : asPawlError(error);
  if (!known) throw error;
  const empty = { path, state_root: null, mode: 'repairs' as const, changes: [], undo: null, remaining: null };
  return { ...empty, ...soFar, stop_reason: 'errors', error: { message: known.message, exit_code: known.exitCode } };
}
