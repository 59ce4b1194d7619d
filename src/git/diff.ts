// Reads diffs in bounded memory. Git loads both versions of a file to compare them, so sizes are looked up first.
import { type GitOptions, git, gitBytes, gitError, type Repo, tryGit } from './git.js';
import { readRefs } from './refs.js';

const DIFF_TREE = ['diff-tree', '-r', '--no-renames', '--ignore-submodules=none'];
const LIST = [...DIFF_TREE, '--raw', '-z', '--no-abbrev'];
/** Git attributes do not decide which files are text, since a candidate can change the attributes. */
const PATCH = [...DIFF_TREE, '-p', '--text', '--no-ext-diff', '--no-textconv'];

/** The most bytes that one git call compares. A file whose two versions have more is only named. */
const MAX_BYTES = 8 * 2 ** 20;
/** The most commits, or paths, that one git call is given. */
const MAX_NAMES = 200;
/** About what a file's heading adds to a diff. */
const HEADING_BYTES = 300;

export interface Diff {
  /** A unified diff. If it is not complete, its last line says so and gives `command`. */
  text: string;
  /** False if it was cut short, or only names a binary or large file. */
  complete: boolean;
  /** The git command that shows all of it. */
  command: string;
}

type Patch = Pick<Diff, 'text' | 'complete'>;

interface Change {
  /** Empty unless the listing is of several commits. */
  commit: string;
  path: string;
  /** `A`, `D`, `M` or `T`. */
  status: string;
  /** The size of both versions, and of the heading. */
  bytes: number;
}

/** The first `limit` characters of the diff between two commits. */
export async function diffBetween(repo: Repo, base: string, commit: string, limit: number): Promise<Diff> {
  return finish(await patchOf(repo, [base, commit], limit), limit, `git diff --text ${base} ${commit}`);
}

/** How many lines a change adds and removes. Files that are too large to compare count as none. */
export async function countLines(
  repo: Repo,
  base: string,
  commit: string,
): Promise<{ added: number; removed: number }> {
  const config = [`core.bigFileThreshold=${MAX_BYTES}`];
  const summary = await git(repo.top, [...DIFF_TREE, '--shortstat', base, commit], { config });
  const count = (sign: string): number => Number(summary.match(new RegExp(`(\\d+) \\w+\\([${sign}]\\)`))?.[1] ?? 0);
  return { added: count('+'), removed: count('-') };
}

/** Each commit's diff against its one parent, with few git calls. Commits that are gone or empty are left out. */
export async function diffsOf(repo: Repo, commits: readonly string[], limit: number): Promise<Map<string, Diff>> {
  const present = [...(await readRefs(repo, commits)).keys()];
  const diffs = new Map<string, Diff>();
  const keep = (commit: string, patch: Patch): void => {
    if (patch.text !== '') diffs.set(commit, finish(patch, limit, `git show --text ${commit}`));
  };
  for (let start = 0; start < present.length; start += MAX_NAMES) {
    for (const group of inGroups(await weighCommits(repo, present.slice(start, start + MAX_NAMES)))) {
      const [{ commit, bytes }] = group;
      if (bytes > MAX_BYTES) {
        keep(commit, await patchOf(repo, ['--no-commit-id', commit], limit));
        continue;
      }
      const output = await runPatch(repo, ['--stdin'], { stdin: lines(group.map((each) => each.commit)) });
      // Every line of a diff has a prefix, so a bare object name can only be git's own heading.
      const [, ...parts] = output.split(/(?<=^|\n)([0-9a-f]{40,64})\n/);
      for (let at = 0; at < parts.length; at += 2) keep(parts[at] ?? '', withoutBinaries(parts[at + 1] ?? ''));
    }
  }
  return diffs;
}

/** How many bytes each commit's diff compares. If even the list of their files is long, all count as too large. */
async function weighCommits(repo: Repo, commits: string[]): Promise<{ commit: string; bytes: number }[]> {
  const args = [...LIST, '--stdin'];
  const result = await tryGit(repo.top, args, { stdin: lines(commits), keepBytes: MAX_BYTES });
  if (result.code !== 0) throw gitError(repo.top, args, result);
  if (result.truncated) return commits.map((commit) => ({ commit, bytes: Number.POSITIVE_INFINITY }));
  const totals = new Map<string, number>();
  for (const { commit, bytes } of await readChanges(repo, result.stdout.toString())) {
    totals.set(commit, (totals.get(commit) ?? 0) + bytes);
  }
  return [...totals].map(([commit, bytes]) => ({ commit, bytes }));
}

