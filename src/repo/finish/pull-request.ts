import { pushCommit, remoteTip } from '../../git/push.js';
import { worktreeEnv } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { type ProcessResult, runProcess } from '../../system/process.js';
import { indent, shellQuote, tail } from '../../system/text.js';
import type { Settings } from '../config/settings.js';
import type { Topic } from '../state/topic.js';
import { isOnGitHub, type Remotes } from './remotes.js';

export interface PullRequest {
  topic: Topic;
  settings: Settings;
  remotes: Remotes;
  branch: string;
  commit: string;
  title: string;
  /** Earlier versions of the branch that pawl made. A push may replace one of these, and nothing else. */
  replaces: readonly string[];
  /** Where the branch was on the remote when git last looked. */
  lastSeen: string | undefined;
}

function createCommand({ topic, settings, remotes, branch, title }: PullRequest): string[] {
  const { pushed, upstream } = remotes;
  const repository = upstream && [upstream.host, upstream.owner, upstream.name].filter(Boolean).join('/');
  const isFork = pushed && (upstream ? upstream.owner !== pushed.owner : settings.fork_url !== null);
  const base = settings.target_branch?.replace(/^(origin|upstream)\//, '');
  return [
    ...['gh', 'pr', 'create'],
    ...(repository ? ['--repo', repository] : []),
    ...(base ? ['--base', base] : []),
    ...['--head', isFork ? `${pushed.owner}:${branch}` : branch],
    ...['--title', title, '--body-file', topic.paths.pull_request_path],
  ];
}

function usesGitHub({ pushed, upstream }: Remotes): boolean {
  const receiver = upstream ?? pushed;
  return receiver !== undefined && isOnGitHub(receiver);
}

function typed(words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}

/** What the user would type: the push if there is a remote, and then `gh` if that is on GitHub. */
export function commandsFor(request: PullRequest): string[] {
  const { remotes, branch, replaces, lastSeen = '' } = request;
  if (!remotes.push) return [];
  const lease = replaces.includes(lastSeen) ? [`--force-with-lease=${branch}:${lastSeen}`] : [];
  const push = ['git', 'push', ...lease, remotes.push, branch];
  return [push, ...(usesGitHub(remotes) ? [createCommand(request)] : [])].map(typed);
}

/** Pushes the branch, and has `gh` open the pull request or update the one that is open. */
export async function openPullRequest(
  request: PullRequest,
  signal?: AbortSignal,
): Promise<{ url: string; updated: boolean }> {
  const { topic, title } = request;
  await pushBranch(request, signal);
  const gh = (argv: string[]): Promise<ProcessResult> => {
    const env = { ...worktreeEnv(), GH_PROMPT_DISABLED: '1' };
    return runProcess({ argv, cwd: topic.repo.top, env, timeoutMs: 120_000, signal });
  };
  const create = createCommand(request);
  const created = await gh(create);
  if (created.code === 0) return { url: tail(created.stdout.toString(), 1), updated: false };
  const url = created.stderr.toString().match(/already exists:\s+(https?:\/\/\S+)/)?.[1];
  if (!url) throw ghFailed(request, create, created);
  const edit = ['gh', 'pr', 'edit', url, '--title', title, '--body-file', topic.paths.pull_request_path];
  const edited = await gh(edit);
  if (edited.code !== 0) throw ghFailed(request, edit, edited);
  return { url, updated: true };
}

async function pushBranch(request: PullRequest, signal: AbortSignal | undefined): Promise<void> {
  const { topic, remotes, branch, commit, replaces } = request;
  if (!remotes.push)
    throw new PawlError(
      `${branch} was not pushed, because there is no remote called origin. Add one, or set fork_url.`,
    );
  const there = replaces.length > 0 ? await remoteTip(topic.repo, remotes.push, branch, signal) : undefined;
  const replacing = there && replaces.includes(there) ? there : undefined;
  const fault = await pushCommit(topic.repo, remotes.push, { commit, branch, replacing }, signal);
  if (!fault) return;
  const remedy = /non-fast-forward|fetch first/.test(fault)
    ? 'The remote has commits on that branch that this one lacks. Look at them, and take them in or delete that branch'
    : 'Fix that, or set fork_url';
  throw new PawlError(
    `Could not push ${branch}: ${fault}\n${remedy}, then run:\n${indent(commandsFor(request).join('\n'))}`,
  );
}

function ghFailed({ topic, remotes, branch }: PullRequest, argv: readonly string[], result: ProcessResult): PawlError {
  const said = indent(tail(result.stderr.toString()) || result.ending);
  if (!usesGitHub(remotes)) {
    return new PawlError(
      `${branch} was pushed, but the remote does not seem to be on GitHub. Open the request there yourself, with the description in ${topic.paths.pull_request_path}. For a GitHub server of your own, set GH_HOST.`,
    );
  }
  const cause =
    result.ending === 'missing'
      ? "`gh` is not on PATH. Install GitHub's CLI and log in"
      : `\`gh\` failed:\n${said}\nFix that`;
  return new PawlError(`${branch} was pushed, but ${cause}, then run:\n  ${typed(argv)}`);
}
