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
  // Without the closing `commit`, input cut short by a kill changes nothing.
  await git(repo.top, ['update-ref', '--no-deref', '-m', `pawl: ${reason}`, '--stdin'], {
    stdin: ['start', ...lines, 'commit', ''].join('\n'),
    config: ['core.filesRefLockTimeout=2000', 'core.packedRefsTimeout=5000'],
  });
}

/**
 * Names under `space` (`refs/tags/`) that take nobody's place. A name that is taken gets a suffix, unless it already
 * points at its `object`. Where a ref named like its first folder is in the way, dashes replace its slashes.
 */
export async function freeNames(
  repo: Repo,
  space: string,
  wanted: readonly { name: string; object?: string }[],
): Promise<string[]> {
  const folder = (name: string): string => `${space}${name.split('/')[0]}`;
  const taken = await readRefs(
    repo,
    wanted.flatMap(({ name }) => [folder(name), space + name]),
  );
  const names: string[] = [];
  for (const { name, object } of wanted) {
    const stem = taken.has(folder(name)) ? name.replaceAll('/', '-') : name;
    let free = stem;
    let holder = (stem === name ? taken : await readRefs(repo, [space + stem])).get(space + stem);
    for (let suffix = 2; holder !== undefined && holder !== object; suffix++) {
      free = `${stem}_${suffix}`;
      holder = (await readRefs(repo, [space + free])).get(space + free);
    }
    names.push(free);
  }
  return names;
}

/** The branch that the user has checked out; undefined on a detached HEAD. */
export async function currentBranch(repo: Repo): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['symbolic-ref', '-q', 'HEAD']);
  return result.code === 0
    ? result.stdout
        .toString()
        .trim()
        .replace(/^refs\/heads\//, '')
    : undefined;
}

export async function mergeBase(repo: Repo, a: string, b: string): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['merge-base', '--end-of-options', a, b]);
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
