import { commitTree, mergeTree, treeOf } from '../../git/commits.js';
import { holdContest } from '../../measure/contest.js';
import { checkSeals } from '../../measure/seals.js';
import type { Candidate, Loss } from '../../measure/verdict.js';
import { bearable } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { sealsOf } from '../config/settings.js';
import { workingPath } from '../state/topic.js';
import { audit } from './audit.js';
import type { Round } from './context.js';
import { type Entry, stillIn } from './entry.js';
import { journalled } from './journalled-runner.js';

export type Contest = Awaited<ReturnType<typeof holdContest>>;

/** Checks each attempt's seals, and lets the verdict choose among the rest. No ref moves here. */
export async function tournament(round: Round, entries: readonly Entry[]): Promise<Contest> {
  round.enter('tournament');
  const { session } = round;
  const { original, incumbent, noise } = session.measured;
  const candidates = (
    await mapParallel(stillIn(entries), entries.length, (entry) => admitCandidate(round, entry))
  ).flat();
  if (candidates.length === 0) return { winners: [], losers: [], noise };
  const runner = journalled(session.runner, {
    file: workingPath(session.topic, 'jobs.jsonl'),
    conditions: session.watch.shared,
    resume: round.resumed,
    warn: (message) => session.warn(message),
  });
  const entryOf = ({ id }: Candidate): Entry | undefined => entries.find(({ planId }) => planId === id);
  const contest = await holdContest(session.referee(round.seed, runner), {
    incumbent,
    baseline: original,
    noise,
    candidates,
    stack: (tip, candidate) => stack(round, tip, entryOf(candidate)?.commit ?? candidate.commit),
    veto: (candidate, commit, estimate) => audit(round, entryOf(candidate), commit, estimate),
  });
  await session.watch.requireSharedUnchanged();
  return contest;
}

async function admitCandidate(round: Round, entry: Entry): Promise<Candidate[]> {
  const { incumbent } = round.session.measured;
  if (!entry.commit) return [];
  // The tuner starts from the incumbent. Others' base is older if the user added commits while the round was interrupted.
  const base = entry.name === 'tuner' ? `${entry.commit}^` : round.checkpoint.base;
  const onTip = round.checkpoint.base === incumbent.commit;
  const result =
    (await brokenSeal(round, base, entry.commit)) ??
    (onTip ? { commit: entry.commit } : await stack(round, incumbent.commit, entry.commit));
  if ('commit' in result) return [{ id: entry.planId, commit: result.commit }];
  entry.loss = result;
  round.report(entry, 'out');
  return [];
}

async function brokenSeal({ session, settings }: Round, base: string, commit: string): Promise<Entry['loss']> {
  try {
    return await checkSeals(session.topic.repo, base, commit, {
      subfolder: settings.subfolder,
      sealed: sealsOf(settings),
      editable: settings.editable_files,
    });
  } catch (error) {
    return { category: 'infrastructure', why: `The seals could not be checked: ${bearable(error)}` };
  }
}

/** The commit to measure for an attempt on top of `tip`. Its date is fixed, so that a resumed round makes the same one. */
async function stack(round: Round, tip: string, attempt: string): Promise<{ commit: string } | Loss> {
  const { repo } = round.session.topic;
  let tree: string | undefined;
  try {
    tree = await mergeTree(repo, tip, attempt);
  } catch (error) {
    // It would fail again at each restart, as with a broken merge driver, and hold up the other attempts.
    return { category: 'infrastructure', why: `It could not be merged: ${bearable(error)}` };
  }
  if (!tree)
    return { category: 'merge_conflict', why: 'It changes the same lines as a change that was kept before it.' };
  if (tree === (await treeOf(repo, tip)))
    return { category: 'outranked', why: 'A change that was kept before it already does all that it does.' };
  const commit = await commitTree(repo, {
    tree,
    parents: [tip, attempt],
    message: 'Trial merge',
    date: new Date(round.checkpoint.started_at),
  });
  // Git follows renames when it merges, so a merge can put a file where neither side did.
  const broken = await brokenSeal(round, tip, commit);
  return broken
    ? { category: 'merge_conflict', why: `Merged with what was kept before it: ${broken.why}` }
    : { commit };
}
