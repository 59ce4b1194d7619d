import { git, gitBytes, type Repo } from '../git/git.js';

/** The ref under which a worker keeps a commit that has arrived whole. */
export const KEPT = 'refs/pawl/';

export async function objectFormat(repo: Repo): Promise<'sha1' | 'sha256'> {
  return (await git(repo.top, ['rev-parse', '--show-object-format'])) === 'sha256' ? 'sha256' : 'sha1';
}

/**
 * A git bundle of the files of `wants`, less whatever `known` hold, and without history: measuring needs none, and a
 * shallow clone has none to give. `git bundle create` cannot cut history off, so the header is written here.
 */
export async function makeBundle(repo: Repo, wants: readonly string[], known: readonly string[]): Promise<Buffer> {
  const pack = await gitBytes(
    repo.top,
    ['pack-objects', '--revs', '--thin', '--shallow', '--delta-base-offset', '--stdout', '-q'],
    {
      stdin: lines([...[...wants, ...known].map((id) => `--shallow ${id}`), ...wants, ...known.map((id) => `^${id}`)]),
    },
  );
  const header = [
    '# v3 git bundle',
    `@object-format=${await objectFormat(repo)}`,
    ...known.map((id) => `-${id}`),
    ...wants.map((id) => `${id} ${KEPT}${id}`),
    '',
  ];
  return Buffer.concat([Buffer.from(lines(header)), pack]);
}

/** A worker may keep commits that this repository has since dropped. */
export async function commitsAmong(repo: Repo, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const found = await git(repo.top, ['cat-file', '--batch-check'], { stdin: lines(ids) });
  return found.match(/^\w+(?= commit )/gm) ?? [];
}

export function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}
