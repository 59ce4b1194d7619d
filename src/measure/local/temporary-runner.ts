import { join } from 'node:path';
import type { Repo } from '../../git/git.js';
import { openPool, poolFolder, poolLock } from '../../git/pool/pool.js';
import { tryLock } from '../../system/lock.js';
import { killOrphans } from '../../system/orphans.js';
import type { Runner } from '../runner.js';
import { createLocalRunner, type LocalRunnerOptions } from './local-runner.js';

/**
 * A local runner whose worktrees are removed when it is closed. It takes the first numbered pool that no live process
 * holds. So two such runners never share a pool, and the next runner cleans up after one that was killed.
 */
export async function openTemporaryRunner(
  repo: Repo,
  worktreeRoot: string | null,
  options: Pick<LocalRunnerOptions, 'onEvent' | 'createCacheFolders'> = {},
): Promise<Runner> {
  for (let index = 1; ; index++) {
    const folder = poolFolder(repo, `scratch:${index}`, worktreeRoot);
    const lock = tryLock(`${poolLock(folder)}-owner`);
    if (!lock) continue;
    const pidDir = join(folder, '.processes');
    await killOrphans(pidDir);
    const runner = createLocalRunner({ ...options, repo, folder, pidDir });
    const close = async (): Promise<void> => {
      try {
        await runner.close();
        await openPool(repo, folder).remove();
      } finally {
        lock.release();
      }
    };
    return { ...runner, close };
  }
}
