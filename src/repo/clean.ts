import { existsSync } from 'node:fs';
import { openPool } from '../git/pool/pool.js';
import type { SnapshotLimits } from '../git/pool/snapshot.js';
import { UsageError } from '../system/errors.js';
import { killOrphans } from '../system/orphans.js';
import { readRawSettings, readSettings } from './config/settings.js';
import { salvageEdits, unsavedEdits } from './round/unsaved-edits.js';
import { readCheckpoint } from './state/checkpoint.js';
import { lockTopic, pidDirOf, type Topic } from './state/topic.js';
import { attemptLimits, followMovedRepository, topicPoolFolder } from './worktrees.js';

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
  const place = { worktree_root: typeof root === 'string' && root ? root : null };
  const folder = topicPoolFolder(topic, place);
  // The state root may have been deleted while its worktrees remain. Locking would create the root again.
  const lock = existsSync(topic.paths.root) ? await lockTopic(topic) : undefined;
  try {
    await killOrphans(pidDirOf(topic));
    followMovedRepository(topic, place);
    const pool = openPool(topic.repo, folder);
    const checkpoint = readCheckpoint(topic);
    // Free the other worktrees first, because saving edits takes space and the disk may be full.
    const freed = await pool.shrink(checkpoint ? unsavedEdits(pool, checkpoint).map(({ slot }) => slot) : []);
    const saved = checkpoint ? await salvageEdits(topic, pool, checkpoint, limitsIfReadable(topic)) : [];
    const { worktrees, bytes } = await pool.remove();
    return { topic_slug: topic.slug, folder, worktrees, bytes: freed + bytes, saved };
  } finally {
    lock?.release();
  }
}

function limitsIfReadable({ paths }: Topic): SnapshotLimits | undefined {
  try {
    return attemptLimits(readSettings(paths.settings_path).settings);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}
