import type { CallResult } from '../../agents/calls/types.js';
import { applyEdit } from '../../markdown/edit.js';
import { sha256 } from '../../system/text.js';
import type { AgentSession } from '../agent-session.js';
import { type Candidate, candidateId, editFields, editHash, editsOf } from '../candidate.js';
import type { SkillReport } from '../check/check.js';
import { previewEdit } from '../edit/preview.js';
import { analyseEdit, describeFinding } from '../edit/static-analysis.js';
import type { TaskObservation } from '../evaluate/observe.js';
import { checkNow, currentText, type Skill } from '../skill.js';
import { memoryOf } from '../steering/memory.js';
import { failuresOf, type HashedCandidate, type Ranked, rank, type Steering } from '../steering/rank.js';
import type { Complaint } from '../steering/sources.js';
import type { Trace } from '../steering/trace.js';
import { askProposer } from './proposer.js';
import { repairCandidates } from './repair.js';

export const MOST_PROPOSER_CALLS = 3;

interface ProposeOptions {
  traces?: readonly Trace[] | undefined;
  /** Only those about this skill. */
  complaints?: readonly Complaint[] | undefined;
  maxCandidates: number;
  /** Without one, only repairs are proposed. */
  session?: AgentSession | undefined;
  /** Identifies the call. Asking again with the same id reuses the answer, at no cost. */
  callId: string;
  observation?: TaskObservation | undefined;
  /** Hashes of edits not to offer. */
  excludedEdits?: readonly string[] | undefined;
  /** Set by `improve`, which has made the repairs already and numbers its candidates through the run. */
  firstIndex?: number | undefined;
}

type ProposeResult = ({ ok: true } & Ranked) | Extract<CallResult<unknown>, { ok: false }>;

/** Candidates from the check's findings and from the model, best first. Changes nothing. */
export async function propose(skill: Skill, options: ProposeOptions): Promise<ProposeResult> {
  const { session, callId, observation, maxCandidates: most, firstIndex } = options;
  const text = currentText(skill);
  const report = checkNow(skill);
  const steering = steeringOf(skill, text, options);
  const briefing = { text, findings: report.findings, steering, observation, most };
  const answer = session && (await askProposer(session, `${callId}-${sha256(text).slice(0, 12)}`, skill, briefing));
  if (answer && !answer.ok) return answer;
  const repairs = firstIndex === undefined ? repairCandidates(report) : [];
  const drafts = [
    ...repairs.map((candidate) => draft(skill, candidate)),
    ...(answer?.value ?? []).map((candidate) => draft(skill, candidate, { report, text })),
  ];
  const { candidates, left_out } = rank(drafts, steering);
  const best = candidates
    .slice(0, most)
    .map((candidate, index) => ({ ...candidate, id: candidateId((firstIndex ?? 0) + index) }));
  return { ok: true, candidates: best, left_out };
}

/**
 * Asks again, up to `MOST_PROPOSER_CALLS` times in all, while every candidate is in a category that has failed. Asking costs one
 * call and evaluating costs hundreds. If no other category comes, the first answer is used.
 */
export async function proposeAvoidingFailures(skill: Skill, options: ProposeOptions): Promise<ProposeResult> {
  const hasFailed = ({ category }: Candidate): boolean => failuresOf(category, options.traces ?? []) > 0;
  const first = await propose(skill, options);
  if (!first.ok || !first.candidates[0] || !hasFailed(first.candidates[0])) return first;
  for (let ask = 2; ask <= MOST_PROPOSER_CALLS; ask++) {
    const next = await propose(skill, { ...options, callId: `${options.callId}-ask${ask}` });
    if (!next.ok) break;
    if (next.candidates[0] && !hasFailed(next.candidates[0])) return next;
  }
  return first;
}

function steeringOf(skill: Skill, text: string, options: ProposeOptions): Steering {
  const { traces = [], complaints = [], excludedEdits = [] } = options;
  const failedEdits = traces.flatMap(({ execution_plan }) =>
    execution_plan ? editHash([{ before: text, after: applyEdit(text, execution_plan).text }]) : [],
  );
  return { traces, complaints, memory: memoryOf(skill.records), excludedEdits: [...excludedEdits, ...failedEdits] };
}

/** Adds what code can work out about a candidate. For a model's candidate, `shown` is what the model saw. */
function draft(skill: Skill, proposed: Candidate, shown?: { report: SkillReport; text: string }): HashedCandidate {
  const preview = previewEdit(skill, proposed);
  const baseOf = (file: string): string => (shown && file === skill.file ? shown.text : (preview.read.get(file) ?? ''));
  const edits = editsOf(proposed).map((edit) => ({ ...edit, base_hash: sha256(baseOf(edit.target_path)) }));
  const candidate = { ...proposed, ...editFields(edits) };
  if (preview.status !== 'success') return { candidate, hash: undefined };
  const hash = editHash(preview.changes);
  if (!shown) return { candidate, hash };
  const { risk, resolved } = analyseEdit(skill, candidate, preview, shown.report);
  const evidence = [...candidate.evidence, ...resolved.map(describeFinding)];
  return { candidate: { ...candidate, risk_level: risk, evidence }, hash };
}
