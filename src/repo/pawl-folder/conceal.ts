// A command that reads hidden files may quote them, as a traceback does. Agents get its output without those quotes.

import { listTree, type TreeEntry } from '../../git/commits.js';
import { type Repo, tryGit } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { fromSubfolder } from '../../measure/sandbox/shared-paths.js';
import type { SealSettings } from '../config/settings.js';

/** Shorter lines, such as a closing brace, say nothing and occur everywhere. */
const SHORTEST = 8;
/** A longer line is known by its start, since output cuts it short. */
const LONGEST = 40;
const MOST_BYTES = 16 * 2 ** 20;

export type Conceal = (text: string) => string;

export function hiddenBy({ hidden_files, subfolder }: SealSettings): (path: string) => boolean {
  return pathMatcher(hidden_files, subfolder);
}

export async function hiddenEntries(repo: Repo, commit: string, settings: SealSettings): Promise<TreeEntry[]> {
  const isHidden = hiddenBy(settings);
  return settings.hidden_files.length > 0 ? (await listTree(repo, commit)).filter(({ path }) => isHidden(path)) : [];
}

/** Returns a function that cuts each line of a text off where it begins to quote or name a hidden file. */
export async function concealerAt(repo: Repo, commit: string, settings: SealSettings): Promise<Conceal> {
  const hidden = await hiddenEntries(repo, commit, settings);
  if (hidden.length === 0) return (text) => text;
  const stdin = hidden.map(({ object }) => `${object}\n`).join('');
  const { stdout } = await tryGit(repo.top, ['cat-file', '--batch'], { stdin, keepBytes: MOST_BYTES });
  const names = hidden.map(({ path }) => fromSubfolder(settings.subfolder, path));
  const byStart = new Map<string, Set<string>>();
  for (const line of [...stdout.toString().split('\n'), ...names]) {
    const quote = line.trim().slice(0, LONGEST);
    const start = quote.slice(0, SHORTEST);
    if (quote.length >= SHORTEST) byStart.set(start, (byStart.get(start) ?? new Set()).add(quote));
  }
  const quotesAt = (line: string, at: number): boolean => {
    const quotes = byStart.get(line.slice(at, at + SHORTEST));
    for (let end = at + SHORTEST; quotes && end <= at + LONGEST; end++)
      if (quotes.has(line.slice(at, end))) return true;
    return false;
  };
  return (text) =>
    text.replace(/.+/g, (line) => {
      for (let at = 0; at <= line.length - SHORTEST; at++)
        if (quotesAt(line, at)) return `${line.slice(0, at)}[hidden]`;
      return line;
    });
}
