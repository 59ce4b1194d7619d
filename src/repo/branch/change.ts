import { type AttemptRecord, changesIn, keptIn, type Recount, type RoundRecord } from '../state/records.js';

/** A change that the loop merged. */
export interface BranchChange {
  round: number;
  hypothesis: string;
  /** Its records: several if they were merged together, and none if OMC merged it. */
  attempts: AttemptRecord[];
  /** The branch's commits that make it and nothing else. There are none if the user has squashed it with others. */
  commits: string[];
  /** Where it is now. `gone` means that it was reverted or dropped. */
  place: 'branch' | 'target' | 'gone';
}

export function recordedChanges(history: readonly RoundRecord[]): BranchChange[] {
  return history.flatMap((record) =>
    changesIn(record).flatMap(({ merge_commit }): BranchChange[] => {
      if (!merge_commit) return [];
      const attempts = keptIn(record).filter((attempt) => attempt.merge_commit === merge_commit);
      const hypothesis = attempts.map((attempt) => attempt.hypothesis).join(' + ');
      return [{ round: record.iteration, hypothesis, attempts, commits: [], place: recordedPlace({ attempts }) }];
    }),
  );
}

/** The commits whose edits are the change. Its first merge stands in if the branch has none of its own. */
export function editsOf({ commits, attempts }: BranchChange): string[] {
  return commits.length > 0 ? commits : attempts.slice(0, 1).flatMap(({ merge_commit }) => merge_commit ?? []);
}

/** Where the history says that a change is. */
export function recordedPlace({ attempts: [attempt] }: Pick<BranchChange, 'attempts'>): BranchChange['place'] {
  return attempt?.reverted ? 'gone' : attempt?.in_target ? 'target' : 'branch';
}

/** The changes whose records are out of date. */
export function misplaced(changes: readonly BranchChange[]): BranchChange[] {
  return changes.filter((change) => change.attempts.length > 0 && change.place !== recordedPlace(change));
}

/** Makes the change's records say where it is, in memory. `counted` is the gain of the branch as it is now. */
export function markPlace({ attempts, place }: BranchChange, counted: Recount): void {
  const because = 'It was taken off the branch, with no reason given.';
  for (const attempt of attempts) {
    attempt.reverted = place === 'gone' ? { because, commit: null, by_hand: true, ...counted } : undefined;
    attempt.in_target = place === 'target' || undefined;
  }
}
