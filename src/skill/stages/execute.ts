import type { Candidate, ScoredCandidate } from '../candidate.js';
import { type Preview, previewEdit, refusal, staleFile } from '../edit/preview.js';
import { type PlannedExecution, planExecution } from '../edit/receipt.js';
import { type Skill, withSkillLock } from '../skill.js';
import { save } from '../store/save.js';

interface ExecuteOptions {
  runId: string;
  /** Also apply a candidate that the ranking did not accept. */
  force?: boolean | undefined;
  /** Called after each candidate, so that a later failure loses no result. */
  onResult: (execution: PlannedExecution) => void;
}

/** Applies candidates in order, each with a backup and a receipt. Gating them is the caller's next step. */
export function execute(skill: Skill, candidates: ScoredCandidate[], options: ExecuteOptions): Promise<void> {
  return withSkillLock(skill, () => {
    for (const candidate of candidates) {
      const preview = previewIfAllowed(skill, candidate, options);
      const execution = planExecution(skill, { runId: options.runId, candidate, preview, apply: !skill.dryRun });
      const { path, receipt, record } = execution;
      // A dry run saves in memory only, so that each candidate sees the ones before it.
      const unsaved = preview.changes.map(({ file, before, after }) => ({
        file,
        from: before ?? undefined,
        to: after,
        backup: '',
      }));
      const writes = skill.dryRun ? unsaved : execution.writes;
      save(skill, { files: { [path]: receipt }, ...(preview.status === 'success' && { writes, record }) });
      options.onResult(execution);
    }
  });
}

function previewIfAllowed(skill: Skill, candidate: ScoredCandidate, { runId, force }: ExecuteOptions): Preview {
  const { id, recommendation, blockers } = candidate;
  if (recommendation !== 'accept_for_execution' && !force) {
    const why = blockers.length > 0 ? ` (${blockers.join('; ')})` : '';
    return refusal(`The ranking says ${recommendation} for ${id}${why}. Add --force to apply it anyway.`);
  }
  return refuseIfStale(skill, runId, candidate, previewEdit(skill, candidate));
}

/** The preview, or a refusal if anything but this run has changed a file since the candidate was proposed. */
export function refuseIfStale(skill: Skill, runId: string, candidate: Candidate, preview: Preview): Preview {
  const sameRun = skill.records.filter(({ run_id }) => run_id === runId);
  const file = staleFile(candidate, preview, sameRun);
  if (file === undefined) return preview;
  return refusal(`${file} has changed since ${candidate.id} was proposed (its base_hash differs). Propose again.`);
}
