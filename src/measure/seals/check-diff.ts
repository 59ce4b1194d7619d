import { posix } from 'node:path';
import { changedEntries, editTree, listTree, readBlob, type TreeEntry } from '../../git/commits.js';
import { git, type Repo, splitNul, tryGit } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { oneLine } from '../../system/text.js';
import type { Bench } from '../runner.js';

interface Seals {
  subfolder: string;
  sealed: readonly string[];
  /** If empty, every file that is not sealed may be edited. */
  editable: readonly string[];
}

interface SealViolation {
  category: 'sealed_file_violation' | 'scope_error';
  why: string;
}

const SYMLINK = '120000';
/** As many links as Linux follows in one path. */
const MAX_LINKS = 40;

/** The first few paths, for a message. */
export function namePaths(paths: readonly string[], most = 5): string {
  const named = paths.slice(0, most).map((path) => oneLine(path));
  return named.join(', ') + (paths.length > named.length ? ` and ${paths.length - named.length} more` : '');
}

/** Resets the `output_paths` in `tree` to their state in `base`, so that an agent may build and run the tests. */
export async function withoutOutput(
  repo: Repo,
  base: string,
  tree: string,
  { output_paths, subfolder }: Pick<Bench, 'output_paths' | 'subfolder'>,
): Promise<string> {
  if (output_paths.length === 0) return tree;
  const isOutput = pathMatcher(output_paths, subfolder);
  const undone = (await changedEntries(repo, tree, base)).filter(({ path }) => isOutput(path));
  return undone.length > 0 ? editTree(repo, tree, undone) : tree;
}

/** Finds a forbidden change in `commit`, compared with `base`. Throws if git cannot compare them. */
export async function checkSeals(
  repo: Repo,
  base: string,
  commit: string,
  seals: Seals,
): Promise<SealViolation | undefined> {
  const changes = await changedEntries(repo, base, commit);
  const paths = changes.map(({ path }) => path);
  const broken = paths.filter(pathMatcher(seals.sealed, seals.subfolder));
  if (broken.length > 0) {
    return { category: 'sealed_file_violation', why: `It changes what is sealed: ${namePaths(broken)}.` };
  }
  const isEditable = pathMatcher(seals.editable, seals.subfolder);
  const outside = seals.editable.length > 0 ? paths.filter((path) => !isEditable(path)) : [];
  if (outside.length > 0) {
    return { category: 'scope_error', why: `It changes what is outside editable_files: ${namePaths(outside)}.` };
  }
  const escaping = await escapingLinks(repo, commit, changes);
  if (escaping.length === 0) return undefined;
  return { category: 'scope_error', why: `It adds a symlink that leaves the checkout: ${namePaths(escaping)}.` };
}

/** Markers in a file that nothing runs would pass every other check. A file that had some before does not count. */
export async function checkConflictMarkers(repo: Repo, base: string, commit: string): Promise<string | undefined> {
  const marker = '^(<{7}|>{7}) ';
  const touched = splitNul(await git(repo.top, ['diff-tree', '-r', '--name-only', '-z', `-G${marker}`, base, commit]));
  if (touched.length === 0) return undefined;
  const markedIn = async (version: string): Promise<string[]> => {
    const found = await tryGit(repo.top, ['grep', '-lzE', marker, version, '--', ...touched.slice(0, 200)]);
    return splitNul(found.stdout.toString()).map((name) => name.slice(version.length + 1));
  };
  const [before, after] = [await markedIn(base), await markedIn(commit)];
  const marked = after.filter((path) => !before.includes(path));
  return marked.length > 0 ? `It left conflict markers in ${namePaths(marked)}.` : undefined;
}

async function escapingLinks(repo: Repo, commit: string, changes: readonly TreeEntry[]): Promise<string[]> {
  const added = changes.filter(({ mode }) => mode === SYMLINK);
  if (added.length === 0) return [];
  const entries = await listTree(repo, commit);
  const links = new Map(entries.filter(({ mode }) => mode === SYMLINK).map(({ path, object }) => [path, object]));
  const escaping: string[] = [];
  for (const { path } of added) if (await leavesCheckout(repo, links, path)) escaping.push(path);
  return escaping;
}

/** Resolves a path part by part as the kernel would, since `a/..` is not `.` when `a` is itself a link. */
async function leavesCheckout(repo: Repo, links: ReadonlyMap<string, string>, path: string): Promise<boolean> {
  const remaining = path.split('/');
  let here = '.';
  let followed = 0;
  for (let part = remaining.shift(); part !== undefined; part = remaining.shift()) {
    const next = posix.join(here, part);
    if (next === '..' || next === '.git') return true;
    const object = links.get(next);
    if (object === undefined) {
      here = next;
      continue;
    }
    const target = (await readBlob(repo, object)).toString();
    if (target.startsWith('/') || ++followed > MAX_LINKS) return true;
    remaining.unshift(...target.split('/'));
  }
  return false;
}
