import { fromSubfolder } from '../../measure/sandbox/shared-paths.js';
import { formatScore } from '../../measure/score.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { clip } from '../../system/text.js';
import type { JudgedAttempt } from '../attempt-details.js';
import type { PlanReply } from '../replies.js';
import type { FollowUp } from '../state/records.js';
import {
  type Briefing,
  bullets,
  compose,
  customRules,
  fenced,
  historySection,
  opening,
  planSection,
  profileSection,
  replySection,
  situation,
} from './briefing.js';
import { editingRules, noteFields } from './editing.js';
import { type Assignment, planFields } from './planner.js';

interface FollowUpRequest {
  role: 'entrant' | 'executor';
  job: FollowUp;
  /** The parent, its own parent, and so on. */
  line: readonly JudgedAttempt[];
  plan: PlanReply;
  assignment: Assignment;
}

const JOBS: Record<FollowUp, { job: string; task: string }> = {
  repair: {
    job: 'You repair an earlier attempt that broke, or that its author could not finish.',
    task: 'Find the cause and mend it, keeping the idea. Such an attempt is often one small fault away from a large gain. Once it works, make it as good as you can.',
  },
  combine: {
    job: 'You combine an earlier attempt that gained with a change that was kept before it.',
    task: 'Resolve each conflict so that the code has both gains, and leave no conflict marker. Where both do the same thing, keep the better way. The result must beat the best version so far, which has the kept change already.',
  },
  continue: {
    job: 'You carry on with an attempt that its author called unfinished.',
    task: 'Take it up where its notes end. It need not have gained yet: judge it by what it can become.',
  },
};

export function followUpPrompt(briefing: Briefing, { role, job, line, plan, assignment }: FollowUpRequest): string {
  return compose(
    opening(briefing, role, JOBS[job].job, 'the best version so far with that attempt on top, uncommitted'),
    situation(briefing),
    customRules(briefing),
    profileSection(briefing),
    historySection(briefing),
    line[0] && parentSection(briefing, line[0], line.slice(1)),
    planSection(plan),
    `## Your task\n\n${JOBS[job].task} \`git diff HEAD\` shows the whole change so far, and that whole difference is what will be judged. If the idea cannot work, undo it with \`git reset --hard\`, and say why in your notes.`,
    editingRules(briefing),
    replySection([
      ...(role === 'entrant'
        ? planFields(assignment, "the whole change, with the earlier attempt's part,")
        : [
            '`summary`: what the whole change does, what you added to it, and what you checked',
            "`hypothesis`: only if the plan's no longer describes the whole change, a sentence of at most 160 characters that does",
          ]),
      ...noteFields(briefing),
    ]),
  );
}

function parentSection(briefing: Briefing, parent: JudgedAttempt, ancestors: readonly JudgedAttempt[]): string {
  const outcome = ({ verdict, score }: JudgedAttempt): string =>
    score === null ? verdict : `${verdict}, with a score of ${formatScore(score, briefing.method?.unit, 10)}`;
  const failure = failureOf(briefing, parent);
  return compose(
    '## The attempt that you start from',
    bullets([
      `It is \`.pawl/attempts/${parent.plan_id}/\`. Its verdict: ${outcome(parent)}.`,
      ...ancestors.map((earlier) => `Before it came ${earlier.plan_id}: ${outcome(earlier)}.`),
    ]),
    failure && fenced(failure),
    parent.summary && `Its author's summary:\n\n${fenced(parent.summary)}`,
    parent.notes && `Its author's notes:\n\n${fenced(parent.notes)}`,
  );
}

/** Why an attempt was not kept; null if it was. */
export function failureOf({ conceal }: Briefing, { failure_analysis, cut_off }: JudgedAttempt): string | null {
  if (!failure_analysis) return null;
  return conceal(clip([cut_off, failure_analysis.why].filter(Boolean).join('\n'), 4000));
}

export const EDITS_KEPT =
  '## Carry on\n\nAn earlier try at this task was cut off or failed. Its edits are still in the working folder. Look at them with `git status` and `git diff HEAD`, and carry on from there. Finish soon, so that the work is not cut off again.';

/** `conflicts` start at the repository's top. */
export function conflictsNote(conflicts: readonly string[], subfolder: string): string {
  if (conflicts.length === 0) return '';
  const paths = conflicts.map((path) => fromSubfolder(subfolder, path));
  return `## Conflicts\n\nThe merge of that attempt is begun, and these files conflict: ${namePaths(paths, 30)}. In each conflict the first side is the best version so far. Resolve them first, and \`git add\` each.`;
}
