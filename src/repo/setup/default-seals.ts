import { posix } from 'node:path';
import { readBlob, type TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isBenchmarkOrTest, isSourceFile, wordsOf } from '../../measure/parse-command.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { PawlError } from '../../system/errors.js';
import { shellQuote } from '../../system/text.js';
import { evaluatorsImportedBy, filesNamedBy } from '../config/files-in-command.js';
import { type SealSettings, type Settings, sealsOf } from '../config/settings.js';
import { editableBy } from '../measure-context.js';

/** Each pattern is sealed only if it matches a file. */
const TESTS = [
  ...['test', 'tests', '__tests__', 'spec', 'testdata', 'bench', 'benches', 'benchmark', 'benchmarks', 'jmh'].map(
    (name) => `**/${name}/**/*`,
  ),
  ...['**/*.{test,spec,bench}.*', '**/*_test.{go,py}', '**/test_*.py', '**/*Benchmark{,s}.{java,kt,cs}'],
];

/** Sealed whether or not they exist, since adding one can change what a test runner or an interpreter does. */
const RUNNER_CONFIG = [
  ...['**/conftest.py', '**/{site,user}customize.py', '{pytest.ini,.pytest.ini,tox.ini,setup.cfg,pyproject.toml}'],
  ...['package.json', '.npmrc', '{jest,vitest}.config.*', '.mocharc*', '.cargo/config*'],
];

const NOT_A_PROGRAM = /^(readme|licen[cs]e|changelog|copying|notice|requirements|\.)|\.lock$|-lock\./i;

const COMMANDS = ['benchmark_command', 'guard_command', 'setup_command', 'holdout_command', 'prune_command'] as const;
type Commands = Record<(typeof COMMANDS)[number], string | null>;

/** The tracked files that the commands name: `byBenchmark` from the repository's top, the rest from the subfolder. */
async function namedFiles(
  repo: Repo,
  tree: readonly TreeEntry[],
  settings: Commands & Pick<Settings, 'subfolder' | 'editable_files'>,
): Promise<{ byBenchmark: string[]; sealed: string[]; hidden: string[] }> {
  const { subfolder, editable_files: scope } = settings;
  const files = new Map(tree.map((entry) => [entry.path, entry]));
  const local = (path: string): string => posix.relative(`/${subfolder}`, `/${path}`);
  const inScope = pathMatcher(scope, subfolder);
  // A wide scope such as `src` does not unseal a benchmark inside it. Only naming that exact file does.
  const unsealed = (path: string): boolean =>
    scope.map((pattern) => posix.normalize(pattern)).includes(local(path)) ||
    (inScope(path) && !isBenchmarkOrTest(path));
  const named = async (command: string | null, find = filesNamedBy): Promise<string[]> =>
    command === null ? [] : (await find(repo, files, command, subfolder)).filter((path) => !unsealed(path));

  const byBenchmark = [
    ...(await named(settings.benchmark_command)),
    ...(await named(settings.benchmark_command, evaluatorsImportedBy)),
  ];
  const byCommands = [
    ...new Set([
      ...byBenchmark,
      ...(await named(settings.guard_command)),
      ...(await named(settings.prune_command)),
      ...(await named(settings.setup_command)).filter(isBenchmarkOrTest),
    ]),
  ];
  const hidden = (await named(settings.holdout_command)).filter(
    (path) => !byCommands.includes(path) && !pathMatcher(RUNNER_CONFIG, subfolder)(path),
  );
  return { byBenchmark, sealed: byCommands.map(local), hidden: hidden.map(local) };
}

/** What to seal and hide when the user named nothing. Patterns start at the settings' subfolder. */
export async function defaultSeals(
  repo: Repo,
  tree: readonly TreeEntry[],
  settings: Settings,
): Promise<{ sealed: string[]; hidden: string[] }> {
  const { subfolder, editable_files: scope } = settings;
  const named = await namedFiles(repo, tree, settings);
  const patterns = [
    ...TESTS.filter((pattern) => tree.map(({ path }) => path).some(pathMatcher([pattern], subfolder))),
    ...RUNNER_CONFIG,
  ];
  const wanted = patterns.filter(
    (pattern) => !scope.some((given) => pathMatcher([pattern], '')(given) || pathMatcher([pattern], '')(`${given}/x`)),
  );
  const sealed = [...new Set([...named.sealed, ...wanted])];

  if (scope.length === 0) await refuseToSealTheProgram(repo, settings, tree, named.byBenchmark, sealed);
  return { sealed, hidden: named.hidden };
}

/**
 * For a later `init` with no --seal. Seals the files that only the new commands name, and unseals any that a new
 * --scope names. The other seals stay, since the user may have chosen them. Returns notes for the user.
 */
