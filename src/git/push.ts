import { resolve } from 'node:path';
import { maskSecrets } from '../system/environment.js';
import { listFolder } from '../system/files.js';
import { oneLine } from '../system/text.js';
import { type Repo, tryGit } from './git.js';

/** The commit of a branch on a remote. Undefined if it has no such branch, or does not answer. */
export async function remoteTip(
  repo: Repo,
  target: string,
  branch: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const listed = await tryGit(repo.top, ['ls-remote', '--', target, `refs/heads/${branch}`], {
    timeoutMs: 120_000,
    signal,
  });
  return listed.stdout.toString().match(/^\w+/)?.[0];
}

/**
 * Pushes a commit to a branch of a remote or URL. It forces the push only if the branch there is at `replacing`. Returns
 * the cause if it fails.
 */
export async function pushCommit(
  repo: Repo,
  target: string,
  { commit, branch, replacing }: { commit: string; branch: string; replacing?: string | undefined },
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (await usesLfs(repo)) {
    // A hook does this for the user's own pushes. Without it the remote would get LFS pointers but no files.
    const fault = await tryPush(repo, ['lfs', 'push', '--', target, commit], 60, signal);
    if (fault) return fault;
  }
  const refspec = `${commit}:refs/heads/${branch}`;
  const lease = replacing ? [`--force-with-lease=refs/heads/${branch}:${replacing}`] : [];
  return tryPush(repo, ['push', '--no-follow-tags', '--no-signed', ...lease, '--', target, refspec], 2, signal);
}

async function usesLfs(repo: Repo): Promise<boolean> {
  const setting = async (key: string): Promise<string> =>
    (await tryGit(repo.top, ['config', '--get', key])).stdout.toString().trim();
  const store = resolve(repo.commonDir, (await setting('lfs.storage')) || 'lfs', 'objects');
  return listFolder(store).length > 0 && (await setting('filter.lfs.clean')) !== '';
}

async function tryPush(repo: Repo, args: string[], minutes: number, signal?: AbortSignal): Promise<string | undefined> {
  const result = await tryGit(repo.top, args, { timeoutMs: minutes * 60_000, signal });
  if (result.code === 0) return undefined;
  if (result.ending === 'timeout') return `no answer in ${minutes} minutes`;
  const output = `${result.stderr}`.trim() || `${result.stdout}`;
  return oneLine(maskSecrets(output), 400) || `git exited with code ${result.code}`;
}