/** The changes in a listing by `LIST`, with their sizes. */
async function readChanges(repo: Repo, listing: string): Promise<Change[]> {
  const entries = listing.matchAll(/(?:(\w+)\0)?:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g);
  let commit = '';
  const changes = Array.from(entries, ([, heading, oldMode, newMode, oldId, newId, status = '', path = '']) => {
    commit = heading ?? commit;
    const blobs = [isBlob(oldMode) && oldId, isBlob(newMode) && newId].filter((id) => typeof id === 'string');
    return { commit, path, status, blobs };
  });
  const ids = [...new Set(changes.flatMap(({ blobs }) => blobs))];
  const output = await git(repo.top, ['cat-file', '--buffer', '--batch-check=%(objectsize)'], { stdin: lines(ids) });
  // A missing blob has no size. Git explains that when it is asked for the patch.
  const sizes = new Map(output.split('\n').map((size, index) => [ids[index], Number(size) || 0]));
  return changes.map(({ blobs, ...change }) => ({
    ...change,
    bytes: blobs.reduce((sum, id) => sum + (sizes.get(id) ?? 0), HEADING_BYTES),
  }));
}

function isBlob(mode: string | undefined): boolean {
  return mode !== '000000' && mode !== '160000';
}

/** One diff, read a few files at a time until it is longer than `limit`. */
async function patchOf(repo: Repo, revisions: string[], limit: number): Promise<Patch> {
  const changes = await readChanges(repo, await git(repo.top, [...LIST, ...revisions]));
  if (changes.reduce((sum, { bytes }) => sum + bytes, 0) <= MAX_BYTES) {
    return withoutBinaries(await runPatch(repo, revisions));
  }
  const folders = new Set(
    changes.flatMap(({ path }) => [...path.matchAll(/\//g)].map((at) => path.slice(0, at.index))),
  );
  const whole = { text: '', complete: true };
  for (const group of inGroups(changes, (change) => folders.has(change.path) || whyOnlyNamed(change) !== undefined)) {
    const { text, complete } = await patchOfFiles(repo, revisions, group);
    whole.text += detached(text.slice(0, limit + 2));
    whole.complete &&= complete;
    // The final line feed does not count.
    if (whole.text.length > limit + 1) break;
  }
  return whole;
}

async function patchOfFiles(repo: Repo, revisions: string[], files: Group<Change>): Promise<Patch> {
  const [first] = files;
  const reason = whyOnlyNamed(first);
  if (reason) {
    const name = (side: string): string => JSON.stringify(`${side}/${first.path}`).replace(/^"([^\\]*)"$/, '$1');
    return { text: `diff --git ${name('a')} ${name('b')}\nFile changed, and not shown: ${reason}\n`, complete: false };
  }
  // Where a file and a folder replace each other, the path matches both. Only their status tells them apart.
  const filter = `--diff-filter=${[...new Set(files.map(({ status }) => status))].join('')}`;
  return withoutBinaries(await runPatch(repo, [filter, ...revisions, '--', ...files.map(({ path }) => path)]));
}

function whyOnlyNamed({ path, bytes }: Change): string | undefined {
  if (bytes > MAX_BYTES) return `its old and new versions have ${Math.round(bytes / 2 ** 20)} MiB together`;
  // Node cannot pass such a name as an argument.
  return path.includes('\ufffd') ? 'its name is not UTF-8' : undefined;
}

type Group<T> = [T, ...T[]];

/** Neighbours that one git call can take. An item that is too large, or that `alone` accepts, is a group by itself. */
function inGroups<T extends { bytes: number }>(items: T[], alone = (_: T): boolean => false): Group<T>[] {
  const groups: Group<T>[] = [];
  let total = 0;
  for (const item of items) {
    const bytes = alone(item) ? Number.POSITIVE_INFINITY : item.bytes;
    const last = groups.at(-1);
    total += bytes;
    if (last && last.length < MAX_NAMES && total <= MAX_BYTES) last.push(item);
    else {
      groups.push([item]);
      total = bytes;
    }
  }
  return groups;
}

/** What git prints, with its final line feed. */
async function runPatch(repo: Repo, args: string[], options: GitOptions = {}): Promise<string> {
  return (await gitBytes(repo.top, [...PATCH, ...args], { ...options, config: ['core.quotePath=false'] })).toString();
}

function withoutBinaries(diff: string): Patch {
  let complete = true;
  const files = diff.split(/(?<=\n)(?=diff --git )/).map((file) => {
    if (!isBinary(file)) return file;
    complete = false;
    return `${file.slice(0, file.indexOf('\n'))}\nBinary file changed\n`;
  });
  return { text: files.join(''), complete };
}

/** One NUL in a comment does not make source code binary. */
function isBinary(text: string): boolean {
  if (!text.includes('\0')) return false;
  let unreadable = 0;
  for (let at = 0; at < text.length; at++) if (text[at] === '\0' || text[at] === '\ufffd') unreadable++;
  return unreadable > text.length / 20;
}

/** Cuts a patch to `limit` characters, and says what it lacks. */
function finish(patch: Patch, limit: number, command: string): Diff {
  const text = patch.text.replace(/\n$/, '');
  const lack = text.length > limit ? 'cut short' : patch.complete ? undefined : 'some files are only named';
  const note = lack ? `\n… ${lack}; \`${command}\` shows all of it.` : '';
  return { text: detached(text.slice(0, limit)) + note, complete: !lack, command };
}

/** A copy of a slice, which would otherwise keep all of git's output in memory. */
function detached(slice: string): string {
  return Buffer.from(slice).toString();
}

function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}
