import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, listFolder } from '../system/files.js';
import { resolveCommit } from './commits.js';
import { git, type Repo, splitNul } from './git.js';
import { currentBranch, isPawlRef, listRefs } from './refs.js';

// Reads what the user has in their repository, to tell later what changed. Nothing here writes.

/** Names, each with a stamp that changes when the thing does. */
export type Stamps = Map<string, string>;

/** The names whose stamps differ, or that only one side has. */
export function changedStamps(before: Stamps, after: Stamps): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
}

function stampOfFile(path: string): string {
  const stats = ifPresent(() => lstatSync(path));
  return `${stats?.size} ${stats?.mtimeMs}`;
}

/** The paths of the user's checkout that differ from HEAD. With `ignored`, also the topmost ignored paths. */
export async function uncommittedChanges(repo: Repo, { ignored = false } = {}): Promise<Stamps> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
  const lines = splitNul(await git(repo.top, [...args, ...(ignored ? ['--ignored=matching'] : [])]));
  const stamps = lines.map((line): [string, string] => [
    line.slice(3),
    line.slice(0, 3) + stampOfFile(join(repo.top, line.slice(3))),
  ]);
  return new Map(stamps.filter(([path]) => !path.startsWith('.omc/')));
}

/** The user's files, refs, stash, HEAD, config and hooks. Pawl's own refs are left out. */
export async function readUserState(repo: Repo): Promise<Stamps> {
  const refs = [...(await listRefs(repo, []))].filter(([ref]) => !isPawlRef(ref));
  const head = (await currentBranch(repo)) ?? (await resolveCommit(repo, 'HEAD')) ?? '';
  const hooks = listFolder(join(repo.commonDir, 'hooks')).map((name) => `hooks/${name}`);
  const gitFiles = ['config', 'info/exclude', 'logs/refs/stash', ...hooks].map((name): [string, string] => [
    `.git/${name}`,
    stampOfFile(join(repo.commonDir, name)),
  ]);
  return new Map([...(await uncommittedChanges(repo, { ignored: true })), ['HEAD', head], ...refs, ...gitFiles]);
}
