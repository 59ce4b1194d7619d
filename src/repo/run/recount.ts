// Brings the record up to date after the user has moved the branch's base, or taken kept changes off it.
import { treeOf } from '../../git/commits.js';
import { compareCommits } from '../../measure/verdict/compare.js';
import type { MeasureContext } from '../../measure/verdict/types.js';
import { oneLine } from '../../system/text.js';
import { baseWarning, findBase } from '../branch/base.js';
import { type BranchChange, markPlace, recordedPlace } from '../branch/change.js';
import { type Position, readPosition } from '../branch/position.js';
import type { Settings } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import type { Recount } from '../state/records.js';
import type { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { improvementBranch } from '../state/topic-status.js';

export interface MeasuredTopic {
  topic: Topic;
  store: TopicStore;
  settings: Settings;
  context: MeasureContext;
  emit: (event: RepoEvent) => void;
}

/** Reads the branch at `tip`, and warns if its base was rewritten. */
export async function locateBranch({ topic, store, settings, emit }: MeasuredTopic, tip: string): Promise<Position> {
  const base = await findBase(topic.repo, settings.target_branch, tip, store.baseline);
  const message = baseWarning(base, settings.target_branch, improvementBranch(store.topicStatus.goal_slug ?? ''));
  if (message) emit({ type: 'warning', message });
  return readPosition(topic.repo, store.history, base, tip);
}

/** Compares a commit with the original on fresh runs. `level` is the original's score, if that is a noisy time or rate. */
export async function recount(
  { topic: { repo }, store, context }: MeasuredTopic,
  original: { commit: string; score: number; level: number | undefined },
  commit: string,
): Promise<Recount> {
  let total: Recount['total'] = { before: original.score, after: original.score, gain: 0, interval: [0, 0], pairs: 0 };
  if ((await treeOf(repo, commit)) !== (await treeOf(repo, original.commit))) {
    const { a, b, gain, interval, pairs } = await compareCommits(context, original.commit, commit, original);
    total = { before: a.score, after: b.score, gain, interval, pairs };
  }
  return { after_round: store.rounds, at: new Date().toISOString(), total };
}

/** Records where these changes are now. */
export function recordPlaces({ store, emit }: MeasuredTopic, changes: readonly BranchChange[], counted: Recount): void {
  for (const change of changes) {
    const what = `The change of round ${change.round}, "${oneLine(change.hypothesis, 80)}",`;
    if (change.place === 'gone') emit({ type: 'notice', message: `${what} is off the branch, and no longer counts.` });
    else if (recordedPlace(change) === 'gone') emit({ type: 'notice', message: `${what} is back, and counts again.` });
    markPlace(change, counted);
  }
  for (const record of store.history)
    if (changes.some(({ round }) => round === record.iteration)) store.updateRound(record);
}
