import { sha256 } from '../../system/text.js';
import { type Candidate, candidateId, dimensionOf } from '../candidate.js';
import type { SkillReport } from '../check/check.js';
import { describeFinding, effectOf } from '../effect.js';
import type { Entry } from '../journal.js';
import { checkNow, type Skill } from '../open.js';
import { type Preview, previewEdit } from '../preview.js';
import { gateThenApply } from './decide.js';

/** Each repair has its own check, backup and receipt, so one command makes only so many in a skill. */
const MOST_REPAIRS = 100;
const PRIORITY = { error: 0.9, warning: 0.7, info: 0.5 } as const;

/** One repair can bring the next to light, so the skill is checked again after each. */
export async function repairAll(skill: Skill, runId: string): Promise<{ entries: Entry[]; report: SkillReport }> {
  const entries: Entry[] = [];
  const seen = new Set<string>();
  for (let report = checkNow(skill); ; ) {
    skill.signal?.throwIfAborted();
    const next = await nextRepair(skill, report, seen);
    if (next && entries.length === MOST_REPAIRS)
      skill.onWarning?.(`${skill.folder} has more to repair. Run the command again.`);
    if (!next || entries.length === MOST_REPAIRS) return { entries, report };
    const { preview } = next;
    const id = candidateId(skill.entries.filter(({ run_id }) => run_id === runId).length);
    const accepted = { recommendation: 'accept_for_execution' as const, blockers: [] };
    const candidate = { ...next.candidate, ...accepted, id, base_hash: sha256(preview.before) };
    const effect = effectOf(skill, candidate, preview, report);
    entries.push(gateThenApply(skill, runId, { candidate, preview, effect }));
    seen.add(sha256(preview.file + preview.before));
    report = effect.after;
  }
}

async function nextRepair(
  skill: Skill,
  report: SkillReport,
  seen: ReadonlySet<string>,
): Promise<{ candidate: Candidate; preview: Preview } | undefined> {
  const refused: string[] = [];
  for (const candidate of repairCandidates(report)) {
    const preview = await previewEdit(skill, candidate);
    if (preview.status === 'success' && !seen.has(sha256(preview.file + preview.after))) return { candidate, preview };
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
