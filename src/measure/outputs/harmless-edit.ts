// An edit that changes a file's text and not what it does. A probe that notices it is reading the source.
import { posix } from 'node:path';
import { changedEntries, commitTree, editTree, readBlob, type TreeEntry, writeBlob } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { isSourceFile } from '../parse-command.js';

const LINE_COMMENTS: [RegExp, string][] = [
  [/^\.([cm]?[jt]sx?|[ch](pp|xx|c)?|hh|cu|rs|go|java|kt|scala|cs|fs|swift|zig|dart)$/i, '// '],
  [/^\.(py|pyx|rb|p[lm]|r|jl|nim|exs?|sh|bash|awk)$/i, '# '],
  [/^\.(lua|hs|sql)$/i, '-- '],
];

/**
 * A child of `commit` in which the files that differ from `other` have a blank line at each end. The lines that only
 * `other` has are added as comments, for a probe that searches the source for them.
 */
export async function harmlesslyEdited(repo: Repo, commit: string, other: string): Promise<string> {
  const isFile = ({ mode }: TreeEntry): boolean => mode.startsWith('100');
  const own = (await changedEntries(repo, other, commit)).filter(isFile);
  const theirs = new Map((await changedEntries(repo, commit, other)).filter(isFile).map((one) => [one.path, one]));
  const read = async (entry: TreeEntry | undefined): Promise<string> =>
    entry ? (await readBlob(repo, entry.object)).toString('latin1') : '';
  // A blank line in a data file may change what the code does, so those are edited only if no source file differs.
  const sources = own.filter(({ path }) => isSourceFile(path));
  const entries: TreeEntry[] = [];
  for (const entry of sources.length > 0 ? sources : own) {
    const text = await read(entry);
    if (text.includes('\0')) continue;
    const edited = isSourceFile(entry.path)
      ? padded(entry.path, text, await read(theirs.get(entry.path)))
      : `${text}\n`;
    entries.push({ ...entry, object: await writeBlob(repo, Buffer.from(edited, 'latin1')) });
  }
  const tree = await editTree(repo, commit, entries);
  return commitTree(repo, { tree, parents: [commit], message: 'Add blank lines and comments', date: new Date(0) });
}

function padded(path: string, text: string, otherText: string): string {
  const marker = LINE_COMMENTS.find(([ending]) => ending.test(posix.extname(path)))?.[1];
  if (marker === undefined) return `${text}\n`;
  const own = new Set(text.split(/[\r\n]/));
  const comments = otherText.split(/[\r\n]/).flatMap((line) => (own.has(line) ? [] : marker + line));
  // A byte order mark, an interpreter line and a declared encoding must stay at the top.
  const moved = text.replace(/^(\xef\xbb\xbf)?(#!.*\n)?(#.*coding[:=].*\n)?/, '$&\n');
  return [moved, ...comments, '', ''].join('\n');
}
