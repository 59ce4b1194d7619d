import type { Answer } from '../../agents/calls.js';
import { touchedFiles } from '../../git/checkout.js';
import { commitTree, treeOf } from '../../git/commits.js';
import { updateRefs } from '../../git/refs.js';
import type { Worktree } from '../../git/worktree.js';
import { withoutOutput } from '../../measure/seals.js';
import { bearable } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { isFull, requireRoom } from '../../system/room.js';
import { oneLine, printable } from '../../system/text.js';
import { agentView } from '../measuring.js';
import { executorPrompt } from '../roles/executor.js';
import { entrantPrompt } from '../roles/planner.js';
import { executorReply, planReply } from '../roles/replies.js';
import type { Call, Round } from './context.js';
import { agentSlot, type Entry, lossFrom, stillIn } from './entry.js';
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
  const worktree = session.pool.slot(agentSlot(entry.position));
  const branch = checkpoint.branches[entry.position - 1] ?? '';
  round.report(entry, 'editing');
  const answer = await askToEdit(round, { ...call, entry }, worktree, branch);
  if (answer.ok) onReply(answer.value);
  else entry.loss = lossFrom(call.role, answer);
  // Without a launch the worktree still holds an earlier round.
  if (!answer.ok && answer.kind === 'budget') return;
  if (!Object.hasOwn(checkpoint.commits, entry.planId)) await commitEdits(round, entry, worktree, branch);
  const commit = checkpoint.commits[entry.planId];
  if (commit) entry.commit = commit;
  else
    entry.loss ??= {
      category: 'no_change',
      why: `The ${call.role} changed nothing.${entry.summary ? ` It said: ${oneLine(entry.summary, 300)}` : ''}`,
    };
}

/** An answer is of use only with the edits that it speaks of, so without them the call is made again. */
async function askToEdit<T>(
  round: Round,
  call: Call<T> & { entry: Entry },
  worktree: Worktree,
  branch: string,
): Promise<Answer<T>> {
  const { base, commits, salvaged } = round.checkpoint;
  const { planId } = call.entry;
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
  const ask = (): Promise<Answer<T>> => {
    if (!hasEdits()) round.forget(call);
    return round.ask(call, { path: worktree.path, canEdit: true, prepare });
  };
  let answer = await ask();
  if (answer.ok && !hasEdits()) {
    round.session.warn(`The worktree ${worktree.path} was deleted while in use, so ${planId} is carried out again.`);
    answer = await ask();
  }
  if (!isSaved() && hasEdits() && isFull(worktree.path)) {
    // An agent that could not write has not had its turn.
    if (!answer.ok || (await touchedFiles(worktree.checkout)).length === 0) round.forget(call);
    requireRoom([worktree.path]);
  }
  return answer;
}

async function commitEdits(round: Round, entry: Entry, worktree: Worktree, branch: string): Promise<void> {
  const { checkpoint } = round;
  const { repo } = round.session.topic;
  let tree: string;
  try {
    const left = checkpoint.salvaged[entry.planId] ?? (await worktree.snapshot());
    tree = await withoutOutput(repo, checkpoint.base, left, round.settings);
    await worktree.detach();
  } catch (error) {
    // After a fault of the machine the edits are still there for the next run. Anything else is this entrant's alone.
    const cause = bearable(error);
    entry.loss ??= { category: 'infrastructure', why: `Its edits could not be committed: ${cause}` };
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
