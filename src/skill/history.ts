import { resolve } from 'node:path';
import { editsOf } from './candidate.js';
import { openSkill, type Skill, type SkillOptions } from './skill.js';
import { type DecisionRecord, forPeople, latestDecisions, type Scores, type ShownProof } from './store/decision-log.js';
import { type FrontPoint, paretoFront } from './store/pareto.js';

/** One edit and the latest decision on it. Paths are absolute. */
export interface HistoryItem
  extends Pick<DecisionRecord, 'id' | 'time' | 'run_id' | 'decision' | 'basis' | 'reason' | 'diff'> {
  candidate_id: string;
  title: string;
  category: string;
  dimension: string;
  /** The first of `files`. */
  file: string;
  files: string[];
  rationale: string;
  evidence: string[];
  /** The path to give to `rollback`; null in a dry run. */
  receipt: string | null;
  /** For a queued edit that was proposed again later: the id of the later one. */
  superseded_by: string | null;
  iteration: number | null;
  evaluation: ShownProof | null;
  /** The cost of the agent calls for this edit: 0 if there were none, null if unknown. */
  cost_usd: number | null;
  scores_before: Scores | null;
  scores_after: Scores | null;
}

export interface History {
  path: string;
  state_root: string;
  /** Oldest first, by when each was first decided. */
  changes: HistoryItem[];
  pareto_front: FrontPoint[];
}

/** Every edit that pawl has made to a skill or rejected, with its evidence. Writes nothing. */
export function readSkillHistory(path: string, options: SkillOptions = {}): History {
  const skill = openSkill(path, options);
  return {
    path: skill.path,
    state_root: skill.root,
    changes: historyItemsOf(skill, skill.records),
    pareto_front: paretoFront(skill.records),
  };
}

export function historyItemsOf(skill: Skill, records: readonly DecisionRecord[]): HistoryItem[] {
  const order = new Map([...new Set(records.map(({ id }) => id))].map((id, index) => [id, index]));
  const latest = new Map(latestDecisions(records).map(({ edit_hash, id }) => [edit_hash, id]));
  const successor = ({ decision, edit_hash, id }: DecisionRecord): string | null =>
    decision === 'pending_promote' && latest.get(edit_hash) !== id ? (latest.get(edit_hash) ?? null) : null;
  return latestDecisions(records)
    .sort((a, b) => (order.get(a.id) ?? 0) - (order.get(b.id) ?? 0))
    .map((record) => ({ ...historyItemOf(skill, record), superseded_by: successor(record) }));
}

export function historyItemOf(skill: Skill, record: DecisionRecord): HistoryItem {
  const { id, time, run_id, decision, basis, reason, diff, candidate, evaluation } = record;
  const { title, category, dimension, rationale, evidence } = candidate;
  return {
    id,
    time,
    run_id,
    candidate_id: candidate.id,
    title,
    category,
    dimension,
    file: resolve(skill.folder, candidate.target_path),
    files: [...new Set(editsOf(candidate).map(({ target_path }) => resolve(skill.folder, target_path)))],
    decision,
    basis,
    reason,
    rationale,
    evidence,
    diff,
    receipt: skill.dryRun ? null : resolve(skill.root, record.receipt),
    superseded_by: null,
    iteration: record.iteration ?? null,
    evaluation: forPeople(evaluation),
    cost_usd: record.cost_usd === undefined ? 0 : record.cost_usd,
    scores_before: record.scores_before ?? null,
    scores_after: record.scores_after ?? null,
  };
}
