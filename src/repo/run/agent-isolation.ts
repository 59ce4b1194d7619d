import { existsSync, lstatSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Isolation } from '../../agents/drivers/isolation.js';
import { git, type Repo, splitNul } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isUnder } from '../../git/pool/listing.js';
import { listCheckouts } from '../../git/refs.js';
import { isInside, realPath } from '../../system/files.js';
import { expandHome, userStateFolder } from '../../system/folders.js';
import type { Env } from '../../system/process.js';
import { agentsAreSandboxed } from '../config/protection.js';
import type { Settings } from '../config/settings.js';
import type { Topic } from '../state/topic.js';
import { AUDIT_SLOTS, topicPoolFolder, tryFolder } from '../worktrees.js';

/** Bubblewrap takes a few thousand mounts at most, and each one slows its start. */
const MOST_HIDDEN = 200;

/** Returns the isolation of an agent that works at `cwd`, in one of the topic's worktrees. */
export async function agentIsolation(topic: Topic, settings: Settings): Promise<(cwd: string) => Isolation> {
  const { repo, paths } = topic;
  const pool = topicPoolFolder(topic, settings);
  const fromUser = (path: string): string => resolve(repo.top, settings.subfolder, expandHome(path));
  const shared = settings.shared_paths.map(fromUser);
  const listed = await listCheckouts(repo);
  const checkouts = [
    repo.top,
    ...listed.map(({ path }) => path).filter((path) => !isInside(realPath(dirname(pool)), path)),
  ];
  const rules = {
    sandboxed: await agentsAreSandboxed(settings),
    // The user's state folder holds their consent. A shared path may be a link that leads out of the checkout.
    readOnly: [...checkouts, repo.commonDir, paths.root, userStateFolder(), ...shared],
    // The other worktrees hold the other entrants' edits, and those for measuring hold the hidden files.
    hidden: [
      dirname(pool),
      ...(await hiddenPaths(repo, settings)).flatMap((path) => checkouts.map((top) => join(top, path))),
    ],
    granted: settings.writable_paths.map(fromUser),
  };
  return (cwd) => {
    const top = join(pool, relative(realPath(pool), realPath(cwd)).split(sep)[0] ?? '');
    // If the agent deletes its `.git`, git must not find the user's in a folder above.
    const env = { ...redirectedVariables(shared, repo.top, top), GIT_CEILING_DIRECTORIES: realPath(pool) };
    const tops = basename(top) === AUDIT_SLOTS.after ? [top, join(pool, AUDIT_SLOTS.before)] : [top];
    const tried = tops.map(tryFolder).filter((folder) => existsSync(folder));
    const project = [...new Set(['', settings.subfolder])].map((path) => ({
      user: join(repo.top, path),
      own: join(top, path),
    }));
    const readable = shared.filter((path) => isLinkToFolder(join(top, relative(repo.top, path)))).map(realPath);
    // A program's own sandbox keeps `.git` read-only unless that is named too.
    return {
      ...rules,
      writable: [...tops.flatMap((each) => [each, join(each, '.git')]), ...tried],
      readable,
      project,
      env,
    };
  };
}

/** A shared path that is too large to copy is a link. */
function isLinkToFolder(path: string): boolean {
  return existsSync(path) && lstatSync(path).isSymbolicLink() && statSync(path).isDirectory();
}

/** The paths in the user's checkout that cover all the hidden files. If there are very many, these are their folders. */
async function hiddenPaths(repo: Repo, { hidden_files, subfolder }: Settings): Promise<string[]> {
  if (hidden_files.length === 0) return [];
  const files = splitNul(await git(repo.top, ['ls-files', '-z', '--cached', '--others']));
  const isHidden = pathMatcher(hidden_files, subfolder);
  const topmost = (path: string): string =>
    path.includes('/') && isHidden(dirname(path)) ? topmost(dirname(path)) : path;
  let paths = [...new Set(files.filter(isHidden).map(topmost))];
  while (paths.length > MOST_HIDDEN && paths.some((path) => path.includes('/')))
    paths = [...new Set(paths.map((path) => (path.includes('/') ? dirname(path) : path)))];
  return paths.filter((path) => !isUnder(paths, dirname(path)));
}

/** An activated virtual environment is named in PATH and VIRTUAL_ENV. Such variables must lead to the worktree's copy. */
function redirectedVariables(shared: readonly string[], userTop: string, top: string): Env {
  const redirect = (path: string): string =>
    isAbsolute(path) && shared.some((folder) => isInside(folder, path)) ? join(top, relative(userTop, path)) : path;
  const changed = Object.entries(process.env).flatMap(([name, value = '']) => {
    const redirected = value.split(delimiter).map(redirect).join(delimiter);
    return redirected === value ? [] : [[name, redirected]];
  });
  return Object.fromEntries(changed);
}
