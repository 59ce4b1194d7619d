import { git, gitBytes, PAWL_EMAIL, type Repo, splitNul } from './git.js';

export interface LoggedCommit {
  id: string;
  parents: string[];
  /** `date` is in git's raw form, such as `1767225600 +0100`. */
  author: { name: string; email: string; date: string };
  subject: string;
  message: string;
}

/** The commits that `from` reaches and `except` does not. Each comes after its parents. */
export async function listCommits(
  repo: Repo,
  from: readonly string[],
  except: readonly string[],
): Promise<LoggedCommit[]> {
  if (from.length === 0) return [];
  const format = '--format=%H%n%P%n%an%n%ae%n%ad%n%s%n%B';
  const args = ['log', '-z', '--topo-order', '--reverse', '--no-notes', '--date=raw', format, '--stdin', '--'];
  const stdin = `${[...from, ...except.map((commit) => `^${commit}`)].join('\n')}\n`;
  return splitNul(await git(repo.top, args, { stdin })).map((entry) => {
    const [id = '', parents = '', name = '', email = '', date = '', subject = '', ...message] = entry.split('\n');
    const author = { name, email, date };
    return { id, parents: parents.split(' ').filter(Boolean), author, subject, message: message.join('\n').trimEnd() };
  });
}

export function isByPawl({ author }: LoggedCommit): boolean {
  return author.email === PAWL_EMAIL;
}

/** What a commit shares with its copies, which a rebase or a cherry-pick makes. */
export function copyKey({
  author,
  subject,
}: Pick<LoggedCommit, 'subject'> & { author: { email: string; date: string } }): string {
  return [author.email, Number.parseInt(author.date, 10), subject].join('\n');
}

/** For each commit that changes something, a hash that is equal for commits that make the same edit. */
export async function patchIds(repo: Repo, commits: readonly string[]): Promise<Map<string, string>> {
  if (commits.length === 0) return new Map();
  const args = ['diff-tree', '--stdin', '-p', '--full-index', '--no-renames'];
  const patches = await gitBytes(repo.top, args, { stdin: `${commits.join('\n')}\n` });
  const listed = await git(repo.top, ['patch-id', '--stable'], { stdin: patches });
  return new Map([...listed.matchAll(/^(\w+) (\w+)$/gm)].map(([, patch = '', commit = '']) => [commit, patch]));
}