export async function updateSeals(
  repo: Repo,
  tree: readonly TreeEntry[],
  settings: Settings,
  stored: Record<string, unknown>,
  newScope: boolean,
): Promise<string[]> {
  const { subfolder, editable_files: scope } = settings;
  const earlier = { ...settings } as Commands & Omit<Settings, keyof Commands>;
  for (const key of COMMANDS) earlier[key] = typeof stored[key] === 'string' ? stored[key] : null;
  const [before, now] = [await namedFiles(repo, tree, earlier), await namedFiles(repo, tree, settings)];
  const gained = (kind: 'sealed' | 'hidden', covering: string[]): string[] =>
    now[kind].filter((path) => !before[kind].includes(path) && !pathMatcher(covering, '')(path));
  const [sealed, hidden] = [gained('sealed', sealsOf(settings)), gained('hidden', settings.hidden_files)];
  const unsealed = settings.sealed_files.filter(
    (path) => newScope && scope.some((given) => posix.normalize(given) === path),
  );
  settings.sealed_files = [...settings.sealed_files.filter((path) => !unsealed.includes(path)), ...sealed];
  settings.hidden_files = [...settings.hidden_files, ...hidden];
  if (scope.length === 0) {
    const suspects = now.byBenchmark.filter(pathMatcher(sealed, subfolder));
    await refuseToSealTheProgram(repo, settings, tree, suspects, settings.sealed_files);
  }
  const added = [...sealed, ...hidden];
  return [
    ...(added.length > 0 ? [`Also sealed, since the new commands name them: ${namePaths(added)}.`] : []),
    ...(unsealed.length > 0 ? [`No longer sealed, since --scope names them: ${namePaths(unsealed)}.`] : []),
  ];
}

async function refuseToSealTheProgram(
  repo: Repo,
  { subfolder, benchmark_command }: Settings,
  tree: readonly TreeEntry[],
  byBenchmark: readonly string[],
  sealed: string[],
): Promise<void> {
  const isSealed = pathMatcher(sealed, subfolder);
  const nothingLeft = tree.every(({ path }) => isSealed(path) || NOT_A_PROGRAM.test(posix.basename(path)));
  const hasEvaluator = byBenchmark.some((path) => /evaluat|grader|judge|scorer/i.test(posix.basename(path)));
  const isPassed = (path: string): boolean =>
    isSourceFile(path) && !isBenchmarkOrTest(path) && isArgument(benchmark_command, posix.basename(path));
  const rank = (path: string): number => (isPassed(path) ? 0 : isBenchmarkOrTest(path) ? 2 : 1);
  const suspects = tree.filter(({ path }) => byBenchmark.includes(path)).sort((a, b) => rank(a.path) - rank(b.path));
  for (const { path, object } of suspects) {
    const isProgram =
      nothingLeft ||
      (hasEvaluator && isPassed(path)) ||
      /^train/i.test(posix.basename(path)) ||
      /\btune:\s*["'\d.-]/.test((await readBlob(repo, object)).toString());
    if (!isProgram) continue;
    const name = posix.relative(`/${subfolder}`, `/${path}`);
    const lists = describeSeals(tree, { subfolder, sealed_files: sealed, hidden_files: [], editable_files: [] });
    throw new PawlError(
      `The benchmark command names ${name}, so it would be sealed, yet it seems to be the very program to improve. If so, add --scope ${shellQuote(name)}. If not, name the editable files with --scope, or the sealed ones with --seal.\n${lists}`,
    );
  }
}

/** Whether the command hands this file to another script, or to code that it gives inline. */
function isArgument(command: string, name: string): boolean {
  return command.split(/&&|\|\|?|\n/).some((step) => {
    const words = wordsOf(step);
    const before = words.slice(
      0,
      Math.max(
        0,
        words.findIndex((word) => posix.basename(word) === name),
      ),
    );
    return before.some((word) => isSourceFile(word) || ['-c', '-e'].includes(word));
  });
}

/** The tracked files that no change may touch, and those that it may. */
export function describeSeals(tree: readonly TreeEntry[], settings: SealSettings): string {
  const { subfolder } = settings;
  const list = (belongs: (path: string) => boolean): string => {
    const paths = tree.map(({ path }) => path).filter(belongs);
    // Source files near the top come first, since a wrongly placed script or program is what the user should notice.
    const rank = (path: string): number => path.split('/').length + (isSourceFile(path) ? 0 : 1000);
    const local = paths.sort((a, b) => rank(a) - rank(b)).map((path) => posix.relative(`/${subfolder}`, `/${path}`));
    return namePaths(local, 8) || 'no tracked file';
  };
  return `Sealed:   ${list(pathMatcher(sealsOf(settings), subfolder))}\nEditable: ${list(editableBy(settings))}`;
}
