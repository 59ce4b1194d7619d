import { git, type Repo } from './git.js';
import { readRefs } from './refs.js';

/** Git attributes do not decide which files are text, since a candidate can change the attributes. */
const DIFF = ['diff-tree', '-p', '-r', '--text', '--no-renames', '--no-ext-diff', '--no-textconv'];
const CONFIG = ['core.quotePath=false'];
const BATCH = 100;

/** A unified diff. */
export async function diffText(repo: Repo, base: string, commit: string): Promise<string> {
  return withoutBinaries(await git(repo.top, [...DIFF, base, commit], { config: CONFIG }));
}

/** Each commit's diff against its one parent, with few git calls. Commits that are gone are left out. */
export async function diffsOf(
  repo: Repo,
  commits: readonly string[],
  shorten: (diff: string) => string,
): Promise<Map<string, string>> {
  const present = [...(await readRefs(repo, commits)).keys()];
  const diffs = new Map<string, string>();
  for (let start = 0; start < present.length; start += BATCH) {
    const stdin = `${present.slice(start, start + BATCH).join('\n')}\n`;
    const output = await git(repo.top, [...DIFF, '--stdin'], { stdin, config: CONFIG });
    // Every line of a diff has a prefix, so a bare object name can only be git's own heading.
    const [, ...parts] = output.split(/(?:^|\n)([0-9a-f]{40,64})\n/);
    for (let index = 0; index < parts.length; index += 2)
      diffs.set(parts[index] ?? '', shorten(withoutBinaries(parts[index + 1] ?? '')));
  }
  return diffs;
}

function withoutBinaries(diff: string): string {
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .map((file) => (isBinary(file) ? `${file.slice(0, file.indexOf('\n'))}\nBinary file changed\n` : file))
    .join('');
}

/** One NUL in a comment does not make source code binary. */
function isBinary(text: string): boolean {
  return text.includes('\0') && text.replace(/[^\0\ufffd]+/g, '').length > text.length / 20;
}
