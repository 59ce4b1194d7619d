import type { Answer } from '../../agents/calls.js';
import { commitTree, treeOf } from '../../git/commits.js';
import { updateRefs } from '../../git/refs.js';
import type { Worktree } from '../../git/worktree.js';
import { asPawlError, isDiskFault } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { oneLine, printable } from '../../system/text.js';
import { agentView } from '../measuring.js';
import { executorPrompt } from '../roles/executor.js';
import { entrantPrompt } from '../roles/planner.js';
import { executorReply, planReply } from '../roles/replies.js';
import type { Call, Round } from './context.js';
import { type Entry, lossFrom, stillIn } from './entry.js';
import { adoptPlan, plannerContext, type Seat } from './plan.js';
import { APPROVED } from './plan-rules.js';
import { conclude, enforceRules, proposalOf } from './review.js';

/** Each approved plan is carried out in its own worktree. */
export async function execute(round: Round, entries: readonly Entry[]): Promise<void> {
  round.enter('execution');
  await mapParallel(stillIn(entries), entries.length, async (entry) => {
    const { plan } = entry;
    if (!plan) return;
    const prompt = executorPrompt(round.briefing, proposalOf(plan), plan.architect_review);
    await edit(round, entry, { role: 'executor', prompt, reply: executorReply, context: { plan } }, ({ summary }) => {
      entry.summary = summary;
    });
    round.report(entry, 'ready');
  });
}

/** The `lean` workflow: each entrant plans and edits in one call, and meets the mechanical rules afterwards. */
export async function enterLean(round: Round, seats: readonly Seat[]): Promise<void> {
  round.enter('execution');
  await mapParallel(seats, seats.length, async ({ entry, assignment }) => {
    const call = {
      role: 'entrant' as const,
      prompt: entrantPrompt(round.briefing, assignment),
      reply: planReply,
      context: plannerContext(assignment),
    };
    await edit(round, entry, call, (proposal) => adoptPlan(round, entry, proposal));
    if (!entry.plan) round.report(entry, 'out');
  });
  for (const entry of enforceRules(
    round,
    seats.map((seat) => seat.entry),
  ))
    conclude(round, entry, APPROVED);
}

/** Runs an editing role and commits what it leaves. The diff is the attempt, whatever the agent says or commits. */
async function edit<T>(round: Round, entry: Entry, call: Call<T>, onReply: (reply: T) => void): Promise<void> {
  const { checkpoint, session } = round;
  const worktree = session.pool.slot(`agent-${entry.position}`);
  const branch = checkpoint.branches[entry.position - 1] ?? '';
  const committed = Object.hasOwn(checkpoint.commits, entry.planId);
  round.report(entry, 'editing');
  const answer: Answer<T> = await round.ask(
    { ...call, entry },
    {
      path: worktree.path,
      canEdit: true,
      prepare: () => worktree.reset(checkpoint.base, { ...agentView(round.settings), branch }),
      again: !committed && !worktree.exists(),
    },
  );
  if (answer.ok) onReply(answer.value);
  else entry.loss = lossFrom(call.role, answer);
  // Without a launch the worktree still holds an earlier round.
  if (!answer.ok && answer.kind === 'budget') return;
  if (!committed) await commitEdits(round, entry, worktree, branch);
  const commit = checkpoint.commits[entry.planId];
  if (commit) entry.commit = commit;
  else
    entry.loss ??= {
      category: 'no_change',
      why: `The ${call.role} changed nothing.${entry.summary ? ` It said: ${oneLine(entry.summary, 300)}` : ''}`,
    };
}

async function commitEdits(round: Round, entry: Entry, worktree: Worktree, branch: string): Promise<void> {
  const { checkpoint } = round;
  const { repo } = round.session.topic;
  let tree: string;
  try {
    tree = await worktree.snapshot();
    await worktree.detach();
  } catch (error) {
    const known = asPawlError(error);
    // After a full disk the edits are still there for the next run. Anything else is this entrant's alone.
    if (!known || isDiskFault(known)) throw error;
    entry.loss ??= { category: 'infrastructure', why: `Its edits could not be committed: ${known.message}` };
    return;
  }
  let commit: string | null = null;
  if (tree !== (await treeOf(repo, checkpoint.base))) {
    const subject = oneLine(entry.plan?.hypothesis ?? '', 200) || `Attempt ${entry.planId}`;
    const message = [subject, printable(entry.summary ?? '').trim()].filter(Boolean).join('\n\n');
    commit = await commitTree(repo, {
      tree,
      parents: [checkpoint.base],
      message,
      date: new Date(checkpoint.started_at),
    });
    await updateRefs(repo, [{ ref: `refs/heads/${branch}`, to: commit }], 'commit an attempt');
  }
  checkpoint.commits[entry.planId] = commit;
  round.save();
}
