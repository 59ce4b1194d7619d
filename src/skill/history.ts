import { resolve } from 'node:path';
import { type Entry, type Proof, type Scores, standing } from './journal.js';
import { openSkill, type Skill } from './open.js';
import { type FrontPoint, paretoFront } from './pareto.js';

/** One edit and where it stands. Paths are absolute. */
export interface Change extends Pick<Entry, 'id' | 'time' | 'run_id' | 'decision' | 'basis' | 'reason' | 'diff'> {
  candidate_id: string;
  title: string;
  category: string;
  dimension: string;
  file: string;
  rationale: string;
  evidence: string[];
  /** What `rollback` takes; null in a dry run. */
  receipt: string | null;
  /** For a queued edit that was made again later: the id under which it now stands. */
  superseded_by: string | null;
  iteration: number | null;
  evaluation: Omit<Proof, 'trace'> | null;
  /** Of the agent calls behind it: 0 if there were none, null if unknown. */
  cost_usd: number | null;
  scores_before: Scores | null;
  scores_after: Scores | null;
}

export interface History {
  path: string;
  state_root: string;
  /** Oldest first, by when each was first decided. */
  changes: Change[];
  pareto_front: FrontPoint[];
}

/** Every edit that pawl has made to a skill or turned down, with its evidence. Writes nothing. */
export function readHistory(path: string, options: { stateRoot?: string | undefined } = {}): History {
  const skill = openSkill(path, options);
  return {
    path: skill.folder,
    state_root: skill.root,
    changes: changesIn(skill, skill.entries),
    pareto_front: paretoFront(skill.entries),
  };
}

export function changesIn(skill: Skill, entries: readonly Entry[]): Change[] {
  const order = new Map([...new Set(entries.map(({ id }) => id))].map((id, index) => [id, index]));
  const latest = new Map(standing(entries).map(({ edit_hash, id }) => [edit_hash, id]));
  const successor = ({ decision, edit_hash, id }: Entry): string | null =>
    decision === 'pending_promote' && latest.get(edit_hash) !== id ? (latest.get(edit_hash) ?? null) : null;
  return standing(entries)
    .sort((a, b) => (order.get(a.id) ?? 0) - (order.get(b.id) ?? 0))
    .map((entry) => ({ ...changeOf(skill, entry), superseded_by: successor(entry) }));
}

export function changeOf(skill: Skill, entry: Entry): Change {
  const { id, time, run_id, decision, basis, reason, diff, candidate, evaluation } = entry;
  const { title, category, dimension, rationale, evidence } = candidate;
  const figures = ({ trace: _, ...rest }: Proof): Change['evaluation'] => rest;
  return {
    id,
    time,
    run_id,
    candidate_id: candidate.id,
    title,
    category,
    dimension,
    file: resolve(skill.folder, candidate.target_path),
    decision,
    basis,
    reason,
    rationale,
    evidence,
    diff,
    receipt: skill.dryRun ? null : resolve(skill.root, entry.receipt),
    superseded_by: null,
    iteration: entry.iteration ?? null,
    evaluation: evaluation ? figures(evaluation) : null,
    cost_usd: entry.cost_usd === undefined ? 0 : entry.cost_usd,
    scores_before: entry.scores_before ?? null,
    scores_after: entry.scores_after ?? null,
  };
}
