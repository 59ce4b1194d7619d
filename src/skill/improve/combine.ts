// Picks what one attempt evaluates. A full test costs ten times what a trial of an edit's aims does, so the edits that help
// their aims share one.
import { oneLine, pluralize } from '../../system/text.js';
import { type Candidate, editFields, editsOf } from '../candidate.js';
import { higherRisk } from '../edit/risk.js';
import { tryAims } from '../evaluate/aims.js';
import type { TaskObservation } from '../evaluate/observe.js';
import type { Skill } from '../skill.js';
import { type ScoredEdit, score } from '../stages/score.js';
import type { Evaluator } from '../trial/evaluator.js';

export interface Choice {
  chosen: ScoredEdit;
  /** The others that did not help their aims, marked as rejected. */
  missed: ScoredEdit[];
}

/** `usable` has the best edit first. Undefined if it is empty. Throws `NoVerdict`. */
export async function screenAndCombine(
  skill: Skill,
  evaluator: Evaluator,
  observation: TaskObservation,
  usable: readonly ScoredEdit[],
): Promise<Choice | undefined> {
  const missed: ScoredEdit[] = [];
  let [chosen, mended]: [ScoredEdit | undefined, string[]] = [undefined, []];
  for (const edit of usable) {
    // An edit for tasks that are already mended would be kept on the other one's merit.
    if (edit.candidate.aims_at?.some((id) => mended.includes(id))) continue;
    const together: ScoredEdit | undefined = chosen ? combined(skill, chosen, edit) : edit;
    if (!together) continue;
    const result = await tryAims(evaluator, observation, edit.candidate, edit.preview.changes);
    if (!result && !chosen) return { chosen: edit, missed };
    if (result?.helps) [chosen, mended] = [together, [...mended, ...result.tasks]];
    else if (result) missed.push(rejected(edit, result.tasks));
  }
  const best = chosen ?? missed.shift();
  return best && { chosen: best, missed };
}

function rejected(edit: ScoredEdit, tasks: readonly string[]): ScoredEdit {
  const blocker = `it did not help the ${pluralize(tasks.length, 'task')} that it aims at (${oneLine(tasks.join(', '))})`;
  return { ...edit, candidate: { ...edit.candidate, recommendation: 'reject', blockers: [blocker] } };
}

/** Undefined unless both apply together, and neither would make the other wait for a person. */
function combined(skill: Skill, first: ScoredEdit, second: ScoredEdit): ScoredEdit | undefined {
  const waits = ({ candidate, analysis }: ScoredEdit): boolean =>
    candidate.recommendation === 'hold' || analysis.cuts.dropped.length > 0;
  const [a, b] = [first.candidate, second.candidate];
  const candidate: Candidate = {
    ...a,
    ...editFields([...editsOf(a), ...editsOf(b)]),
    title: `${a.title}; ${b.title}`,
    rationale: `${a.rationale} ${b.rationale}`,
    aims_at: [...(a.aims_at ?? []), ...(b.aims_at ?? [])],
    evidence: [...new Set([...a.evidence, ...b.evidence])],
    risk_level: higherRisk(a.risk_level, b.risk_level),
  };
  const [together] = score(skill, [candidate]);
  const fits = together && together.candidate.recommendation !== 'reject';
  return fits && !waits(first) && !waits(second) && !waits(together) ? together : undefined;
}
