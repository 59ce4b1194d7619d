import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { git, type Repo } from '../../git/git.js';
import { readText, writeAtomic } from '../../system/files.js';
import { lines, REFS } from '../commit-transfer.js';

/** When a worker holds more commits of a project than this, it drops the older half. */
const MAX_COMMITS = 200;

/** A worker's bare repository for one project. It is made on first use, and again if it was deleted. */
export async function openCommitStore(folder: string, objectFormat: string): Promise<Repo> {
  const top = join(folder, 'commits.git');
  if (!existsSync(top)) {
    const draft = `${top}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await git(draft, ['init', '-q', '--bare', '--template=', `--object-format=${objectFormat}`]);
    renameSync(draft, top);
  }
  // Under `safe.bareRepository=explicit`, git uses a bare repository only if something points to it.
  if (!existsSync(join(top, '.git'))) writeAtomic(join(top, '.git'), 'gitdir: .\n');
  return { top, commonDir: top };
}

/** The commits that were fully received, newest first. */
async function keptCommits(store: Repo): Promise<string[]> {
  const listed = await git(store.top, ['for-each-ref', '--sort=-committerdate', '--format=%(objectname)', REFS]);
  return listed.split('\n').filter(Boolean);
}

/** Unpacks a bundle. The refs are written last, so a worker that is killed halfway asks for these commits again. */
export async function receive(store: Repo, commits: string[], bundle: AsyncIterable<Buffer>): Promise<void> {
  const file = join(store.top, 'incoming.bundle');
  try {
    await writeFile(file, bundle);
    await git(store.top, ['bundle', 'unbundle', file]);
  } finally {
    rmSync(file, { force: true });
  }
  // The commits' parents were not sent, and git must not look for them.
  const shallow = join(store.top, 'shallow');
  writeAtomic(shallow, (readText(shallow) ?? '') + lines(commits));
  await git(store.top, ['update-ref', '--stdin'], { stdin: lines(commits.map((id) => `update ${REFS}${id} ${id}`)) });
}

/** Bounds the store's size, and the number of its packs. Returns the commits that remain, newest first. */
export async function pruneCommits(store: Repo, needed: readonly string[], limit = MAX_COMMITS): Promise<string[]> {
  const kept = await keptCommits(store);
  if (kept.length <= limit) return kept;
  const dropped = kept.slice(limit / 2).filter((id) => !needed.includes(id));
  await git(store.top, ['update-ref', '--stdin'], { stdin: lines(dropped.map((id) => `delete ${REFS}${id}`)) });
  await git(store.top, ['gc', '-q', '--prune=now']);
  return kept.filter((id) => !dropped.includes(id));
}
