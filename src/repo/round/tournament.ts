import { commitTree, mergeTree, treeOf } from '../../git/commits.js';
import { checkConflictMarkers, checkSeals } from '../../measure/seals/check-diff.js';
import { selectWinners, type TournamentResult } from '../../measure/verdict/select-winners.js';
import type { CandidateCommit, Rejection } from '../../measure/verdict/types.js';
import { messageOrRethrow } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { sealsAt } from '../config/files-in-command.js';
import { holdCommit } from '../state/held-commits.js';
import { workingPath } from '../state/topic.js';
import { type Attempt, attemptsOf, notRejected, useOtherTry } from './attempt.js';
import { audit } from './audit.js';
import type { Round } from './context.js';
import { replayRunner } from './replay-runner.js';

/** Checks each attempt's seals, and lets the verdict choose among the rest. No ref moves here. */
export async function tournament(round: Round, attempts: readonly Attempt[]): Promise<TournamentResult> {
  round.enter('tournament');
  const { session } = round;
  const { original, incumbent, noise } = session.measured;
  const candidates = (
    await mapParallel(notRejected(attempts), attempts.length, (attempt) => candidateFor(round, attempt))
  ).flat();
  if (candidates.length === 0) return { winners: [], losers: [], noise };
  const runner = replayRunner(session.runner, {
    file: workingPath(session.topic, 'jobs.jsonl'),
    conditions: session.outside.shared,
    resume: round.resumed,
    warn: (message) => session.warn(message),
  });
  const outputs = await round.outputChecks();
  const result = await selectWinners(session.context(round.seed, runner), {
    incumbent,
    baseline: original,
    noise,
    candidates,
    stack: (tip, candidate) => stack(round, tip, candidate.commit),
    checkOutputs: (commit) => outputs.rejectionOf(commit),
    veto: (winner, tip) => audit(round, attemptsOf(winner, attempts), winner, tip),
  });
  session.outside.requireSharedUnchanged();
  return result;
}

async function candidateFor(round: Round, attempt: Attempt): Promise<CandidateCommit[]> {
  const { incumbent } = round.session.measured;
  if (!attempt.commit) return [];
  // The round's base is older than the incumbent if the user added commits while the round was interrupted.
  const onTip = round.checkpoint.base === incumbent.commit;
  const broken = await brokenSeal(round, attempt.base, attempt.commit);
  // Only a cheat loses its other tries too.
  const others = broken || !onTip ? [] : (attempt.otherTries ?? []);
  const faults = await Promise.all(
    others.map(
      async (commit) => (await brokenSeal(round, attempt.base, commit)) ?? leftMarkers(round, attempt, commit),
    ),
  );
  const earlier = others.filter((_, at) => !faults[at]).reverse();
  const marked = broken ? undefined : await leftMarkers(round, attempt, attempt.commit);
  const standIn = marked && earlier.shift();
  if (standIn) await useOtherTry(round.session.topic.repo, attempt, standIn);
  const { commit } = attempt;
  const result =
    broken ?? (standIn ? undefined : marked) ?? (onTip ? { commit } : await stack(round, incumbent.commit, commit));
  if ('category' in result) {
    attempt.rejection = result;
    round.report(attempt, 'out');
    return [];
  }
  attempt.measured = result.commit;
  return [{ id: attempt.planId, commit: result.commit, earlier }];
}

/** Only a follow-up starts with a merge. */
async function leftMarkers(
  { session }: Round,
  { parent, base }: Attempt,
  commit: string,
): Promise<Attempt['rejection']> {
  const why = parent && (await checkConflictMarkers(session.topic.repo, base, commit));
  return why ? { category: 'merge_conflict', why } : undefined;
}

async function brokenSeal({ session, settings }: Round, base: string, commit: string): Promise<Attempt['rejection']> {
  const { repo } = session.topic;
  try {
    return await checkSeals(repo, base, commit, {
      subfolder: settings.subfolder,
      sealed: await sealsAt(repo, base, settings),
      editable: settings.editable_files,
    });
  } catch (error) {
    return { category: 'infrastructure', why: `The seals could not be checked: ${messageOrRethrow(error)}` };
  }
}

/** The commit to measure for an attempt on top of `tip`. The date is fixed, so a resumed round makes the same one. */
async function stack(round: Round, tip: string, change: string): Promise<{ commit: string } | Rejection> {
  const { repo } = round.session.topic;
  let tree: string | undefined;
  try {
    tree = await mergeTree(repo, tip, change);
  } catch (error) {
    // An error such as a broken merge driver would recur at each restart. Rethrowing would block the other attempts.
    return { category: 'infrastructure', why: `It could not be merged: ${messageOrRethrow(error)}` };
  }
  if (!tree)
    return { category: 'merge_conflict', why: 'It changes the same lines as a change that was kept before it.' };
  if (tree === (await treeOf(repo, tip)))
    return { category: 'outranked', why: 'A change that was kept before it already does all that it does.' };
  const date = new Date(round.checkpoint.started_at);
  const commit = await commitTree(repo, { tree, parents: [tip, change], message: 'Trial merge', date });
  await holdCommit(round.session.topic, 'round', commit);
  // Git follows renames when it merges, so a merge can put a file where neither side did.
  const broken = await brokenSeal(round, tip, commit);
  return broken
    ? { category: 'merge_conflict', why: `Merged with what was kept before it: ${broken.why}` }
    : { commit };
}
