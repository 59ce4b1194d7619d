import { sumBy } from '../../stats/pass-rates.js';
import type { Candidate, ScoredCandidate } from '../candidate.js';
import type { Finding } from '../check/check.js';
import { type Preview, previewEdit, staleFile } from '../edit/preview.js';
import { analyseEdit, type EditAnalysis } from '../edit/static-analysis.js';
import { checkNow, type Skill } from '../skill.js';

const SEVERITY_POINTS = { error: 2, warning: 1, info: 0.25 } as const;
const RISK_PENALTY = { low: 0, medium: 0.5, high: 2 } as const;

export interface ScoredEdit {
  candidate: ScoredCandidate;
  preview: Preview;
  analysis: EditAnalysis;
}

type Assessment = Pick<ScoredCandidate, 'score' | 'recommendation' | 'blockers'>;

/** Makes each edit in memory and scores the result. The order is kept, since traces may have set it. */
export function score(skill: Skill, candidates: readonly Candidate[]): ScoredEdit[] {
  const report = checkNow(skill);
  return candidates.map((candidate) => {
    const preview = previewEdit(skill, candidate);
    const analysis = analyseEdit(skill, candidate, preview, report);
    const scored = { ...candidate, risk_level: analysis.risk, ...assess(candidate, preview, analysis) };
    return { candidate: scored, preview, analysis };
  });
}

function assess(candidate: Candidate, preview: Preview, analysis: EditAnalysis): Assessment {
  const stale = staleFile(candidate, preview) !== undefined;
  const unusable = preview.status === 'success' ? analysis.broken : [preview.reason];
  const blockers = unusable.length === 0 && stale ? ['The file has changed since this was proposed.'] : unusable;
  if (blockers.length > 0) return { score: 0, recommendation: 'reject', blockers };
  const doubts =
    analysis.flags.length === 0 && analysis.risk === 'high' ? ['its proposer calls it high risk'] : analysis.flags;
  const recommendation = doubts.length > 0 ? 'hold' : 'accept_for_execution';
  return { score: scoreOf(candidate, analysis), recommendation, blockers: doubts };
}

/** A score from 0 to 10, to guide a reader. It proves nothing, and the gate never uses it. */
function scoreOf({ evidence }: Candidate, { repair, resolved, introduced, removedShare, risk }: EditAnalysis): number {
  const total = (findings: Finding[]): number => sumBy(findings, ({ severity }) => SEVERITY_POINTS[severity]);
  const support = repair ? 3 : evidence.length > 0 ? 1.5 : -1;
  const points = 5 + support + Math.min(2, total(resolved)) - total(introduced) - 3 * removedShare - RISK_PENALTY[risk];
  return Math.round(Math.min(10, Math.max(0, points)) * 10) / 10;
}
