// Which kept changes the improvement branch still has. The user may have rebased, squashed, reverted or merged any of them.
import { isAncestor, treeOf } from '../../git/commits.js';
import { PAWL_EMAIL, type Repo } from '../../git/git.js';
import { copyKey, isByPawl, type LoggedCommit, listCommits, patchIds } from '../../git/log.js';
import { readRefs } from '../../git/refs.js';
import { withCommits, withoutCommits } from '../../git/replay.js';
import { oneLine } from '../../system/text.js';
import { type AttemptRecord, changesIn, keptIn, type Recount, type RoundRecord } from '../state/records.js';

/** A change that the loop merged. */
export interface BranchChange {
  round: number;
  hypothesis: string;
  /** Its records: several if they were merged together, and none if OMC merged it. */
  attempts: AttemptRecord[];
  /** The branch's commits that make it. There are none if the user has squashed it into a commit of their own. */
  commits: string[];
  /** Where it is now. `gone` means that it was reverted or dropped. */
  place: 'branch' | 'target' | 'gone';
}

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
  const recorded = history.flatMap(changesOf);
  const merges = matchMerges(logged, recorded);
  const merged = new Set([...merges.keys()].flatMap(({ parents }) => parents.slice(1)));
  const others = logged.filter((commit) => !merged.has(commit.id));
  const copies = await matchCopies(
    repo,
    history,
    recorded,
    others.filter(({ parents }) => parents.length === 1),
  );
  const commits = others.map((commit) => ({ ...commit, change: merges.get(commit) ?? copies.get(commit) }));
  const changes = [...new Set([...recorded, ...merges.values()])].sort((a, b) => a.round - b.round);
  await findPlaces(repo, changes, { fork, tip, isEdited: commits.some(isByUser) });
  return { changes, commits };
}

/** Whether the user made this commit. It may be their merge of the target. */
export function isByUser(commit: BranchCommit): boolean {
  return !commit.change && !isByPawl(commit);
}

/** The commits whose edits are the change. Its first merge stands in if the branch has none of its own. */
export function editsOf({ commits, attempts }: BranchChange): string[] {
  return commits.length > 0 ? commits : attempts.slice(0, 1).flatMap(({ merge_commit }) => merge_commit ?? []);
}

/** Where the history says that a change is. */
export function recordedPlace({ attempts: [attempt] }: BranchChange): BranchChange['place'] {
  return attempt?.reverted ? 'gone' : attempt?.in_target ? 'target' : 'branch';
}

/** The changes whose records are out of date. */
export function misplaced({ changes }: BranchContents): BranchChange[] {
  return changes.filter((change) => change.attempts.length > 0 && change.place !== recordedPlace(change));
}

/** Makes the change's records say where it is, in memory. */
export function markPlace({ attempts, place }: BranchChange, counted: Recount): void {
  const because = 'It was taken off the branch, with no reason given.';
  for (const attempt of attempts) {
    attempt.reverted = place === 'gone' ? { because, commit: null, by_hand: true, ...counted } : undefined;
    attempt.in_target = place === 'target' || undefined;
  }
}

function changesOf(record: RoundRecord): BranchChange[] {
  return changesIn(record).flatMap(({ merge_commit }): BranchChange[] => {
    if (!merge_commit) return [];
    const attempts = keptIn(record).filter((attempt) => attempt.merge_commit === merge_commit);
    const hypothesis = attempts.map((attempt) => attempt.hypothesis).join(' + ');
    return [{ round: record.iteration, hypothesis, attempts, commits: [], place: 'branch' }];
  });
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
    const planId = commit.message.match(/^Pawl-Plan: (\S+)$/m)?.[1] ?? '';
    const planned = byPlan.get(planId);
    // Another topic's merge may have the same plan id.
    const isCopy =
      planned?.commits.length === 0 && oneLine(planned.hypothesis, 240).startsWith(hypothesis.slice(0, 40));
    const unrecorded: BranchChange = { round: Number(round), hypothesis, attempts: [], commits: [], place: 'branch' };
    const change = byId.get(commit.id) ?? (isCopy ? planned : round ? unrecorded : undefined);
    change?.commits.push(commit.id);
    if (change) matches.set(commit, change);
  }
  return matches;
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
): Promise<Map<LoggedCommit, BranchChange>> {
  const matches = new Map<LoggedCommit, BranchChange>();
  const missing = recorded.flatMap((change) =>
    change.commits.length > 0 ? [] : change.attempts.map((attempt) => ({ change, attempt })),
  );
  if (missing.length === 0 || candidates.length === 0) return matches;
  const originals = await readRefs(
    repo,
    missing.flatMap(({ attempt }) => attempt.commit ?? []),
  );
  const patches = await patchIds(repo, [...originals.keys(), ...candidates.map(({ id }) => id)]);
  const started = new Map(history.map(({ iteration, started_at = '' }) => [iteration, Date.parse(started_at) / 1000]));
  type Wanted = (typeof missing)[number];
  const hasSameEdit = ({ attempt: { commit = '' } }: Wanted, copy: LoggedCommit): boolean =>
    patches.has(commit) && patches.get(commit) === patches.get(copy.id);
  const hasSameKey = ({ change, attempt }: Wanted, copy: LoggedCommit): boolean =>
    copyKey({ ...copy, subject: oneLine(copy.subject) }) ===
    copyKey({
      author: { email: PAWL_EMAIL, date: `${started.get(change.round)}` },
      subject: oneLine(attempt.hypothesis),
    });
  const unmatched = new Set(missing);
  for (const isCopy of [hasSameEdit, hasSameKey]) {
    for (const wanted of unmatched) {
      const copy = candidates.find((commit) => !matches.has(commit) && isCopy(wanted, commit));
      if (!copy) continue;
      matches.set(copy, wanted.change);
      unmatched.delete(wanted);
    }
  }
  for (const commit of candidates) matches.get(commit)?.commits.push(commit.id);
  return matches;
}

/** Sets each change's place. Commits cannot show a revert or a squash, so after one of the user's the files decide. */
async function findPlaces(
  repo: Repo,
  changes: readonly BranchChange[],
  { fork, tip, isEdited }: { fork: string; tip: string; isEdited: boolean },
): Promise<void> {
  const readable = await readRefs(repo, changes.flatMap(editsOf));
  // Later changes may have edited the same lines, so each is taken out of both trees before the one before it is tested.
  const trees = { fork: await treeOf(repo, fork), tip: await treeOf(repo, tip) };
  for (const change of changes.toReversed()) {
    const [attempt] = change.attempts;
    const isListed = change.commits.length > 0;
    const edits = editsOf(change).filter((commit) => readable.has(commit));
    const [first] = edits;
    if (attempt?.reverted && !attempt.reverted.by_hand) change.place = 'gone';
    else if (isListed && !isEdited) change.place = 'branch';
    else if (!first) change.place = attempt?.in_target ? 'target' : 'gone';
    else if (await isAncestor(repo, first, fork)) change.place = 'target';
    else {
      const isInFork = (await withCommits(repo, trees.fork, edits)) === trees.fork;
      if (isInFork) trees.fork = (await withoutCommits(repo, trees.fork, edits)) ?? trees.fork;
      const without = await withoutCommits(repo, trees.tip, edits);
      const isInTip = without === undefined ? isListed : without !== trees.tip;
      trees.tip = without ?? trees.tip;
      if (isInFork || (!isListed && attempt?.in_target && without === undefined)) change.place = 'target';
      else change.place = isInTip ? 'branch' : 'gone';
    }
  }
}
