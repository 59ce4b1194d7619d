import { existsSync, rmSync } from 'node:fs';
import { mergeBase, updateRefs } from '../../git/refs.js';
import type { Baseline } from '../../measure/baseline/baseline.js';
import { fingerprintOf, readSharedFiles } from '../../measure/sandbox/shared-paths.js';
import { readText, writeAtomic } from '../../system/files.js';
import { editUserJson } from '../../system/json.js';
import { saveConsent } from '../config/consent.js';
import { goalTemplate } from '../config/goal.js';
import { DEFAULT_HARNESS } from '../config/harness.js';
import { EMPTY_IDEAS } from '../config/ideas.js';
import { benchmarkHash } from '../measure-context.js';
import { refuseIfCheckedOut } from '../run/branch.js';
import { newBaseline } from '../state/records.js';
import type { TopicStore } from '../state/store.js';
import { FORMAT_VERSION, makeFolders, type Topic, workingPath } from '../state/topic.js';
import { SET_UP_FLAGS, writeTopicStatus } from '../state/topic-status.js';
import { saveLocation } from '../worktrees.js';
import type { SetupDraft } from './draft.js';

/** Creates the branch and writes the state root. The flags that let `pawl run` start are written last. */
export async function saveSetUp(topic: Topic, store: TopicStore, draft: SetupDraft, baseline: Baseline): Promise<void> {
  const { paths, repo } = topic;
  const { settings, start, newGoal } = draft;
  const shared = fingerprintOf(readSharedFiles(repo, settings.subfolder, settings.shared_paths));
  if (start.existing !== start.commit) {
    await refuseIfCheckedOut(topic, settings, start.branch);
    const update = { ref: `refs/heads/${start.branch}`, to: start.commit, from: start.existing ?? null };
    await updateRefs(repo, [update], 'init');
  }
  makeFolders(topic);
  saveLocation(topic);
  if (newGoal !== undefined) writeAtomic(paths.goal_path, goalTemplate(newGoal, settings, draft.goalNotes));
  const defaults = {
    [paths.harness_path]: DEFAULT_HARNESS,
    [paths.idea_path]: EMPTY_IDEAS,
    [paths.raw_data_path]: '[]\n',
    [paths.events_path]: '[]\n',
  };
  for (const [path, text] of Object.entries(defaults)) if (!existsSync(path)) writeAtomic(path, text);
  const state = store.topicStatus;
  // With a history, the next run decides whether the baseline still holds.
  if (store.rounds === 0) {
    store.saveBaseline(
      newBaseline(baseline, settings, {
        origin: (await mergeBase(repo, start.targetBranch ?? 'HEAD', start.commit)) ?? start.commit,
        benchmark: benchmarkHash(settings),
        after_round: 0,
        shared,
      }),
    );
    store.addUp(settings);
    Object.assign(state, { status: 'idle', reason: null });
    // A first round that was begun for another goal or commit cannot be resumed.
    if (newGoal !== undefined) rmSync(workingPath(topic, 'current_round.json'), { force: true });
  }
  const saved = { format_version: FORMAT_VERSION, ...settings };
  writeAtomic(paths.settings_path, editUserJson(readText(paths.settings_path) ?? '{}\n', saved));
  saveConsent(topic, settings, false);
  for (const flag of SET_UP_FLAGS) state[flag] = true;
  writeTopicStatus(topic, { ...state, goal_slug: start.goalSlug, iterations: store.rounds });
}
