// What makes a folder a linked worktree: its `.git` file, and its record under the repository's `.git/worktrees`.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ifPresent, listFolder, realPath } from '../../system/files.js';
import { cacheFolder } from '../../system/folders.js';
import { withLock } from '../../system/lock.js';
import { removeTree } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import { git, type Repo } from '../git.js';

/** The records of the worktrees directly inside `folder`. */
export function recordsIn(repo: Repo, folder: string): { record: string; name: string }[] {
  const real = realPath(folder);
  return listFolder(join(repo.commonDir, 'worktrees')).flatMap((id) => {
    const record = join(repo.commonDir, 'worktrees', id);
    const link = ifPresent(() => readFileSync(join(record, 'gitdir'), 'utf8'))?.replace(/\n$/, '');
    const path = link && dirname(resolve(record, link));
    return path && dirname(path) === real ? [{ record, name: basename(path) }] : [];
  });
}

export function recordOf(repo: Repo, path: string): string | undefined {
  return recordsIn(repo, dirname(path)).find(({ name }) => name === basename(path))?.record;
}

/** Runs `work` under a lock, since a `git worktree` command fails on a record that another is still writing. */
export function withRecords<T>(repo: Repo, work: () => Promise<T> | T): Promise<T> {
  return withLock(join(cacheFolder(), 'locks', `worktrees-${sha256(repo.commonDir).slice(0, 16)}`), work);
}

/** Makes `path` a new, empty worktree, whatever was there, and returns its record. */
export function register(repo: Repo, path: string, commit: string): Promise<string> {
  removeTree(path);
  mkdirSync(dirname(path), { recursive: true });
  return withRecords(repo, async () => {
    // `git worktree prune` would also drop the user's own stale records. A record that a kill left without its
    // `commondir` must go too, or git refuses to add any worktree.
    for (const { record, name } of recordsIn(repo, dirname(path))) {
      if (name === basename(path) || !ifPresent(() => readFileSync(join(record, 'commondir')))?.length) {
        removeTree(record);
      }
    }
    await git(repo.top, ['worktree', 'add', '--quiet', '--no-checkout', '--detach', path, commit], {
      config: ['worktree.useRelativePaths=false'],
    });
    return readFileSync(join(path, '.git'), 'utf8').replace(/^gitdir: |\n$/g, '');
  });
}

/** Drops locks, half-done merges and rebases, sparse patterns and settings of this worktree alone. */
export function clearRecord(record: string, alsoKept: readonly string[] = []): void {
  const kept = ['HEAD', 'commondir', 'gitdir', 'reftable', ...alsoKept];
  for (const name of listFolder(record)) if (!kept.includes(name)) removeTree(join(record, name));
}

export function restoreGitFile(record: string, path: string): void {
  removeTree(join(path, '.git'));
  writeFileSync(join(path, '.git'), `gitdir: ${record}\n`);
}

/** Puts the worktree's HEAD at `commit`: on `branch`, which is created or moved, or else detached. */
export async function pointHead(repo: Repo, record: string, commit: string, branch?: string): Promise<void> {
  const options = { env: { GIT_DIR: record } };
  const ref = branch === undefined ? undefined : `refs/heads/${branch}`;
  if (ref) {
    // Only this slot uses the branch, so a lock on it must have been left by a killed process.
    const lock = join(repo.commonDir, `${ref}.lock`);
    if (existsSync(lock)) removeTree(lock);
    await git(repo.top, ['update-ref', '--no-deref', ref, commit], { env: { GIT_DIR: repo.commonDir } });
  }
  if (existsSync(join(repo.commonDir, 'reftable'))) {
    await git(repo.top, ref ? ['symbolic-ref', 'HEAD', ref] : ['update-ref', '--no-deref', 'HEAD', commit], options);
    return;
  }
  // Writes HEAD as gitrepository-layout(5) describes it. This saves a dozen git calls in each round.
  writeFileSync(join(record, 'HEAD.new'), ref ? `ref: ${ref}\n` : `${commit}\n`);
  renameSync(join(record, 'HEAD.new'), join(record, 'HEAD'));
}
