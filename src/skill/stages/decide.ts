import { relative } from 'node:path';
import type { Entry } from '../journal.js';
import type { Skill } from '../open.js';
import { paretoFront } from '../pareto.js';
import { planExecution, receiptPath } from '../receipt.js';
import { save } from '../save.js';
import { FORMAT_VERSION } from '../state-root.js';
import { type Case, type Ruling, rule } from './layers.js';

export interface GateReceipt extends Ruling {
  format_version: number;
  stage: 'gated';
  run_id: string;
  created_at: string;
  candidate_id: string;
  change_id: string;
  /** What `review --complete` takes, if the edit waits for a person. */
  review_id: string | null;
  state_root: string;
  /** The result that was gated, where the caller had it. */
  source_execution_artifact: string;
  /** The state root's own copy of it, which no later `--output` overwrites. */
  execution_receipt: string;
}

/** The records of a ruling on an execution: the gate's receipt, where that goes, and the line for the journal. */
export function planRuling(
  skill: Skill,
  execution: { path: string; entry: Entry },
  { candidate, effect, proof }: Pick<Case, 'candidate' | 'effect' | 'proof'>,
  ruling: Ruling,
): { receipt: GateReceipt; path: string; entry: Entry } {
  const { id, run_id } = execution.entry;
  const { decision, basis, reason } = ruling;
  const own = receiptPath(skill, run_id, candidate.id, id);
  const path = own.replace(/json$/, 'gate.json');
  const receipt: GateReceipt = {
    format_version: FORMAT_VERSION,
    stage: 'gated',
    run_id,
    created_at: new Date().toISOString(),
    candidate_id: candidate.id,
    change_id: id,
    ...ruling,
    review_id: decision === 'pending_promote' ? id : null,
    state_root: skill.root,
    source_execution_artifact: execution.path,
    execution_receipt: own,
  };
  const entry: Entry = {
    ...execution.entry,
    decision,
    basis,
    reason,
    failed: decision === 'revert' || (decision === 'pending_promote' && proof?.verdict === 'inconclusive'),
    receipt: relative(skill.root, path),
    scores_before: effect.before.scores,
    scores_after: effect.after.scores,
    evaluation: proof,
  };
  return { receipt, path, entry };
}

/** Gates an edit that is still only in memory, and writes it if it is kept. So the file never holds an ungated edit. */
export function gateThenApply(
  skill: Skill,
  runId: string,
  given: Omit<Case, 'front'>,
  extra: Pick<Entry, 'iteration' | 'cost_usd'> = {},
): Entry {
  const ruling = rule({ ...given, front: paretoFront(skill.entries) });
  const execution = planExecution(skill, { ...given, runId, apply: ruling.decision === 'keep' });
  const gate = planRuling(skill, execution, given, ruling);
  const entry = { ...gate.entry, ...extra };
  save(skill, {
    write: execution.write,
    files: { [execution.path]: execution.receipt, [gate.path]: gate.receipt },
    entry,
  });
  return entry;
}
