import { existsSync } from 'node:fs';
import { openPool } from '../git/pool.js';
import { endSurvivors } from '../system/survivors.js';
import { readRawSettings } from './config/settings.js';
import { topicPool } from './measuring.js';
import { salvageEdits } from './round/salvage.js';
import { lockTopic, processLedger, type Topic } from './state/topic.js';

export interface Cleaned {
  topic_slug: string;
  folder: string;
  worktrees: number;
  bytes: number;
  /** Refs that keep the edits of an interrupted round, which were only in those worktrees. */
  saved: string[];
}

/** Removes the topic's worktrees, with their build caches. History, branches and tags stay. */
export async function cleanTopic(topic: Topic): Promise<Cleaned> {
  // Not validated: freeing a disk must not wait on a typo in another setting.
  const root = readRawSettings(topic.paths.settings_path)?.worktree_root;
  const folder = topicPool(topic, { worktree_root: typeof root === 'string' && root ? root : null });
  // Worktrees outlive a root that was deleted, and locking would make the root again.
  const lock = existsSync(topic.paths.root) ? await lockTopic(topic) : undefined;
  try {
    await endSurvivors(processLedger(topic));
    const pool = openPool(topic.repo, folder);
    const saved = await salvageEdits(topic, pool);
    return { topic_slug: topic.slug, folder, ...(await pool.remove()), saved };
  } finally {
    lock?.release();
  }
}
