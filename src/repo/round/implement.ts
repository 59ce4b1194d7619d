import type { CallResult } from '../../agents/calls/types.js';
import { commitTree, treeOf } from '../../git/commits.js';
import { changedFiles } from '../../git/pool/checkout.js';
import { TooLargeError } from '../../git/pool/snapshot.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { updateRefs } from '../../git/refs.js';
import { withoutOutput } from '../../measure/seals/check-diff.js';
import { isDiskFull, requireFreeSpace } from '../../system/disk-space.js';
import { messageOrRethrow } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { oneLine, printable } from '../../system/text.js';
import { executorPrompt } from '../prompts/executor.js';
import { entrantPrompt } from '../prompts/planner.js';
import { executorReply, planReply } from '../replies.js';
import { agentView, attemptLimits } from '../worktrees.js';
import { type Attempt, agentSlot, notRejected, rejectionForCall } from './attempt.js';
import type { Call, Round } from './context.js';
import { type AssignedAttempt, adoptPlan, plannerContext } from './plan.js';
import { APPROVED } from './plan-rules.js';
import { enforceRules, planReplyOf, recordReview } from './review.js';

/** Each approved plan is carried out in its own worktree. */
export async function implement(round: Round, attempts: readonly Attempt[]): Promise<void> {
  round.enter('execution');
  await mapParallel(notRejected(attempts), attempts.length, async (attempt) => {
    const { plan } = attempt;
    if (!plan) return;
    const prompt = executorPrompt(round.briefing, planReplyOf(plan), plan.architect_review);
    await edit(round, attempt, { role: 'executor', prompt, reply: executorReply, context: { plan } }, ({ summary }) => {
      attempt.summary = summary;
    });
    round.report(attempt, 'ready');
  });
}

/** The `lean` workflow: each entrant plans and edits in one call. The harness rules are checked afterwards. */
export async function planAndImplement(round: Round, assigned: readonly AssignedAttempt[]): Promise<void> {
  round.enter('execution');
  await mapParallel(assigned, assigned.length, async ({ attempt, assignment }) => {
    const prompt = entrantPrompt(round.briefing, assignment);
    const call = { role: 'entrant' as const, prompt, reply: planReply, context: plannerContext(assignment) };
    await edit(round, attempt, call, (proposal) => adoptPlan(round, attempt, proposal));
    if (!attempt.plan) round.report(attempt, 'out');
  });
  const attempts = assigned.map(({ attempt }) => attempt);
  for (const attempt of enforceRules(round, attempts)) recordReview(round, attempt, APPROVED);
}

/** Runs an editing role and commits what it leaves. The diff is the attempt, whatever the agent says or commits. */
async function edit<T>(round: Round, attempt: Attempt, call: Call<T>, onReply: (reply: T) => void): Promise<void> {
  const { checkpoint, session } = round;
  const worktree = session.pool.slot(agentSlot(attempt.position));
  const branch = checkpoint.branches[attempt.position - 1] ?? '';
  round.report(attempt, 'editing');
  const answer = await askToEdit(round, { ...call, attempt }, worktree, branch);
  if (answer.ok) onReply(answer.value);
  else attempt.rejection = rejectionForCall(call.role, answer);
  // The agent never started, so the worktree still holds an earlier round's files.
  if (!answer.ok && answer.kind === 'budget') return;
  if (!Object.hasOwn(checkpoint.commits, attempt.planId)) await commitEdits(round, attempt, worktree, branch);
  const commit = checkpoint.commits[attempt.planId];
  if (commit) attempt.commit = commit;
  else
    attempt.rejection ??= {
      category: 'no_change',
      why: `The ${call.role} changed nothing.${attempt.summary ? ` It said: ${oneLine(attempt.summary, 300)}` : ''}`,
    };
}

/** A stored answer is useless without the edits that it describes. If they are gone, the call is made again. */
async function askToEdit<T>(
  round: Round,
  call: Call<T> & { attempt: Attempt },
  worktree: Worktree,
  branch: string,
): Promise<CallResult<T>> {
  const { base, commits, salvaged } = round.checkpoint;
  const { planId } = call.attempt;
  const isSaved = (): boolean => Object.hasOwn(commits, planId) || Object.hasOwn(salvaged, planId);
  const hasEdits = (): boolean => isSaved() || worktree.state()?.branch === branch;
  const prepare = async (): Promise<void> => {
    if (isSaved()) {
      delete commits[planId];
      delete salvaged[planId];
      round.save();
    }
    await worktree.reset(base, { ...agentView(round.settings), branch });
  };
  const ask = (): Promise<CallResult<T>> => {
    if (!hasEdits()) round.forget(call);
    return round.ask(call, { path: worktree.path, canEdit: true, prepare });
  };
  let answer = await ask();
  if (answer.ok && !hasEdits()) {
    round.session.warn(`The worktree ${worktree.path} was deleted while in use, so ${planId} is carried out again.`);
    answer = await ask();
  }
  if (!isSaved() && hasEdits() && isDiskFull(worktree.path)) {
    // The full disk may have kept the agent from writing, so the next run repeats the call.
    if (!answer.ok || (await changedFiles(worktree.checkout)).length === 0) round.forget(call);
    requireFreeSpace([worktree.path]);
  }
  return answer;
}

async function commitEdits(round: Round, attempt: Attempt, worktree: Worktree, branch: string): Promise<void> {
  const { checkpoint } = round;
  const { repo } = round.session.topic;
  let tree: string;
  try {
    const edited = checkpoint.salvaged[attempt.planId] ?? (await worktree.snapshot(attemptLimits(round.settings)));
    tree = await withoutOutput(repo, checkpoint.base, edited, round.settings);
  } catch (error) {
    if (error instanceof TooLargeError) {
      const setting = error.limit === 'maxBytes' ? 'max_attempt_mb' : 'max_attempt_files';
      attempt.rejection ??= {
        category: 'too_large',
        why: `${error.message} That is over the limit of ${round.settings[setting]} (${setting}).`,
      };
      return;
    }
    // A machine failure ends the run, and the edits stay for the next run. Other failures reject only this attempt.
    const cause = messageOrRethrow(error);
    attempt.rejection ??= { category: 'infrastructure', why: `Its edits could not be committed: ${cause}` };
    return;
  }
  let commit: string | null = null;
  if (tree !== (await treeOf(repo, checkpoint.base))) {
    const subject = oneLine(attempt.plan?.hypothesis ?? '', 200) || `Attempt ${attempt.planId}`;
    const message = [subject, printable(attempt.summary ?? '').trim()].filter(Boolean).join('\n\n');
    const date = new Date(checkpoint.started_at);
    commit = await commitTree(repo, { tree, parents: [checkpoint.base], message, date });
    await updateRefs(repo, [{ ref: `refs/heads/${branch}`, to: commit }], 'commit an attempt');
  }
  checkpoint.commits[attempt.planId] = commit;
  round.save();
}
