import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { tempFolder } from './files.js';
import { git } from './git.js';
import { pawl } from './pawl.js';
import { BRANCH, scenario } from './scenario.js';

export const LEAN = { workflow: 'lean', number_of_agents: 1, audit_above: null };

/** A topic with one kept change for each move. A move is a file, its new content and more fields of the reply, or else several files. */
export async function withKept(moves, { settings, ...options } = {}) {
  const s = await scenario({ ...options, settings: { ...LEAN, ...settings } });
  git(s.repo, 'config', 'user.name', 'Test');
  git(s.repo, 'config', 'user.email', 'test@example.invalid');
  const keep = (move) => {
    const [files, reply] = Array.isArray(move) ? [{ [move[0]]: move[1] }, move[2]] : [move];
    const entrant = ({ write }) => {
      for (const [file, content] of Object.entries(files)) write(file, content);
      return reply;
    };
    return s.run({ entrant });
  };
  for (const move of moves) await keep(move);
  const command = (...args) => pawl(args, { cwd: s.repo });
  return {
    ...s,
    keep,
    command,
    async json(...args) {
      const result = await command(...args, '--json');
      expect(result.code, result.stderr).toBe(0);
      return result.json();
    },
    /** Does something with the improvement branch checked out. */
    onBranch(work) {
      git(s.repo, 'switch', '-q', BRANCH);
      work();
      git(s.repo, 'switch', '-q', 'trunk');
    },
  };
}

/** A stand-in for GitHub's CLI, which would need the network. It records its arguments, and opens one pull request. */
export function fakeGh(first = '') {
  const gh = `#!/bin/sh
${first}
printf "%s\\n" "$@" >>"$0.log"
url=https://example.invalid/pull/1
if [ "$2" = create ] && [ -e "$0.open" ]; then
  printf 'a pull request for branch "x" into branch "trunk" already exists:\\n%s\\n' $url >&2
  exit 1
fi
touch "$0.open"
echo $url
`;
  const folder = tempFolder({ gh });
  chmodSync(join(folder, 'gh'), 0o755);
  return { PATH: `${folder}:${process.env.PATH}`, log: join(folder, 'gh.log') };
}

export function bareRemote() {
  const remote = join(tempFolder(), 'me/project.git');
  git(tempFolder(), 'init', '-q', '--bare', remote);
  return remote;
}

/** Adds a remote with this URL, which git redirects to a bare repository on this machine. Returns that one's path. */
export function addRemote(repo, name, url) {
  const remote = bareRemote();
  git(repo, 'remote', 'add', name, url);
  git(repo, 'config', `url.${remote}.insteadOf`, url);
  return remote;
}
