import { git, type Repo, splitNul, tryGit } from './git.js';

/** The object of each full ref name that exists. One call, however many refs the repository has. */
export async function readRefs(repo: Repo, refs: readonly string[]): Promise<Map<string, string>> {
  if (refs.length === 0) return new Map();
  const output = await git(repo.top, ['cat-file', '--batch-check=%(objectname)'], { stdin: `${refs.join('\n')}\n` });
  const objects = output.split('\n');
  return new Map(
    refs.flatMap((ref, index) => (/^[0-9a-f]+$/.test(objects[index] ?? '') ? [[ref, objects[index] ?? '']] : [])),
  );
}

/** The object of every ref under these prefixes, such as `refs/tags`. */
export async function listRefs(repo: Repo, prefixes: readonly string[]): Promise<Map<string, string>> {
  const listed = await git(repo.top, ['for-each-ref', '--format=%(refname) %(objectname)', ...prefixes]);
  return new Map([...listed.matchAll(/^(\S+) (\w+)$/gm)].map(([, ref = '', object = '']) => [ref, object]));
}

/** Whether a ref has one of the names that pawl gives to its branches and tags. */
export function isPawlRef(ref: string): boolean {
  return /^refs\/(pawl\/|(heads|remotes\/[^/]+)\/improve\/|(heads\/experiment|tags\/archive)[/-].*round_\d+_executor_\d)/.test(
    ref,
  );
}

export interface RefUpdate {
  ref: string;
  /** null deletes the ref. */
  to: string | null;
  /** The value that it must have now; null if it must not exist. */
  from?: string | null;
}

/** Applies all the updates or none. */
export async function updateRefs(repo: Repo, updates: readonly RefUpdate[], reason: string): Promise<void> {
  if (updates.length === 0) return;
  const lines = updates.map(({ ref, to, from }) => {
    if (to === null) return `delete ${ref}`;
    return from === null ? `create ${ref} ${to}` : `update ${ref} ${to} ${from ?? ''}`.trimEnd();
  });
  // Git applies nothing before the final `commit`, so input that a kill cut short changes nothing.
  await git(repo.top, ['update-ref', '--no-deref', '-m', `pawl: ${reason}`, '--stdin'], {
    stdin: ['start', ...lines, 'commit', ''].join('\n'),
    config: ['core.filesRefLockTimeout=2000', 'core.packedRefsTimeout=5000'],
  });
}

/**
 * Unused ref names under `namespace`, such as `refs/tags/`. A name that is taken gets a suffix, unless it already
 * points at its `object`. If a ref has the same name as its first folder, dashes replace its slashes.
 */
export async function unusedRefNames(
  repo: Repo,
  namespace: string,
  wanted: readonly { name: string; object?: string }[],
): Promise<string[]> {
  const folder = (name: string): string => `${namespace}${name.split('/')[0]}`;
  const refs = wanted.flatMap(({ name }) => [folder(name), namespace + name]);
  const taken = await readRefs(repo, refs);
  const names: string[] = [];
  for (const { name, object } of wanted) {
    const stem = taken.has(folder(name)) ? name.replaceAll('/', '-') : name;
    let free = stem;
    let existing = (stem === name ? taken : await readRefs(repo, [namespace + stem])).get(namespace + stem);
    for (let suffix = 2; existing !== undefined && existing !== object; suffix++) {
      free = `${stem}_${suffix}`;
      existing = (await readRefs(repo, [namespace + free])).get(namespace + free);
    }
    names.push(free);
  }
  return names;
}

/** The branch that the user has checked out; undefined on a detached HEAD. */
export async function currentBranch(repo: Repo): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['symbolic-ref', '-q', 'HEAD']);
  const ref = result.stdout.toString().trim();
  return result.code === 0 ? ref.replace(/^refs\/heads\//, '') : undefined;
}

/** The newest ancestor of `commit` that one of the others has too. */
export async function mergeBase(repo: Repo, commit: string, ...others: string[]): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['merge-base', '--end-of-options', commit, ...others]);
  return result.code === 0 ? result.stdout.toString().trim() : undefined;
}

export interface ListedCheckout {
  path: string;
  head: string | undefined;
  /** The full ref name. */
  branch: string | undefined;
}

/** The main checkout and every linked worktree. */
export async function listCheckouts(repo: Repo): Promise<ListedCheckout[]> {
  const output = await git(repo.top, ['worktree', 'list', '--porcelain', '-z']);
  return output
    .split('\0\0')
    .filter(Boolean)
    .map((block) => {
      const lines = splitNul(`${block}\0`);
      const field = (name: string): string | undefined =>
        lines.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
      return { path: field('worktree') ?? '', head: field('HEAD'), branch: field('branch') };
    });
}
