// Measures the improvement branch again if it, its benchmark or its dependencies have changed.
import { changedEntries, resolveCommit } from '../../git/commits.js';
import { pathMatcher } from '../../git/patterns.js';
import { mergeBase } from '../../git/refs.js';
import { explainFailedRun } from '../../measure/doctor/explain-failure.js';
import { takeBaseline } from '../../measure/verdict/baseline.js';
import type { MeasureContext } from '../../measure/verdict/types.js';
import { PawlError } from '../../system/errors.js';
import { formatNumber } from '../../system/text.js';
import { type Settings, sealsOf } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import { benchmarkHash } from '../measure-context.js';
import { newBaseline } from '../state/records.js';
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

export async function changesSeals(
  { repo }: Topic,
  settings: Settings,
  before: string,
  after: string,
): Promise<boolean> {
  if (before === after) return false;
  if (!(await resolveCommit(repo, before))) return true;
  const sealed = pathMatcher(sealsOf(settings), settings.subfolder);
  return (await changedEntries(repo, before, after)).some(({ path }) => sealed(path));
}

/**
 * A changed benchmark takes a new baseline. New commits, or new dependencies, only change the score to beat. `shared` is
 * the fingerprint of `shared_paths`.
 */
export async function measureIfChanged(
  { topic, store, settings, context, emit }: MeasuredTopic,
  tip: string,
  shared: string,
): Promise<void> {
  const { baseline, latest, rounds } = store;
  const benchmark = benchmarkHash(settings);
  const redefined =
    !baseline ||
    (baseline.benchmark ?? benchmark) !== benchmark ||
    (latest && (await changesSeals(topic, settings, latest.standing.commit, tip)));
  if (!redefined && latest?.standing.commit === tip && baseline.tip?.shared === shared) return;

  const taken = await takeBaseline(context, tip);
  if ('failed' in taken) throw new PawlError(await explainFailedRun(topic.repo, context, taken.failed));
  const origin = baseline?.origin ?? (await mergeBase(topic.repo, settings.target_branch ?? 'HEAD', tip)) ?? tip;
  const fresh = newBaseline(taken, { origin, benchmark, after_round: rounds, shared });
  store.saveBaseline(redefined ? fresh : { ...baseline, origin, benchmark, tip: fresh.tip });
  const cause = redefined
    ? 'The benchmark is new or has changed, so it has a new baseline'
    : `${improvementBranch(store.topicStatus.goal_slug ?? '')} or its dependencies changed, so it was measured again`;
  emit({ type: 'notice', message: `${cause}: ${formatNumber(taken.scored.score)}.` });
}
