// Commits that are made as the user would make them: with their name, and signed if their settings say so.
import { PawlError } from '../system/errors.js';
import { indent, tail } from '../system/text.js';
import { git, type Repo, tryGit } from './git.js';
import type { LoggedCommit } from './log.js';

/** A signing program may wait for a passphrase, or for a touch of the key. */
const SIGNING_MS = 180_000;

export interface Committer {
  /** `Name <address>`. */
  identity: string;
  signs: boolean;
}

export async function readCommitter(repo: Repo): Promise<Committer> {
  const options = { asUser: true, config: ['user.useConfigOnly=true'] };
  const ident = await tryGit(repo.top, ['var', 'GIT_COMMITTER_IDENT'], options);
  const identity = ident.stdout.toString().match(/^.* <.*>/)?.[0];
  if (!identity) {
    throw new PawlError(
      'Git does not know who you are, and these commits are made in your name. Set `git config user.name` and `git config user.email`, then run the command again.',
    );
  }
  const signs = await tryGit(repo.top, ['config', '--type=bool', 'commit.gpgSign'], options);
  return { identity, signs: signs.stdout.toString().trim() === 'true' };
}

interface UserCommit {
  tree: string;
  parent: string;
  message: string;
  /** Default: the user, now. */
  author?: LoggedCommit['author'] | undefined;
}

/** Writes a commit without touching any ref, index or file. It runs no hook. */
export async function commitAsUser(
  repo: Repo,
  { signs }: Committer,
  { tree, parent, message, author }: UserCommit,
  signal?: AbortSignal,
): Promise<string> {
  const result = await tryGit(repo.top, ['commit-tree', ...(signs ? ['-S'] : []), '-p', parent, tree], {
    asUser: true,
    stdin: `${message}\n`,
    env: author && { GIT_AUTHOR_NAME: author.name, GIT_AUTHOR_EMAIL: author.email, GIT_AUTHOR_DATE: `@${author.date}` },
    timeoutMs: SIGNING_MS,
    signal,
  });
  if (result.code === 0) return result.stdout.toString().trim();
  const remedy = signs
    ? 'Your git settings ask for signed commits. Pawl has no terminal to ask for a passphrase on, so unlock the key first, with `ssh-add` or by signing a commit yourself.'
    : 'Fix that.';
  throw new PawlError(
    `Git could not make a commit in your name:\n${indent(tail(result.stderr.toString()) || result.ending)}\n${remedy} Then run the command again.`,
  );
}

/** The message with a `Signed-off-by` line, as `git commit --signoff` adds it. */
export async function signedOff(repo: Repo, { identity }: Committer, message: string): Promise<string> {
  const trailer = `Signed-off-by: ${identity}`;
  const args = ['interpret-trailers', '--no-divider', '--if-exists', 'addIfDifferent', '--trailer', trailer];
  return (await git(repo.top, args, { stdin: `${message}\n` })).trimEnd();
}
