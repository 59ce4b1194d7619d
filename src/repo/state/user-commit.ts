import { git, type Repo } from '../../git/git.js';
import { keptIn, type RoundRecord } from './records.js';

/**
 * The newest commit on the branch that pawl did not make: the original, or the user's last commit or rebase. Outputs
 * are compared with it, so that differences within the tolerance cannot add up.
 */
export async function lastUserCommit(repo: Repo, tip: string, history: readonly RoundRecord[]): Promise<string> {
  const own = new Set(
    history.flatMap(keptIn).flatMap(({ merge_commit, reverted }) => [merge_commit, reverted?.commit]),
  );
  const line = await git(repo.top, ['rev-list', '--first-parent', `--max-count=${own.size + 1}`, tip, '--']);
  return line.split('\n').find((commit) => !own.has(commit)) ?? tip;
}
