import { readBlob, type TreeEntry } from '../../git/commits.js';
import { type Repo, splitNul, tryGit } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isSourceFile } from '../../measure/parse-command.js';
import { filesNamedBy, outputCommandFiles } from '../config/files-in-command.js';
import type { Settings } from '../config/settings.js';

const FIXED_SEED =
  /(seed\w*|random_state|default_rng|\bsrand|\bRandom|RandomState|PRNGKey)\s*(\(|:?=)\s*\d+|--seed[ =]\d+/i;

/** A note if nothing that the benchmark may run reads `PAWL_SEED`. */
export async function fixedInputsNote(
  repo: Repo,
  commit: string,
  tree: readonly TreeEntry[],
  settings: Settings,
): Promise<string[]> {
  const { benchmark_command: command, subfolder } = settings;
  const files = new Map(tree.map((entry) => [entry.path, entry]));
  const named = await filesNamedBy(repo, files, command, subfolder);
  const ofOutputCommand = pathMatcher(await outputCommandFiles(repo, tree, settings), subfolder);
  const found = await tryGit(repo.top, ['grep', '-lzIF', '--no-color', 'PAWL_SEED', commit, '--']);
  const readers = splitNul(found.stdout.toString()).map((name) => name.slice(commit.length + 1));
  const mayRun = (path: string): boolean => named.includes(path) || (isSourceFile(path) && !ofOutputCommand(path));
  if (command.includes('PAWL_SEED') || readers.some(mayRun)) return [];

  const scripts = tree.filter(({ path }) => named.includes(path) && isSourceFile(path));
  const texts = await Promise.all(scripts.map(async ({ object }) => (await readBlob(repo, object)).toString()));
  const seed = [command, ...texts].join('\n').match(FIXED_SEED)?.[0];
  return [
    seed
      ? 'The benchmark has a fixed seed, so a change can win by the luck of that one seed. Read the seed from PAWL_SEED: both sides of a pair then get the same fresh one, and only a gain that holds across seeds is kept.'
      : 'The benchmark does not read PAWL_SEED, so its inputs are probably fixed, and a change can win by suiting just those. Inputs made from PAWL_SEED are fresh for each pair of runs, so no agent has seen them.',
  ];
}
