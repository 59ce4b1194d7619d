import { maskSecrets } from '../system/environment.js';
import { oneLine } from '../system/text.js';
import { type Repo, tryGit } from './git.js';

/** Pushes a commit to a branch of a remote or URL, never by force. Returns the cause if that fails. */
export async function pushCommit(
  repo: Repo,
  target: string,
  commit: string,
  branch: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const args = ['push', '--no-follow-tags', '--no-signed', '--', target, `${commit}:refs/heads/${branch}`];
  const result = await tryGit(repo.top, args, { timeoutMs: 120_000, signal });
  if (result.code === 0) return undefined;
  return result.ending === 'timeout' ? 'no answer in two minutes' : oneLine(maskSecrets(result.stderr.toString()), 400);
}
