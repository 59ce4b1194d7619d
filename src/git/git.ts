import { isDiskFull } from '../system/disk-space.js';
import { worktreeEnv } from '../system/environment.js';
import { DISK_FULL, PawlError } from '../system/errors.js';
import { gitCallEnv } from '../system/orphans.js';
import { type Env, type ProcessResult, runProcess } from '../system/process.js';
import { indent, tail } from '../system/text.js';
import { readingObjectsFrom, temporaryObjectFolders } from './temporary-objects.js';

/** A repository, by the top of the user's checkout and the `.git` folder that all its worktrees share. */
export interface Repo {
  top: string;
  commonDir: string;
}

/** A git command failed. */
export class GitError extends PawlError {}

export interface GitOptions {
  stdin?: string | Buffer | undefined;
  env?: Env | undefined;
  /** More `-c` settings, as `key=value`. */
  config?: readonly string[] | undefined;
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
  /** How much of the end of the output is kept. Default: all of it. */
  keepBytes?: number;
  /** Leaves the user's name and signing settings in place. */
  asUser?: boolean;
}

/** The events that pawl's git commands can cause. `core.hooksPath` does not reach hooks that are defined in config. */
const HOOK_EVENTS = [
  'reference-transaction',
  'post-index-change',
  'post-checkout',
  'pre-push',
  'pre-auto-gc',
  'pre-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
];

/** Pawl's own git calls run no hook, start nothing in the background and stay in one repository. */
const CONFIG = [
  'core.hooksPath=/dev/null',
  ...HOOK_EVENTS.map((event) => `hook.${event}.enabled=false`),
  'core.fsmonitor=false',
  'log.showSignature=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'submodule.recurse=false',
  'color.ui=false',
  'core.safecrlf=false',
  // All refs of a reftable share one lock, for which git would wait only 0.1 s.
  'reftable.lockTimeout=10000',
  // Pawl's state files refer to commits, so the commits must reach the disk first.
  'core.fsync=loose-object,reference',
  'i18n.commitEncoding=UTF-8',
  'i18n.logOutputEncoding=UTF-8',
];

const ENV: Env = {
  LC_ALL: 'C',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_LITERAL_PATHSPECS: '1',
  GIT_GLOB_PATHSPECS: undefined,
  GIT_NOGLOB_PATHSPECS: undefined,
  GIT_ICASE_PATHSPECS: undefined,
  GIT_DIFF_OPTS: undefined,
  GIT_COMMITTER_DATE: undefined,
};

export const PAWL_EMAIL = 'pawl@localhost';

/** What pawl commits for itself is in its own name, and unsigned. */
const AS_PAWL = {
  config: ['commit.gpgSign=false', 'tag.gpgSign=false'],
  env: {
    GIT_AUTHOR_NAME: 'pawl',
    GIT_AUTHOR_EMAIL: PAWL_EMAIL,
    GIT_COMMITTER_NAME: 'pawl',
    GIT_COMMITTER_EMAIL: PAWL_EMAIL,
  },
};

/** Runs git, whatever its exit code. */
export async function tryGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<ProcessResult> {
  const { asUser, config: given = [], ...rest } = options;
  const config = asUser ? given : [...AS_PAWL.config, ...given];
  const env = asUser ? options.env : { ...AS_PAWL.env, ...options.env };
  const hooks = await hookSwitches(cwd, env);
  const flags = [...hooks, ...[...CONFIG, ...config].flatMap((setting) => ['-c', setting])];
  return runGit(cwd, flags, args, { ...rest, env: hooks.length > 0 ? { ...env, PAWL_HOOK_ENABLED: 'false' } : env });
}

let version: string | undefined;

/** Git 2.54 has hooks in config and, unlike later versions, no switch for an event. Each is turned off by its name. */
async function hookSwitches(cwd: string, env: Env | undefined): Promise<string[]> {
  version ||= (await runGit(cwd, [], ['version'], {})).stdout.toString();
  if (!version.startsWith('git version 2.54.')) return [];
  const listed = await runGit(cwd, [], ['config', '-z', '--name-only', '--get-regexp', '^hook\\..+\\.event$'], { env });
  // `-c` cannot take a name that has `=` in it.
  return splitNul(listed.stdout.toString()).map(
    (key) => `--config-env=${key.replace(/event$/, 'enabled')}=PAWL_HOOK_ENABLED`,
  );
}

async function runGit(
  cwd: string,
  flags: readonly string[],
  args: readonly string[],
  { env, ...rest }: Omit<GitOptions, 'config' | 'asUser'>,
): Promise<ProcessResult> {
  const result = await runProcess({
    keepBytes: Number.POSITIVE_INFINITY,
    ...rest,
    argv: ['git', ...flags, ...args],
    cwd,
    env: { ...worktreeEnv(), ...ENV, ...gitCallEnv(), ...readingObjectsFrom(temporaryObjectFolders()), ...env },
    trusted: true,
  });
  if (result.ending === 'missing') throw new PawlError('git is not on PATH. Install git 2.38 or later.');
  // Callers take a non-zero exit code to mean "no", but a git that was killed gave no answer.
  if (result.ending === 'killed') throw gitError(cwd, args, result);
  return result;
}

/** Runs git and returns its output. A failure throws, quoting git. */
export async function gitBytes(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const result = await tryGit(cwd, args, options);
  if (result.code !== 0) throw gitError(cwd, args, result);
  return result.stdout;
}

/** As `gitBytes`, as text without the final line feed. */
export async function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
  return (await gitBytes(cwd, args, options)).toString().replace(/\n$/, '');
}

/** The fields of output that git wrote with `-z`. */
export function splitNul(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

export function gitError(cwd: string, args: readonly string[], result: ProcessResult): PawlError {
  const ending = result.ending === 'killed' ? `git was ended by ${result.signal}` : '';
  const said = tail(`${result.stderr}${ending}`) || `ended: ${result.code ?? result.ending}`;
  const command = args.find((word) => !word.startsWith('-'));
  return new GitError(`git ${command} failed in ${cwd}:\n${indent(said)}\n${remedyFor(said, cwd)}`);
}

function remedyFor(said: string, cwd: string): string {
  const lock = said.includes('cannot lock references')
    ? 'reftable/tables.list.lock in the git folder'
    : said.match(/Unable to create '(.*\.lock)': File exists/)?.[1];
  if (lock) return `If no git command is running, delete ${lock} and run the command again.`;
  if (/No space left|quota exceeded|Out of diskspace/i.test(said) || isDiskFull(cwd)) return DISK_FULL;
  if (/from promisor remote|lazy fetching disabled/.test(said)) {
    return 'This is a partial clone, and git could not fetch the files that it lacks. Make its remote reachable without a prompt, or fetch them all in your checkout with `git fetch --refetch --no-filter`. Then run the command again.';
  }
  if (/Permission denied|Read-only file system|insufficient permission|unable to create directory for/i.test(said)) {
    return 'Make that folder writable, then run the command again.';
  }
  return 'Fix that, then run the command again.';
}
