// Working alongside oh-my-claudecode (OMC): detects its other modes, and removes the worktrees that its loop left.
import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { commitTree } from '../../git/commits.js';
import { git, type Repo } from '../../git/git.js';
import { type ListedCheckout, updateRefs } from '../../git/refs.js';
import { PawlError } from '../../system/errors.js';
import { ifPresent, listFolder } from '../../system/files.js';
import { isRecord, tryParseJson } from '../../system/json.js';

const MODES = ['autopilot-state.json', 'ralph-state.json', 'ultrawork-state.json'];
export const SESSION_FILE = 'self-improve-state.json';
const FRESH_MS = 30 * 60_000;

export function sessionsFolder(repo: Repo): string {
  return join(repo.top, '.omc/state/sessions');
}

/** Two unattended loops in one repository would disturb each other's measurements. */
export function refuseIfOmcModeActive(repo: Repo): void {
  const [file] = activeFiles(repo, MODES);
  if (!file) return;
  const mode = basename(file).replace('-state.json', '');
  throw new PawlError(
    `OMC's ${mode} mode is active in this repository (${file}). Cancel it first, or delete that file if it has ended.`,
  );
}

function activeFiles(repo: Repo, names: readonly string[]): string[] {
  const sessions = sessionsFolder(repo);
  const folders = [dirname(sessions), ...listFolder(sessions).map((id) => join(sessions, id))];
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).filter(isActive);
}

function isActive(file: string): boolean {
  const stat = ifPresent(() => statSync(file));
  if (!stat?.isFile() || Date.now() - stat.mtimeMs > FRESH_MS) return false;
  const state = tryParseJson(ifPresent(() => readFileSync(file, 'utf8')) ?? '');
  return isRecord(state) && state.active === true && state.owner !== 'pawl';
}

/** Saves each worktree that OMC's loop abandoned to a ref, then removes it and its branch. Returns the refs. */
export async function removeOmcWorktrees(repo: Repo, checkouts: readonly ListedCheckout[]): Promise<string[]> {
  const abandoned = checkouts.slice(1).filter(({ path, branch }) => {
    const name = basename(path);
    const isOmcs = /^round_\d+_executor_\w+$/.test(name) && basename(dirname(path)) === 'worktrees';
    return isOmcs && branch === `refs/heads/experiment/${name}` && path !== repo.top;
  });
  if (abandoned.length === 0 || activeFiles(repo, [SESSION_FILE]).length > 0) return [];
  const refs: string[] = [];
  for (const { path, head, branch } of abandoned) {
    if (!head || !branch) continue;
    const commit = ifPresent(() => statSync(join(path, '.git'))) ? await commitAll(repo, path, head) : head;
    const ref = `refs/pawl/saved/${basename(path)}-${commit.slice(0, 8)}`;
    await updateRefs(repo, [{ ref, to: commit }], 'save a worktree of OMC');
    await git(repo.top, ['worktree', 'remove', '--force', '--', path]);
    await updateRefs(repo, [{ ref: branch, to: null }], 'remove a branch of OMC');
    refs.push(ref);
  }
  return refs;
}

async function commitAll(repo: Repo, worktree: string, head: string): Promise<string> {
  await git(worktree, ['add', '-A']);
  const tree = await git(worktree, ['write-tree']);
  return commitTree(repo, { tree, parents: [head], message: `Save what was left in ${basename(worktree)}` });
}
