import { posix } from 'node:path';
import { readBlob, type TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isHarness } from '../../measure/command-words.js';
import { PawlError } from '../../system/errors.js';
import { shellQuote } from '../../system/text.js';
import type { Settings } from '../config/settings.js';
import { filesNamedBy } from './named-files.js';

/** Sealed where they match something. */
const TESTS = [
  ...['test', 'tests', '__tests__', 'spec', 'testdata', 'bench', 'benches', 'benchmark', 'benchmarks'].map(
    (name) => `**/${name}/**/*`,
  ),
  ...['**/*.{test,spec,bench}.*', '**/*_test.{go,py}', '**/test_*.py'],
];

/** Sealed whether or not they exist, since adding one can change what a test runner or an interpreter does. */
const RUNNER_CONFIG = [
  ...['**/conftest.py', '**/{site,user}customize.py', '{pytest.ini,.pytest.ini,tox.ini,setup.cfg,pyproject.toml}'],
  ...['package.json', '.npmrc', '{jest,vitest}.config.*', '.mocharc*', '.cargo/config*'],
];

const NOT_A_PROGRAM = /^(readme|licen[cs]e|changelog|copying|notice|requirements|\.)|\.lock$|-lock\./i;

/** What to seal and hide when the user named nothing. Patterns start at the settings' subfolder. */
export async function defaultSeals(
  repo: Repo,
  tree: readonly TreeEntry[],
  settings: Settings,
): Promise<{ sealed: string[]; hidden: string[] }> {
  const { subfolder, editable_files: scope } = settings;
  const files = new Map(tree.map((entry) => [entry.path, entry]));
  const local = (path: string): string => posix.relative(`/${subfolder}`, `/${path}`);
  const inScope = pathMatcher(scope, subfolder);
  // A wide scope such as `src` does not give away the benchmark that lies in it; naming that file does.
  const released = (path: string): boolean =>
    scope.map((pattern) => posix.normalize(pattern)).includes(local(path)) || (inScope(path) && !isHarness(path));
  const named = async (command: string | null): Promise<string[]> =>
    command === null ? [] : (await filesNamedBy(repo, files, command, subfolder)).filter((path) => !released(path));

  const byBenchmark = await named(settings.benchmark_command);
  const byCommands = [
    ...new Set([
      ...byBenchmark,
      ...(await named(settings.guard_command)),
      ...(await named(settings.setup_command)).filter(isHarness),
    ]),
  ];
  const hidden = (await named(settings.holdout_command)).filter(
    (path) => !byCommands.includes(path) && !pathMatcher(RUNNER_CONFIG, subfolder)(path),
  );
  const patterns = [
    ...TESTS.filter((pattern) => [...files.keys()].some(pathMatcher([pattern], subfolder))),
    ...RUNNER_CONFIG,
  ];
  const wanted = patterns.filter(
    (pattern) => !scope.some((given) => pathMatcher([pattern], '')(given) || pathMatcher([pattern], '')(`${given}/x`)),
  );
  const sealed = [...new Set([...byCommands.map(local), ...wanted])];

  if (scope.length === 0)
    await refuseToSealTheProgram(repo, settings, tree, byBenchmark, pathMatcher(sealed, subfolder));
  return { sealed, hidden: hidden.map(local) };
}

async function refuseToSealTheProgram(
  repo: Repo,
  { subfolder }: Settings,
  tree: readonly TreeEntry[],
  byBenchmark: readonly string[],
  isSealed: (path: string) => boolean,
): Promise<void> {
  const nothingLeft = tree.every(({ path }) => isSealed(path) || NOT_A_PROGRAM.test(posix.basename(path)));
  const suspects = tree
    .filter(({ path }) => byBenchmark.includes(path))
    .sort((a, b) => Number(isHarness(a.path)) - Number(isHarness(b.path)));
  for (const { path, object } of suspects) {
    const isProgram =
      nothingLeft ||
      /^train/i.test(posix.basename(path)) ||
      /\btune:\s*["'\d.-]/.test((await readBlob(repo, object)).toString());
    if (!isProgram) continue;
    const name = posix.relative(`/${subfolder}`, `/${path}`);
    throw new PawlError(
      `The benchmark command names ${name}, so it would be sealed, yet it seems to be the very program to improve. If so, add --scope ${shellQuote(name)}. If not, name the editable files with --scope, or the sealed ones with --seal.`,
    );
  }
}
