import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from '../system/files.js';
import { git, type Repo, splitNul } from './git.js';

/** The paths of the user's checkout that differ from HEAD, each with its status, size and time. Writes nothing. */
export async function uncommittedChanges(repo: Repo): Promise<Map<string, string>> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
  const entries = splitNul(await git(repo.top, args)).map((line): [string, string] => {
    const path = line.slice(3);
    const stat = ifPresent(() => lstatSync(join(repo.top, path)));
    return [path, `${line.slice(0, 2)} ${stat?.size} ${stat?.mtimeMs}`];
  });
  return new Map(entries.filter(([path]) => !path.startsWith('.omc/')));
}
