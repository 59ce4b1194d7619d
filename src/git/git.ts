import { isDiskFull } from '../system/disk-space.js';
import { worktreeEnv } from '../system/environment.js';
import { DISK_FULL, PawlError } from '../system/errors.js';
import { gitCallEnv } from '../system/orphans.js';
import { type Env, type ProcessResult, runProcess } from '../system/process.js';
import { indent, tail } from '../system/text.js';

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
}

/** Pawl's own git calls run no hook, sign nothing, start nothing in the background and stay in one repository. */
const CONFIG = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'commit.gpgSign=false',
  'tag.gpgSign=false',
  'log.showSignature=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'submodule.recurse=false',
  'color.ui=false',
  'core.safecrlf=false',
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
  GIT_AUTHOR_NAME: 'pawl',
  GIT_AUTHOR_EMAIL: 'pawl@localhost',
  GIT_COMMITTER_NAME: 'pawl',
  GIT_COMMITTER_EMAIL: 'pawl@localhost',
};

/** Runs git, whatever its exit code. */
export async function tryGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<ProcessResult> {
  const { config = [], env, ...rest } = options;
  const result = await runProcess({
    ...rest,
    argv: ['git', ...[...CONFIG, ...config].flatMap((setting) => ['-c', setting]), ...args],
    cwd,
    env: { ...worktreeEnv(), ...ENV, ...gitCallEnv(), ...env },
    keepBytes: Number.POSITIVE_INFINITY,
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
  const lock = said.match(/Unable to create '(.*\.lock)': File exists/)?.[1];
  const remedy = lock
    ? `If no git command is running, delete ${lock} and run the command again.`
    : /No space left|quota exceeded|Out of diskspace/i.test(said) || isDiskFull(cwd)
      ? DISK_FULL
      : /Permission denied|Read-only file system|insufficient permission/i.test(said)
        ? 'Make that folder writable, then run the command again.'
        : 'Fix that, then run the command again.';
  const command = args.find((word) => !word.startsWith('-'));
  return new GitError(`git ${command} failed in ${cwd}:\n${indent(said)}\n${remedy}`);
}
