import { posix } from 'node:path';
import { listTree, readBlob, type TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import {
  isBenchmarkOrTest,
  isEvaluator,
  isSourceFile,
  packageScripts,
  withoutCodeToImprove,
  wordsOf,
} from '../../measure/parse-command.js';
import { type Settings, sealsOf } from './settings.js';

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

/** An import in Python or JavaScript. The groups are Python's module and first name, or JavaScript's path. */
const IMPORT =
  /\b(?:from|import)\s+\.?([\w.]+)(?: +import +(\w+))?|\b(?:from|import|require)\s*\(?\s*\\?["'](\.[\w./-]+)/g;
const MODULE_ENDINGS = ['', '.py', '.js', '.mjs', '.cjs', '.ts'];

/**
 * The evaluators that a command or its scripts import, or that a shell script runs. Whatever else they use is taken to be the
 * code to improve.
 */
export async function evaluatorsImportedBy(
  repo: Repo,
  files: ReadonlyMap<string, TreeEntry>,
  command: string,
  subfolder: string,
): Promise<string[]> {
  const importsOf = (text: string, folder: string): string[] =>
    [...text.matchAll(IMPORT)]
      .flatMap(([, python = '', name = '', script]) => {
        const module = python.replaceAll('.', '/');
        if (script) return posix.join(folder, script);
        return [folder, subfolder].flatMap((from) => [posix.join(from, module), posix.join(from, module, name)]);
      })
      .flatMap((path) => MODULE_ENDINGS.map((ending) => path + ending));
  const isTrackedEvaluator = (path: string): boolean => files.has(path) && isEvaluator(path);
  const named = await filesNamedBy(repo, files, command, subfolder);
  const scripts = new Set([...named.filter(isSourceFile), ...importsOf(command, subfolder).filter(isTrackedEvaluator)]);
  for (const script of scripts) {
    const text = await textOf(repo, files.get(script));
    const used = isShellScript(script) ? pathsNamedBy(text, subfolder) : importsOf(text, posix.dirname(script));
    for (const path of used.filter(isTrackedEvaluator)) scripts.add(path);
  }
  return [...scripts].filter((path) => !named.includes(path));
}

/**
 * The output command's own files, from the subfolder. It may also name the program itself, as in `gen.py | main.py` or
 * `cc outputs.c lib.c`. A source file counts as that if another one is the check, or the benchmark or the scope has it too.
 */
export async function outputCommandFiles(
  repo: Repo,
  tree: readonly TreeEntry[],
  settings: Settings,
): Promise<string[]> {
  const { same_output_command: command, subfolder, editable_files: scope } = settings;
  if (command === null) return [];
  const files = new Map(tree.map((entry) => [entry.path, entry]));
  // `./outputs` stands for the `outputs.c` that set-up compiles.
  const compiled = pathsNamedBy(settings.setup_command ?? '', subfolder).filter(
    (path) => files.has(path) && wordsOf(command).some((word) => word.includes('/') && stem(word) === stem(path)),
  );
  const direct = await filesNamedBy(repo, files, command, subfolder);
  const wrappers = await Promise.all(direct.filter(isShellScript).map((path) => textOf(repo, files.get(path))));
  const named = [
    ...new Set([...direct, ...compiled, ...(await seedReadersNamedIn(repo, tree, [command, ...wrappers]))]),
  ];
  const checks: string[] = [];
  for (const path of named)
    if (isBenchmarkOrTest(path) || (await textOf(repo, files.get(path))).includes('PAWL_SEED')) checks.push(path);
  const byBenchmark = pathsNamedBy(settings.benchmark_command, subfolder);
  const mayBeProgram = (path: string): boolean =>
    (isSourceFile(path) && checks.some(isSourceFile)) ||
    byBenchmark.includes(path) ||
    pathMatcher(scope, subfolder)(path);
  return named
    .filter((path) => checks.includes(path) || !mayBeProgram(path))
    .map((path) => posix.relative(`/${subfolder}`, `/${path}`))
    .filter((path) => !scope.some((pattern) => posix.normalize(pattern) === path));
}

/** The sources that read `PAWL_SEED`, and whose name or folder is a word of these commands, as in `go run ./cmd/outputs`. */
async function seedReadersNamedIn(repo: Repo, tree: readonly TreeEntry[], commands: string[]): Promise<string[]> {
  const words = new Set(
    commands
      .flatMap(wordsOf)
      .map(stem)
      .filter((word) => /\w/.test(word)),
  );
  const isNamed = ({ path }: TreeEntry): boolean =>
    words.has(stem(path)) || (stem(path) === 'main' && words.has(posix.basename(posix.dirname(path))));
  const found: string[] = [];
  for (const entry of tree.filter(isNamed))
    if ((await textOf(repo, entry)).includes('PAWL_SEED')) found.push(entry.path);
  return found;
}

function stem(path: string): string {
  return posix.parse(path).name;
}

function isShellScript(path: string): boolean {
  return /\.(ba)?sh$/.test(path);
}

async function textOf(repo: Repo, entry: TreeEntry | undefined): Promise<string> {
  return entry && isSourceFile(entry.path) ? (await readBlob(repo, entry.object)).toString() : '';
}

/** All that a change to `base` may not touch. `init` seals the output command's files, but the user may have added it since. */
export async function sealsAt(repo: Repo, base: string, settings: Settings): Promise<string[]> {
  const files = settings.same_output_command
    ? await outputCommandFiles(repo, await listTree(repo, base), settings)
    : [];
  return [...sealsOf(settings), ...files];
}
