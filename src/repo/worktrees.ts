import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative } from 'node:path';
import * as z from 'zod';
import { pathMatcher } from '../git/patterns.js';
import { linkedWorktrees, unlinkWorktrees } from '../git/pool/linked-worktrees.js';
import { makePoolFolder, poolFolder } from '../git/pool/pool.js';
import type { SnapshotLimits } from '../git/pool/snapshot.js';
import type { ResetOptions } from '../git/pool/worktree.js';
import { outsideVenv } from '../measure/sandbox/python-installs.js';
import { ifPresent, realPath, writeJson } from '../system/files.js';
import { readStored } from '../system/json.js';
import { removeTree } from '../system/remove.js';
import { sha256 } from '../system/text.js';
import type { Settings } from './config/settings.js';
import { FORMAT_VERSION, type Topic, workingPath } from './state/topic.js';

// Where a topic's worktrees are, and what an agent's worktree holds.

/** `formerTop` gives the folder that the pool had before the repository was moved. */
export function topicPoolFolder(
  { repo, slug, paths }: Topic,
  settings: Pick<Settings, 'worktree_root'>,
  formerTop = repo.top,
): string {
  // Two state roots can share a slug, if one has no topic folder or is in another of the user's checkouts.
  const root = join(formerTop, relative(repo.top, paths.root));
  return poolFolder(repo, `${slug}-${sha256(root).slice(0, 6)}`, settings.worktree_root, formerTop);
}

/** The worktree of the roles that only read, of the researcher, and of the agents that help with the set-up. */
export const READER_SLOT = 'reader';

/** The auditor's two worktrees: with the change, and without it. */
export const AUDIT_SLOTS = { after: 'audit', before: 'audit-before' };

/** In the folder where an agent works. It holds the earlier attempts and the script `try`. */
export const PAWL_FOLDER = '.pawl';

/** Where pawl keeps what belongs to a worktree and is no part of its files. */
export function privateFolder(worktree: string): string {
  return join(dirname(worktree), '.private', basename(worktree));
}

/** Where `.pawl/try` keeps its settings and checkouts. It is outside the worktree, so that no test runner finds those. */
export function tryFolder(worktree: string): string {
  return join(privateFolder(worktree), 'try');
}

const locationSchema = z.object({ top: z.string() });

/** Records where the repository is, so that its worktrees can be found after it is moved. */
export function saveLocation(topic: Topic): void {
  writeJson(workingPath(topic, 'location.json'), { format_version: FORMAT_VERSION, top: topic.repo.top });
}

/**
 * A pool's folder is named after the repository's path. If that has changed, this moves the pool to its new folder, with
 * any edits in it. A repository that is still at the old path was copied, and keeps its pool. The topic must be locked.
 */
export function followMovedRepository(topic: Topic, settings: Pick<Settings, 'worktree_root'>): void {
  const stored = readStored(workingPath(topic, 'location.json'), locationSchema, FORMAT_VERSION, 'Delete it.');
  // Pawl 0.1.0 stored no location, but each of its worktrees names the repository in its `.git` file.
  const named = linkedWorktrees(topic.repo).flatMap(({ path }) => {
    const link = ifPresent(() => statSync(join(path, '.git')))?.isFile()
      ? readFileSync(join(path, '.git'), 'utf8')
      : '';
    return link.match(/^gitdir: (.*)\/\.git\/worktrees\//)?.[1] ?? [];
  });
  for (const top of new Set([...(stored ? [stored.top] : []), ...named])) {
    const [from, to] = [topicPoolFolder(topic, settings, top), topicPoolFolder(topic, settings)];
    const isCopy = existsSync(join(top, '.git')) && realPath(top) !== topic.repo.top;
    if (from === to || isCopy || !existsSync(from)) continue;
    unlinkWorktrees(topic.repo, from);
    removeTree(to);
    makePoolFolder(dirname(to));
    renameSync(from, to);
  }
}

/** How an agent's worktree is reset: without the hidden files, and with its own copies of the user's dependencies. */
export async function agentView({ repo }: Topic, settings: Settings): Promise<ResetOptions> {
  const { subfolder, hidden_files, max_copy_mb } = settings;
  const fromTop = (paths: string[]): string[] => paths.map((path) => posix.join(subfolder, path));
  return {
    ...(hidden_files.length > 0 && { hidden: pathMatcher(hidden_files, subfolder) }),
    sharedPaths: fromTop(settings.shared_paths),
    copiedPaths: fromTop(settings.copied_paths),
    outsideVenv: await outsideVenv(repo.top, settings),
    maxCopyBytes: max_copy_mb * 2 ** 20,
  };
}

/** How large an attempt may be. What is in `output_paths` or in pawl's own folder is no part of it. */
export function attemptLimits({
  max_attempt_mb,
  max_attempt_files,
  output_paths,
  subfolder,
}: Settings): SnapshotLimits {
  return {
    maxBytes: max_attempt_mb * 2 ** 20,
    maxFiles: max_attempt_files,
    leftOut: pathMatcher([...output_paths, PAWL_FOLDER], subfolder),
  };
}
