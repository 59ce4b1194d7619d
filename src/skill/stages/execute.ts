import { sha256 } from '../../system/text.js';
import type { Candidate, ScoredCandidate } from '../candidate.js';
import { type Preview, previewEdit, refusal } from '../edit/preview.js';
import { type PlannedExecution, planExecution } from '../edit/receipt.js';
import { type Skill, withSkillLock } from '../skill.js';
import { writesConnect } from '../store/decision-log.js';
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
      const write = execution.write ?? { file: preview.file, from: preview.before, to: preview.after, backup: '' };
      save(skill, { files: { [path]: receipt }, ...(preview.status === 'success' && { write, record }) });
      options.onResult(execution);
    }
  });
}

function previewIfAllowed(skill: Skill, candidate: ScoredCandidate, { runId, force }: ExecuteOptions): Preview {
  const { id, recommendation, blockers, target_path: file } = candidate;
  if (recommendation !== 'accept_for_execution' && !force) {
    const why = blockers.length > 0 ? ` (${blockers.join('; ')})` : '';
    return refusal(file, `The ranking says ${recommendation} for ${id}${why}. Add --force to apply it anyway.`);
  }
  return refuseIfStale(skill, runId, candidate, previewEdit(skill, candidate));
}

/** The preview, or a refusal if anything but this run has changed the file since the candidate was proposed. */
export function refuseIfStale(skill: Skill, runId: string, candidate: Candidate, preview: Preview): Preview {
  const { id, base_hash, target_path: file } = candidate;
  const unread = preview.status === 'failure' && preview.before === '';
  const sameRun = skill.records.filter(({ run_id }) => run_id === runId);
  if (unread || !base_hash || writesConnect(sameRun, base_hash, sha256(preview.before))) return preview;
  return refusal(file, `${file} has changed since ${id} was proposed (its base_hash differs). Propose again.`);
}
