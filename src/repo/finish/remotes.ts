// Which repository a branch is pushed to, and which one gets the pull request.
import { type Repo, tryGit } from '../../git/git.js';
import { pushTarget } from '../config/consent.js';
import type { Settings } from '../config/settings.js';

export interface Hosted {
  /** Empty for a path on this machine. */
  host: string;
  owner: string;
  name: string;
}

export interface Remotes {
  /** A remote's name or a URL. Undefined if it would be `origin`, and there is no such remote. */
  push: string | undefined;
  pushed: Hosted | undefined;
  /** The repository that gets the pull request, if the settings or a remote called `upstream` name one. */
  upstream: Hosted | undefined;
}

export async function findRemotes(repo: Repo, settings: Settings): Promise<Remotes> {
  const target = pushTarget(settings);
  const urls = await urlsOf(repo, target, true);
  const upstream = await urlsOf(repo, settings.upstream_url ?? 'upstream', false);
  return {
    push: urls.length > 0 || target !== 'origin' ? target : undefined,
    pushed: hostedAt([...urls, target]),
    upstream: hostedAt([...upstream, settings.upstream_url ?? '']),
  };
}

/** A remote's URL as it is written, and as `url.*.insteadOf` rewrites it. None if there is no such remote. */
async function urlsOf(repo: Repo, remote: string, forPush: boolean): Promise<string[]> {
  const rewritten = await tryGit(repo.top, ['remote', 'get-url', ...(forPush ? ['--push'] : []), '--', remote]);
  if (rewritten.code !== 0) return [];
  const written = await tryGit(repo.top, ['config', '--get', `remote.${remote}.url`]);
  return [rewritten, written].map(({ stdout }) => stdout.toString().trim());
}

/** Of the URLs of one repository, the one that says most about where it is. */
function hostedAt(urls: readonly string[]): Hosted | undefined {
  const parsed = urls.flatMap((url) => parseUrl(url) ?? []);
  return parsed.find(isOnGitHub) ?? parsed[0];
}

function parseUrl(url: string): Hosted | undefined {
  const [, owner, name] = url.match(/([^/:]+)\/([^/]+?)(?:\.git)?\/?$/) ?? [];
  if (!owner || !name) return undefined;
  // `gh` also takes `OWNER/NAME` and `HOST/OWNER/NAME`.
  if (/^\w[\w.-]*\/[\w.-]+$/.test(url)) return { host: process.env.GH_HOST ?? 'github.com', owner, name };
  const host = url.match(/^(?:\w[\w+]*:\/\/)?(?:[^/]*@)?(\w[^/:]*)(?::(?!\/\/)|\/.*\/)/)?.[1] ?? '';
  // People with two accounts give GitHub an alias for SSH, such as `github-work`.
  const isAlias = /^(ssh\.)?github\.com(-|$)|^[^.]*github[^.]*$/.test(host);
  return { host: isAlias ? 'github.com' : host, owner, name };
}

/** An enterprise server is known by its name, or by `GH_HOST`. */
export function isOnGitHub({ host }: Hosted): boolean {
  return /\bgithub\b|\bghe\b/i.test(host) || (host !== '' && host === process.env.GH_HOST);
}
