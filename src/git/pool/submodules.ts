import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import { splitNul, tryGit } from '../git.js';
import { type Checkout, forceCheckout } from './checkout.js';
import { type CommitListing, fromRaw, listCommit, type RawPath } from './listing.js';
import { writeOwnRepository } from './own-repository.js';

/**
 * Fills each submodule, and those inside it, from the user's local copy, which is only read. One that the user never
 * fetched stays empty. `source` is the user's checkout of `parent`.
 */
export async function fillSubmodules(
  parent: Checkout,
  listing: CommitListing,
  source: string,
  kept: readonly RawPath[],
): Promise<void> {
  for (const { path: raw, commit } of listing.submodules) {
    const name = fromRaw(raw);
    const path = join(parent.path, name);
    const index = `${parent.index}-${sha256(raw).slice(0, 8)}`;
    const gitDir = await findGitDir(parent, source, name, commit);
    if (gitDir === undefined) removeTree(path);
    mkdirSync(path, { recursive: true });
    if (gitDir === undefined) continue;
    const checkout = { gitDir, path, index };
    const inner = await listCommit(gitDir, commit);
    const keptInside = kept.filter((keep) => keep.startsWith(`${raw}/`)).map((keep) => keep.slice(raw.length + 1));
    await forceCheckout(checkout, commit, inner, keptInside);
    // With a repository here, `git submodule update` has nothing to fetch.
    writeOwnRepository(checkout, { commit });
    await fillSubmodules(checkout, inner, join(source, name), keptInside);
  }
}

/** The git folder that has `commit`: that of the user's checked-out submodule, or else `modules/<name>`. */
async function findGitDir(parent: Checkout, source: string, path: string, commit: string): Promise<string | undefined> {
  const ifHasCommit = async (gitDir: string): Promise<string | undefined> => {
    const args = ['rev-parse', '--path-format=absolute', '--git-common-dir', `${commit}^{commit}`];
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: parent.path };
    const result = await tryGit(parent.path, args, { env });
    return result.code === 0 ? result.stdout.toString().split('\n')[0] : undefined;
  };
  const checkedOut = await ifHasCommit(join(source, path, '.git'));
  if (checkedOut) return checkedOut;
  const args = ['config', '-z', '--file', '.gitmodules', '--get-regexp', String.raw`^submodule\..*\.path$`];
  const entries = splitNul((await tryGit(parent.path, args)).stdout.toString());
  const ending = `.path\n${path}`;
  const name = entries.find((entry) => entry.endsWith(ending))?.slice('submodule.'.length, -ending.length);
  return name && !name.split('/').includes('..') ? ifHasCommit(join(parent.gitDir, 'modules', name)) : undefined;
}
