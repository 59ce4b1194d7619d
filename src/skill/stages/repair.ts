import { resolve } from 'node:path';
import { type Candidate, candidateId, dimensionOf, hashOfSide } from '../candidate.js';
import type { SkillReport } from '../check/check.js';
import { type Preview, previewEdit } from '../edit/preview.js';
import { receiptFolder } from '../edit/receipt.js';
import { analyseEdit, describeFinding } from '../edit/static-analysis.js';
import { checkNow, currentText, openSkill, type Skill, type SkillOptions, withSkillLock } from '../skill.js';
import { newId } from '../state-root.js';
import type { DecisionRecord } from '../store/decision-log.js';
import { wasInterrupted } from '../store/save.js';
import { gateThenApply } from './gate.js';

/** The most repairs of one skill in one command, since each needs its own check, backup and receipt. */
const MAX_REPAIRS = 100;
const PRIORITY = { error: 0.9, warning: 0.7, info: 0.5 } as const;

export interface Repairs {
  /** One for each repair, in order. */
  changes: { title: string; category: string; file: string; diff: string; receipt: string }[];
  /** The path to give to `rollback --receipt` to undo them all; null if nothing was written. */
  undo: string | null;
  /** The check of the repaired skill. */
  report: SkillReport;
}

type Repaired = { records: DecisionRecord[]; report: SkillReport };
type NextRepair = { candidate: Candidate; preview: Preview };

/** Applies every fix that check offers, each with a backup and a receipt. With nothing to fix, it writes nothing. */
export async function applyRepairs(path: string, options: SkillOptions & { runId?: string } = {}): Promise<Repairs> {
  const skill = openSkill(path, options);
  const { runId = newId() } = options;
  const { records, report } = await repair(skill, runId);
  const changes = records.map(({ candidate: { title, category, target_path }, diff, receipt }) => ({
    title,
    category,
    file: resolve(skill.folder, target_path),
    diff,
    receipt: resolve(skill.root, receipt),
  }));
  return { changes, undo: changes.length > 0 && !skill.dryRun ? receiptFolder(skill, runId) : null, report };
}

/** Takes the skill's lock only if there is something to do. */
export async function repair(skill: Skill, runId: string): Promise<Repaired> {
  const { needed, report } = needsRepair(skill);
  if (!needed) return { records: [], report };
  return withSkillLock(skill, () => repairAll(skill, runId));
}

/** Whether `repair` would have anything to do. Writes nothing. */
export function needsRepair(skill: Skill): { needed: boolean; report: SkillReport } {
  // Check reports a file that it cannot read as a finding. Here it must be an error.
  currentText(skill);
  const report = checkNow(skill);
  return { needed: report.findings.some((finding) => finding.repair) || wasInterrupted(skill), report };
}

/** One repair can reveal another, so the skill is checked again after each. */
function repairAll(skill: Skill, runId: string): Repaired {
  const records: DecisionRecord[] = [];
  const seen = new Set<string>();
  for (let report = checkNow(skill); ; ) {
    skill.signal?.throwIfAborted();
    const next = nextRepair(skill, report, seen);
    if (next && records.length === MAX_REPAIRS)
      skill.onWarning?.(`${skill.path} has more to repair. Run the command again.`);
    if (!next || records.length === MAX_REPAIRS) return { records, report };
    const { preview } = next;
    const id = candidateId(skill.records.filter(({ run_id }) => run_id === runId).length);
    const accepted = { recommendation: 'accept_for_execution' as const, blockers: [] };
    const candidate = { ...next.candidate, ...accepted, id, base_hash: hashOfSide(preview.changes, 'before') };
    const analysis = analyseEdit(skill, candidate, preview, report);
    records.push(gateThenApply(skill, runId, { candidate, preview, analysis }));
    seen.add(candidate.target_path + candidate.base_hash);
    report = analysis.after;
  }
}

function nextRepair(skill: Skill, report: SkillReport, seen: ReadonlySet<string>): NextRepair | undefined {
  const refused: string[] = [];
  const findings = report.findings.filter(({ rule }) => !skill.ignore?.includes(rule));
  for (const candidate of repairCandidates({ ...report, findings })) {
    const preview = previewEdit(skill, candidate);
    if (preview.status === 'success' && !seen.has(candidate.target_path + hashOfSide(preview.changes, 'after')))
      return { candidate, preview };
    refused.push(preview.reason);
  }
  for (const reason of new Set(refused)) skill.onWarning?.(`A repair was left out. ${reason}`);
  return undefined;
}

/** A candidate for each finding that check can fix. They have no ids yet. */
export function repairCandidates({ findings }: SkillReport): Candidate[] {
  return findings.flatMap((finding) => {
    const { repair: fix, rule, severity } = finding;
    if (!fix) return [];
    return {
      id: '',
      title: fix.title,
      target_path: fix.file,
      category: fix.category,
      dimension: dimensionOf(fix.category) ?? 'reliability',
      strategy: `repair_${rule.replaceAll('-', '_')}`,
      risk_level: 'low',
      rationale: finding.message,
      evidence: [describeFinding(finding)],
      execution_plan: { ...fix.edit },
      priority_score: PRIORITY[severity],
      trace_adjusted: false,
    };
  });
}
