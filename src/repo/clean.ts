import { existsSync } from 'node:fs';
import { openPool } from '../git/pool/pool.js';
import { killOrphans } from '../system/orphans.js';
import { readRawSettings } from './config/settings.js';
import { topicPoolFolder } from './measure-context.js';
import { salvageEdits, unsavedEdits } from './round/unsaved-edits.js';
import { readCheckpoint } from './state/checkpoint.js';
import { lockTopic, pidDirOf, type Topic } from './state/topic.js';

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
  // The settings are not validated, so that a typo in another setting cannot stop the user from freeing disk space.
  const root = readRawSettings(topic.paths.settings_path)?.worktree_root;
  const folder = topicPoolFolder(topic, { worktree_root: typeof root === 'string' && root ? root : null });
  // The state root may have been deleted while its worktrees remain. Locking would create the root again.
  const lock = existsSync(topic.paths.root) ? await lockTopic(topic) : undefined;
  try {
    await killOrphans(pidDirOf(topic));
    const pool = openPool(topic.repo, folder);
    const checkpoint = readCheckpoint(topic);
    // Free the other worktrees first, because saving edits takes space and the disk may be full.
    const freed = await pool.shrink(checkpoint ? unsavedEdits(pool, checkpoint).map(({ slot }) => slot) : []);
    const saved = checkpoint ? await salvageEdits(topic, pool, checkpoint) : [];
    const { worktrees, bytes } = await pool.remove();
    return { topic_slug: topic.slug, folder, worktrees, bytes: freed + bytes, saved };
  } finally {
    lock?.release();
  }
}
