import { existsSync } from 'node:fs';
import { runOnce } from '../../measure/doctor/check.js';
import { usesSandbox } from '../../measure/sandbox/sandbox.js';
import { projectHas } from '../../measure/sandbox/shared-paths.js';
import { warmCacheOf, warmingFrom } from '../../measure/sandbox/warm-cache.js';
import { freshSeed } from '../measure-context.js';
import { lastUserCommit } from '../state/user-commit.js';
import { topicPoolFolder } from '../worktrees.js';
import type { Session } from './session.js';

/** `init` fills Go's warm cache, and `pawl clean` removes it. If it is gone, unscored runs of the user's commit fill it. */
export async function refillWarmCache(session: Session): Promise<void> {
  const { topic, store, runner } = session;
  const { settings } = session.config;
  const isNeeded = projectHas(topic.repo.top, settings.subfolder, 'go.mod') && !runner.distributed;
  if (!isNeeded || existsSync(warmCacheOf(topicPoolFolder(topic, settings))) || !(await usesSandbox(settings))) return;
  session.emit({ type: 'notice', message: "Filling Go's build cache from your own commit." });
  const commit = await lastUserCommit(topic.repo, session.measured.incumbent.commit, store.history);
  const context = session.context(freshSeed(), warmingFrom(commit, runner));
  await runOnce(context, commit, 'benchmark');
  if (settings.guard_command) await runOnce(context, commit, 'guard');
}
