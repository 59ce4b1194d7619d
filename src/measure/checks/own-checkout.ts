import { listTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { PawlError } from '../../system/errors.js';
import type { Bench } from '../runner.js';
import { installedPythonRoots, linkedPackages } from './installs.js';
import { linkedPackageFault, namesOwnCheckout } from './reads-checkout.js';

/**
 * What can be told without a run of whether the benchmark would measure the user's own checkout on both sides. Returns
 * the `python_path` that leads past an editable install, and throws for a linked workspace package.
 */
export async function avoidOwnCheckout(
  repo: Repo,
  bench: Bench,
  commit: string,
  warn: (message: string) => void,
): Promise<string[]> {
  const files = (await listTree(repo, commit)).map(({ path }) => path);
  const linked = linkedPackages(repo, bench, files);
  if (linked.length > 0) throw new PawlError(linkedPackageFault(linked));
  if (namesOwnCheckout(repo, bench))
    warn(`The benchmark names ${repo.top}. What it reads there is the same for both sides: use relative paths.`);
  return [...new Set([...bench.python_path, ...(await installedPythonRoots(repo, bench, files))])];
}
