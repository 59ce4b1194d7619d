import { posix } from 'node:path';
import { readBlob, type TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { packageScripts, withoutCodeToImprove, wordsOf } from '../../measure/parse-command.js';

const MAKEFILES = ['Makefile', 'makefile', 'GNUmakefile', 'Makefile.in', 'Makefile.am', 'Makefile.inc'];
const RUNS_SCRIPTS = /\b(npm|pnpm|yarn|bun)\b|\bnode\s+--run\b/;

/** Every path, from the repository's top, that a command may mean. Most of them do not exist. */
export function pathsNamedBy(command: string, subfolder: string): string[] {
  const words = wordsOf(command);
  const folders = ['.', ...words.filter((_, index) => ['cd', '-C'].includes(words[index - 1] ?? ''))];
  const names = words.flatMap((word, index) => {
    const before = words[index - 1];
    if (before === '-m') return [`${word.replaceAll('.', '/')}.py`, `${word.replaceAll('.', '/')}/__main__.py`];
    if (before === '--bench') return [word, `benches/${word}.rs`];
    if (before === 'node') return [word, `${word}.js`];
    if (word === 'ctest') return ['CMakeLists.txt'];
    return word === 'make' ? MAKEFILES : [word];
  });
  const all = RUNS_SCRIPTS.test(command) ? [...names, 'package.json'] : names;
  return folders.flatMap((folder) => all.map((name) => posix.join(subfolder, folder, name)));
}

/** The tracked files that a command runs or reads, itself or through the `package.json` scripts that it runs. */
export async function filesNamedBy(
  repo: Repo,
  files: ReadonlyMap<string, TreeEntry>,
  command: string,
  subfolder: string,
): Promise<string[]> {
  const manifest = files.get(posix.join(subfolder, 'package.json'));
  const scripts =
    manifest && RUNS_SCRIPTS.test(command) ? packageScripts((await readBlob(repo, manifest.object)).toString()) : {};
  const commands = new Set([command]);
  for (const line of commands) {
    for (const word of RUNS_SCRIPTS.test(line) ? wordsOf(line) : []) {
      for (const script of [`pre${word}`, word, `post${word}`].map((name) => scripts[name]))
        if (typeof script === 'string') commands.add(script);
    }
  }
  const paths = [...commands].flatMap((line) => pathsNamedBy(withoutCodeToImprove(line), subfolder));
  return [...new Set(paths)].filter((path) => files.has(path));
}
