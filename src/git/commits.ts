import { join } from 'node:path';
import { UsageError } from '../system/errors.js';
import type { Env } from '../system/process.js';
import { withTempFolder } from '../system/temp-folder.js';
import { git, gitBytes, gitError, type Repo, splitNul, tryGit } from './git.js';

/** The commit that a revision names, if it names one. */
export async function resolveCommit(repo: Pick<Repo, 'top'>, revision: string): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['rev-parse', '--verify', '-q', '--end-of-options', `${revision}^{commit}`]);
  return result.code === 0 ? result.stdout.toString().trim() : undefined;
}

/** The commit of a revision that the user gave. Throws if there is none. */
export async function commitNamed(repo: Repo, revision: string): Promise<string> {
  const commit = await resolveCommit(repo, revision);
  if (commit) return commit;
  const remedy = (await shallowCloneRemedy(repo)) || ' Give a branch, a tag or a commit, such as HEAD~1.';
  throw new UsageError(`"${revision}" names no commit in ${repo.top}.${remedy}`);
}

/** For the end of a message about a missing commit: how to fetch it. Empty unless the clone is shallow. */
export async function shallowCloneRemedy({ top }: Pick<Repo, 'top'>): Promise<string> {
  if ((await git(top, ['rev-parse', '--is-shallow-repository'])) !== 'true') return '';
  return '\nThis is a shallow clone, which lacks older commits. On GitHub Actions, give actions/checkout `fetch-depth: 2` to get HEAD^1, or `fetch-depth: 0` to get all commits and names such as origin/main. Elsewhere, run `git fetch --unshallow`.';
}

/** A commit's tree never changes, and a round asks for the same few many times. */
const trees = new Map<string, string>();
const TREES_KEPT = 64;

export function isObjectId(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

function rememberTree(repo: Repo, commit: string, tree: string): void {
  if (!isObjectId(commit) || !isObjectId(tree)) return;
  if (trees.size >= TREES_KEPT) trees.clear();
  trees.set(`${repo.commonDir}\0${commit}`, tree);
}

export async function treeOf(repo: Repo, commit: string): Promise<string> {
  const tree =
    trees.get(`${repo.commonDir}\0${commit}`) ?? (await git(repo.top, ['rev-parse', '--verify', `${commit}^{tree}`]));
  rememberTree(repo, commit, tree);
  return tree;
}

export async function isAncestor(repo: Repo, ancestor: string, commit: string): Promise<boolean> {
  return (await tryGit(repo.top, ['merge-base', '--is-ancestor', ancestor, commit])).code === 0;
}

interface NewCommit {
  tree: string;
  parents: readonly string[];
  message: string;
  /** Fixing the date makes the same input give the same commit. */
  date?: Date | undefined;
  env?: Env;
}

/** Writes a commit without touching any ref, index or file. */
export async function commitTree(repo: Repo, { tree, parents, message, date, env }: NewCommit): Promise<string> {
  const when = `@${Math.floor((date ?? new Date()).getTime() / 1000)} +0000`;
  const args = ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
  const commit = await git(repo.top, args, {
    stdin: `${message.replaceAll('\0', '')}\n`,
    env: { ...env, GIT_AUTHOR_DATE: when, GIT_COMMITTER_DATE: when },
  });
  rememberTree(repo, commit, tree);
  return commit;
}

/**
 * The tree that merging two commits gives. If they conflict, it has markers, and `stages` has the index entries of those
 * files, with one character for each byte.
 */
export async function tryMerge(
  repo: Repo,
  ours: string,
  theirs: string,
): Promise<{ tree: string; clean: boolean; stages: string[] }> {
  const args = ['merge-tree', '--write-tree', '--no-messages', '-z', ours, theirs];
  // A merge driver is the user's own program, and may wait for input that never comes.
  const result = await tryGit(repo.top, args, { timeoutMs: 600_000 });
  const [tree, ...stages] = splitNul(result.stdout.toString('latin1'));
  if (!tree || (result.code !== 0 && result.code !== 1)) throw gitError(repo.top, args, result);
  return { tree, clean: result.code === 0, stages: stages.filter(Boolean) };
}

/** The tree that merging two commits gives, or undefined if they conflict. */
export async function mergeTree(repo: Repo, ours: string, theirs: string): Promise<string | undefined> {
  const { tree, clean } = await tryMerge(repo, ours, theirs);
  return clean ? tree : undefined;
}

export interface TreeEntry {
  /** From the repository's top. */
  path: string;
  /** `100644`, `100755`, `120000` for a symlink, `160000` for a submodule; in a change, `000000` for deleted. */
  mode: string;
  object: string;
}

export async function listTree(repo: Repo, commit: string): Promise<TreeEntry[]> {
  return splitNul(await git(repo.top, ['ls-tree', '-r', '-z', '--full-tree', commit])).map((line) => {
    const tab = line.indexOf('\t');
    const [mode = '', , object = ''] = line.slice(0, tab).split(' ');
    return { path: line.slice(tab + 1), mode, object };
  });
}

/** Each path that differs, as it is in `commit`. A rename is a deletion and an addition. */
export async function changedEntries(repo: Repo, base: string, commit: string): Promise<TreeEntry[]> {
  const args = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--no-abbrev', '--ignore-submodules=none'];
  const fields = splitNul(await git(repo.top, [...args, base, commit]));
  return fields.flatMap((field, index) => {
    if (index % 2 === 1) return [];
    const [, mode = '', , object = ''] = field.split(' ');
    return [{ path: fields[index + 1] ?? '', mode, object }];
  });
}

export function readBlob(repo: Repo, object: string): Promise<Buffer> {
  return gitBytes(repo.top, ['cat-file', 'blob', object]);
}

export function writeBlob(repo: Repo, content: Buffer): Promise<string> {
  return git(repo.top, ['hash-object', '-w', '--no-filters', '--stdin'], { stdin: content });
}

/** The tree of `base` with these entries put in, or with mode `000000` taken out. No checkout is needed. */
export async function editTree(repo: Repo, base: string, entries: readonly TreeEntry[]): Promise<string> {
  return withTempFolder('pawl-index-', async (folder) => {
    const options = {
      env: { GIT_INDEX_FILE: join(folder, 'index') },
      config: ['core.splitIndex=false', 'core.sparseCheckout=false', 'index.sparse=false'],
    };
    await git(repo.top, ['read-tree', base], options);
    const stdin = entries.map(({ mode, object, path }) => `${mode} ${object}\t${path}\0`).join('');
    await git(repo.top, ['update-index', '-z', '--index-info'], { ...options, stdin });
    return git(repo.top, ['write-tree'], options);
  });
}
