import { git, type Repo } from '../../git/git.js';
import { keptIn, type RoundRecord } from './records.js';

/**
 * The newest commit on the branch that pawl did not make: the original, or the user's last commit or rebase. Outputs
 * are compared with it, so that differences within the tolerance cannot add up. If that commit holds a change which was
 * reverted later, the revert takes its place.
 */
export async function lastUserCommit(repo: Repo, tip: string, history: readonly RoundRecord[]): Promise<string> {
  const kept = history.flatMap(keptIn);
  const own = new Set(kept.flatMap(({ merge_commit, reverted }) => [merge_commit, reverted?.commit]));
  const line = await git(repo.top, ['rev-list', '--first-parent', `--max-count=${own.size + 1}`, tip, '--']);
  const commits = line.split('\n');
  const usersAt = commits.findIndex((commit) => !own.has(commit));
  const since = commits.slice(0, Math.max(0, usersAt));
  const revertsOlder = (commit: string): boolean =>
    kept.some(({ merge_commit = '', reverted }) => reverted?.commit === commit && !since.includes(merge_commit));
  return since.find(revertsOlder) ?? commits[usersAt] ?? tip;
}
