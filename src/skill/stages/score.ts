import { sha256 } from '../../system/text.js';
import type { Candidate, ScoredCandidate } from '../candidate.js';
import type { Finding } from '../check/check.js';
import { type Preview, previewEdit } from '../edit/preview.js';
import { analyseEdit, type EditAnalysis } from '../edit/static-analysis.js';
import { checkNow, type Skill } from '../skill.js';

const WORTH = { error: 2, warning: 1, info: 0.25 } as const;
const RISK_COST = { low: 0, medium: 0.5, high: 2 } as const;

export interface ScoredEdit {
  candidate: ScoredCandidate;
  preview: Preview;
  analysis: EditAnalysis;
}

/** Makes each edit in memory and looks at the result. The order stays, since traces may have set it. */
export async function score(skill: Skill, candidates: readonly Candidate[]): Promise<ScoredEdit[]> {
  const report = checkNow(skill);
  const scored: ScoredEdit[] = [];
  for (const candidate of candidates) {
    const preview = await previewEdit(skill, candidate);
    const analysis = analyseEdit(skill, candidate, preview, report);
    scored.push({
      candidate: { ...candidate, risk_level: analysis.risk, ...verdict(candidate, preview, analysis) },
      preview,
      analysis,
    });
  }
  return scored;
}

function verdict(
  candidate: Candidate,
  preview: Preview,
  analysis: EditAnalysis,
): Pick<ScoredCandidate, 'score' | 'recommendation' | 'blockers'> {
  const stale = candidate.base_hash !== undefined && candidate.base_hash !== sha256(preview.before);
  const unusable = preview.status === 'success' ? analysis.broken : [preview.reason];
  const blockers = unusable.length === 0 && stale ? ['The file has changed since this was proposed.'] : unusable;
  if (blockers.length > 0) return { score: 0, recommendation: 'reject', blockers };
  const doubts =
    analysis.flags.length === 0 && analysis.risk === 'high' ? ['its proposer calls it high risk'] : analysis.flags;
  const recommendation = doubts.length > 0 ? 'hold' : 'accept_for_execution';
  return { score: merit(candidate, analysis), recommendation, blockers: doubts };
}

/** A guide for a reader. It proves nothing, and the gate never looks at it. */
function merit({ evidence }: Candidate, { repair, resolved, introduced, removedShare, risk }: EditAnalysis): number {
  const worth = (findings: Finding[]): number => findings.reduce((sum, { severity }) => sum + WORTH[severity], 0);
  const grounds = repair ? 3 : evidence.length > 0 ? 1.5 : -1;
  const points = 5 + grounds + Math.min(2, worth(resolved)) - worth(introduced) - 3 * removedShare - RISK_COST[risk];
  return Math.round(Math.min(10, Math.max(0, points)) * 10) / 10;
}
