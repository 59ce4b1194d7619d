import { existsSync, lstatSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join, relative, resolve, sep } from 'node:path';
import type { Isolation } from '../../agents/drivers/isolation.js';
import { git, type Repo, splitNul } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isUnder } from '../../git/pool/listing.js';
import { venvCopyOf } from '../../git/pool/worktree.js';
import { listCheckouts } from '../../git/refs.js';
import { projectEnv } from '../../measure/sandbox/project-environment.js';
import { defaultSitePackages, outsideVenv } from '../../measure/sandbox/python-installs.js';
import { overlayable } from '../../measure/sandbox/sandbox.js';
import { projectHas } from '../../measure/sandbox/shared-paths.js';
import { cachesThatRunsWrite } from '../../measure/sandbox/tool-caches.js';
import { warmCacheOf } from '../../measure/sandbox/warm-cache.js';
import { isInside, realPath } from '../../system/files.js';
import { expandHome, userStateFolder } from '../../system/folders.js';
import { agentsAreSandboxed } from '../config/protection.js';
import type { Settings } from '../config/settings.js';
import type { Topic } from '../state/topic.js';
import { AUDIT_SLOTS, privateFolder, topicPoolFolder, tryFolder } from '../worktrees.js';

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
  const sandboxed = await agentsAreSandboxed(settings);
  const granted = settings.writable_paths.map(fromUser);
  const venv = await outsideVenv(repo.top, settings);
  const installs = await protectInstalls(repo, settings, { venv, granted, sandboxed });
  const warm = warmCacheOf(pool);
  const rules = {
    sandboxed,
    // The user's state folder holds their consent. A shared path may be a link that leads out of the checkout.
    readOnly: [...checkouts, repo.commonDir, paths.root, userStateFolder(), ...shared, ...installs.readOnly, warm],
    overlaid: installs.overlaid,
    // The other worktrees hold the other entrants' edits, and those for measuring hold the hidden files.
    hidden: [
      dirname(pool),
      ...(await hiddenPaths(repo, settings)).flatMap((path) => checkouts.map((top) => join(top, path))),
    ],
    granted,
  };
  return (cwd) => {
    const top = join(pool, relative(realPath(pool), realPath(cwd)).split(sep)[0] ?? '');
    const isAuditor = basename(top) === AUDIT_SLOTS.after;
    const tops = isAuditor ? [top, join(pool, AUDIT_SLOTS.before)] : [top];
    const venvCopy = venvCopyOf(privateFolder(top));
    const ownVenv = venv ? { user: venv, own: existsSync(venvCopy) ? venvCopy : venv } : undefined;
    const env = projectEnv(settings, { userTop: repo.top, top, venv: ownVenv });
    // If the agent deletes its `.git`, git must not find the user's in a folder above.
    env.GIT_CEILING_DIRECTORIES = realPath(pool);
    // Relative folders follow the auditor into its other worktree.
    if (isAuditor && settings.python_path.length > 0)
      env.PYTHONPATH = [...settings.python_path, env.PYTHONPATH].join(delimiter);
    const beside = [...tops.map(tryFolder), venvCopy].filter((folder) => existsSync(folder));
    const project = [...new Set(['', settings.subfolder])].map((path) => ({
      user: join(repo.top, path),
      own: join(top, path),
    }));
    const readable = shared.filter((path) => isLinkToFolder(join(top, relative(repo.top, path)))).map(realPath);
    // A program's own sandbox keeps `.git` read-only unless that is named too.
    return {
      ...rules,
      writable: [...tops.flatMap((each) => [each, join(each, '.git')]), ...beside],
      readable,
      project,
      env,
      caches: { scratch: join(privateFolder(top), 'scratch'), warm },
    };
  };
}

/** Keeps an agent's `pip install -e .` or `mvn install` from replacing what the user has installed outside the checkout. */
async function protectInstalls(
  { top }: Repo,
  { subfolder, python_path }: Settings,
  { venv, granted, sandboxed }: { venv: string | undefined; granted: string[]; sandboxed: boolean },
): Promise<{ readOnly: string[]; overlaid: string[] }> {
  if (!sandboxed) return { readOnly: [], overlaid: [] };
  const python = [venv ?? [], python_path.length > 0 ? await defaultSitePackages() : []].flat();
  const maven = projectHas(top, subfolder, 'pom.xml') ? cachesThatRunsWrite() : [];
  const overlaid = await overlayable(maven, granted);
  const isGranted = (path: string): boolean => granted.some((folder) => isInside(folder, path));
  return { readOnly: [...python, ...(overlaid.length > 0 ? [] : maven)].filter((path) => !isGranted(path)), overlaid };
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
