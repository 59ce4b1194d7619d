// Which commits of the improvement branch make which kept change. The user may have rebased, reworded or squashed them.
import { PAWL_EMAIL, type Repo } from '../../git/git.js';
import { copyKey, isByPawl, type LoggedCommit, listCommits, patchIds } from '../../git/log.js';
import { readRefs } from '../../git/refs.js';
import { oneLine } from '../../system/text.js';
import type { AttemptRecord, RoundRecord } from '../state/records.js';
import { addsBenchmark } from './base.js';
import { type BranchChange, recordedChanges } from './change.js';
import { findPlaces } from './places.js';

export interface BranchCommit extends LoggedCommit {
  /** The change that it makes, or makes a part of. */
  change: BranchChange | undefined;
}

export interface BranchContents {
  /** Every change that was ever merged, oldest first. */
  changes: BranchChange[];
  /** The commits since the fork, oldest first. A kept change's merge stands for the attempts that it merged. */
  commits: BranchCommit[];
}

/** `outside` are the fork and the target's commits, which are no part of the branch's own work. */
export async function readContents(
  repo: Repo,
  history: readonly RoundRecord[],
  { fork, outside, tip }: { fork: string; outside: readonly string[]; tip: string },
): Promise<BranchContents> {
  const logged = await listCommits(repo, [tip], outside);
  const recorded = recordedChanges(history);
  const merges = matchMerges(logged, recorded);
  const merged = new Set([...merges.keys()].flatMap(({ parents }) => parents.slice(1)));
  const own = logged.filter((commit) => !merged.has(commit.id));
  const plain = own.filter(({ parents }) => parents.length === 1);
  const copies = await matchCopies(repo, history, recorded, plain);
  const changes = [...new Set([...recorded, ...merges.values()])].sort((a, b) => a.round - b.round);
  const isKnown = (commit: LoggedCommit): boolean =>
    merges.has(commit) || copies.get(commit)?.isExact || addsBenchmark(commit);
  await findPlaces(repo, changes, { fork, tip, isEdited: !own.every(isKnown) });

  // A commit that others were squashed into looks like an edited copy. Its effect is not that of one change.
  if (changes.some(({ place, commits }) => place === 'branch' && commits.length === 0))
    for (const { change, isExact } of copies.values()) if (!isExact) change.commits = [];
  const changeOf = new Map(changes.flatMap((change) => change.commits.map((id) => [id, change] as const)));
  return { changes, commits: own.map((commit) => ({ ...commit, change: changeOf.get(commit.id) })) };
}

/** Whether the user made this commit. It may be their merge of the target. */
export function isByUser(commit: BranchCommit): boolean {
  return !commit.change && !isByPawl(commit);
}

/** Finds the loop's merges. `git rebase --rebase-merges` gives them new ids, and keeps their messages. */
function matchMerges(
  logged: readonly LoggedCommit[],
  recorded: readonly BranchChange[],
): Map<LoggedCommit, BranchChange> {
  const byId = new Map(recorded.map((change) => [change.attempts[0]?.merge_commit, change]));
  const byPlan = new Map(recorded.map((change) => [change.attempts[0]?.plan_id, change]));
  const matches = new Map<LoggedCommit, BranchChange>();
  for (const commit of logged.filter(({ parents }) => parents.length > 1)) {
    const [, round, hypothesis = ''] = commit.subject.match(/^Iteration (\d+): (.*?)(?: \(score: [^()]*\))?$/) ?? [];
    const planned = byPlan.get(commit.message.match(/^Pawl-Plan: (\S+)$/m)?.[1] ?? '');
    // Another topic's merge may have the same plan id.
    const isCopy = planned?.commits.length === 0 && oneLine(planned.hypothesis).startsWith(hypothesis.slice(0, 40));
    const unrecorded: BranchChange = { round: Number(round), hypothesis, attempts: [], commits: [], place: 'branch' };
    const change = byId.get(commit.id) ?? (isCopy ? planned : round ? unrecorded : undefined);
    change?.commits.push(commit.id);
    if (change) matches.set(commit, change);
  }
  return matches;
}

interface Copy {
  change: BranchChange;
  /** Whether it makes the same edit as the attempt did. */
  isExact: boolean;
}

/**
 * A plain rebase drops the merges and copies the attempts. A copy makes the same edit, or else has the attempt's date
 * and subject, as it does after a conflict was resolved.
 */
async function matchCopies(
  repo: Repo,
  history: readonly RoundRecord[],
  recorded: readonly BranchChange[],
  candidates: readonly LoggedCommit[],
): Promise<Map<LoggedCommit, Copy>> {
  const matches = new Map<LoggedCommit, Copy>();
  const missing = new Map(
    recorded.flatMap((change) =>
      change.commits.length > 0 ? [] : change.attempts.map((attempt) => [attempt, change] as const),
    ),
  );
  if (missing.size === 0 || candidates.length === 0) return matches;
  const originals = await readRefs(
    repo,
    [...missing.keys()].flatMap(({ commit }) => commit ?? []),
  );
  const patches = await patchIds(repo, [...originals.keys(), ...candidates.map(({ id }) => id)]);
  const started = new Map(history.map(({ iteration, started_at = '' }) => [iteration, Date.parse(started_at) / 1000]));
  const hasSameEdit = ({ commit = '' }: AttemptRecord, copy: LoggedCommit): boolean =>
    patches.has(commit) && patches.get(commit) === patches.get(copy.id);
  const hasSameKey = ({ hypothesis }: AttemptRecord, copy: LoggedCommit, round: number): boolean =>
    copyKey({ ...copy, subject: oneLine(copy.subject) }) ===
    copyKey({ author: { email: PAWL_EMAIL, date: `${started.get(round)}` }, subject: oneLine(hypothesis) });
  // A change that was dropped and later made again has the same edit as the later one, so both tests together come first.
  const hasBoth: typeof hasSameKey = (attempt, copy, round) =>
    hasSameEdit(attempt, copy) && hasSameKey(attempt, copy, round);
  for (const isCopy of [hasBoth, hasSameEdit, hasSameKey]) {
    for (const [attempt, change] of missing) {
      const copy = candidates.find((commit) => !matches.has(commit) && isCopy(attempt, commit, change.round));
      if (!copy) continue;
      matches.set(copy, { change, isExact: isCopy !== hasSameKey });
      missing.delete(attempt);
    }
  }
  for (const commit of candidates) matches.get(commit)?.change.commits.push(commit.id);
  return matches;
}
