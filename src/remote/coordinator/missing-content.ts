import { listTree } from '../../git/commits.js';
import { git, type Repo, splitNul } from '../../git/git.js';
import type { Job } from '../../measure/runner.js';
import { PawlError } from '../../system/errors.js';
import { clip } from '../../system/text.js';
import { COMMIT_ID } from '../messages.js';

/** Returns a check for each job. It reports submodules and LFS files in the first job's commit, which workers lack. */
export function checkSubmodulesAndLfs(repo: Repo, warn: (message: string) => void): (job: Job) => Promise<void> {
  let firstCheck: Promise<string | undefined> | undefined;
  return async ({ bench, runs }) => {
    const invalid = runs.find(({ commit }) => !COMMIT_ID.test(commit));
    if (invalid) throw new PawlError(`A job for a worker names "${invalid.commit}". Give the commit's full id.`);
    firstCheck ??= findMissingContent(repo, runs[0]?.commit ?? '');
    const missing = await firstCheck.catch((error) => {
      firstCheck = undefined;
      throw error;
    });
    if (missing === undefined) return;
    if (bench.setup_command) return warn(`${missing} setup_command must fetch what the benchmark needs of them.`);
    // Throw, since a benchmark could give a score even for an empty folder or a pointer file.
    const remedy = 'Set a setup_command that fetches them, or the command `true` if the benchmark needs none.';
    throw new PawlError(`${missing} ${remedy}`);
  };
}

async function findMissingContent(repo: Repo, commit: string): Promise<string | undefined> {
  const entries = await listTree(repo, commit);
  const submodules = entries.filter(({ mode }) => mode === '160000').map(({ path }) => path);
  const stdin = entries.map(({ path }) => `${path}\0`).join('');
  const fields = splitNul(await git(repo.top, ['check-attr', '-z', '--stdin', 'filter'], { stdin }));
  const lfsFiles = fields.filter((_, index) => index % 3 === 0 && fields[index + 2] === 'lfs');
  const kinds = Object.entries({ submodules, 'Git LFS files': lfsFiles })
    .filter(([, paths]) => paths.length > 0)
    .map(([kind, paths]) => `${kind} (${clip(paths.join(', '), 120)})`);
  return kinds.length > 0 ? `The contents of ${kinds.join(' and ')} do not travel to workers.` : undefined;
}
