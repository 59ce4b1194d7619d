import { realpathSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { PawlError, UsageError } from '../system/errors.js';
import { ifPresent } from '../system/files.js';
import { git, gitError, type Repo, tryGit } from './git.js';

/**
 * The repository that holds `folder`, the path from its top to that folder ('' at the top), and the git folder of this
 * checkout alone.
 */
export async function findRepo(folder: string): Promise<{ repo: Repo; subfolder: string; gitDir: string }> {
  if (!ifPresent(() => statSync(folder))?.isDirectory()) {
    throw new UsageError(`${resolve(folder)} is not a folder. Give -C a folder inside your git repository.`);
  }
  const here = realpathSync(folder);
  const args = ['rev-parse', '--show-toplevel', '--git-common-dir', '--absolute-git-dir'];
  const result = await tryGit(here, args);
  if (/not a git repository|must be run in a work tree/.test(result.stderr.toString())) {
    throw new PawlError(
      `${here} is not in a git checkout. Run pawl inside your repository or name it with -C; to make one here, run \`git init\` and commit your files.`,
    );
  }
  if (result.code !== 0) throw gitError(here, args, result);
  const [top = '', common = '', gitDir = '', ...rest] = result.stdout.toString().split('\n');
  if (rest.length > 1 || top.includes('\ufffd')) {
    throw new PawlError(`The path of ${JSON.stringify(here)} has a line break or is not UTF-8. Rename that folder.`);
  }
  return { repo: { top, commonDir: realpathSync(resolve(here, common)) }, subfolder: relative(top, here), gitDir };
}

/** The top of the checkout that holds `folder`, or undefined if there is none. */
export async function checkoutTop(folder: string): Promise<string | undefined> {
  const result = await tryGit(folder, ['rev-parse', '--show-toplevel']);
  return result.code === 0 ? result.stdout.toString().replace(/\n$/, '') : undefined;
}

/** Merging without a checkout needs `merge-tree --write-tree`. */
export async function requireRecentGit(repo: Repo): Promise<void> {
  const version = await git(repo.top, ['version']);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major * 1000 + minor < 2038) throw new PawlError(`Found ${version}, and pawl needs 2.38 or later. Upgrade git.`);
}
