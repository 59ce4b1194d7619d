import { pushCommit } from '../../git/push.js';
import { worktreeEnv } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { runProcess } from '../../system/process.js';
import { indent, shellQuote, tail } from '../../system/text.js';
import { pushTarget } from '../config/consent.js';
import type { Settings } from '../config/settings.js';
import type { Topic } from '../state/topic.js';

interface PullRequest {
  branch: string;
  commit: string;
  title: string;
}

/** The host, owner and name in a repository's URL, in any form that git accepts. */
function parseRepoUrl(url: string | null): { host: string; owner: string; name: string } | undefined {
  const [, host = '', owner, name] =
    url?.match(/(?:^|[@/])([^@/:]+)(?::\d+)?[:/]([^/:]+)\/([^/]+?)(?:\.git)?\/?$/) ?? [];
  return owner && name ? { host, owner, name } : undefined;
}

function ghCommand(topic: Topic, settings: Settings, { branch, title }: PullRequest): string[] {
  const [upstream, fork] = [parseRepoUrl(settings.upstream_url), parseRepoUrl(settings.fork_url)];
  const repository = upstream ? `${upstream.host}/${upstream.owner}/${upstream.name}` : settings.upstream_url;
  const head = fork ? `${fork.owner}:${branch}` : branch;
  return [
    ...['gh', 'pr', 'create'],
    ...(repository ? ['--repo', repository] : []),
    ...(settings.target_branch ? ['--base', settings.target_branch] : []),
    ...['--head', head, '--title', title, '--body-file', topic.paths.pull_request_path],
  ];
}

/** What the user would type to open the pull request. */
export function commandsFor(topic: Topic, settings: Settings, pullRequest: PullRequest): string[] {
  const commands = [['git', 'push', pushTarget(settings), pullRequest.branch], ghCommand(topic, settings, pullRequest)];
  return commands.map((words) => words.map(shellQuote).join(' '));
}

/** Pushes the branch and has `gh` open the pull request. Returns what `gh` printed last, which is its URL. */
export async function openPullRequest(
  topic: Topic,
  settings: Settings,
  pullRequest: PullRequest,
  signal?: AbortSignal,
): Promise<string> {
  const [push, create] = commandsFor(topic, settings, pullRequest);
  const fault = await pushCommit(topic.repo, pushTarget(settings), pullRequest.commit, pullRequest.branch, signal);
  if (fault)
    throw new PawlError(
      `Could not push ${pullRequest.branch}: ${fault}\nFix that, or set fork_url, then run:\n  ${push}\n  ${create}`,
    );
  const env = { ...worktreeEnv(), GH_PROMPT_DISABLED: '1' };
  const argv = ghCommand(topic, settings, pullRequest);
  const result = await runProcess({ argv, cwd: topic.repo.top, env, timeoutMs: 120_000, signal });
  if (result.code === 0) return tail(result.stdout.toString(), 1);
  const cause =
    result.ending === 'missing'
      ? "`gh` is not on PATH. Install GitHub's CLI and log in"
      : `\`gh\` failed:\n${indent(tail(result.stderr.toString()) || result.ending)}\nFix that`;
  throw new PawlError(`${pullRequest.branch} was pushed, but ${cause}, then run:\n  ${create}`);
}
