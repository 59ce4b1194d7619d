import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { initRepo, runRepo } from '../../src/index.js';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { read, tempFolder, writeFiles } from './files.js';
import { git, makeRepo } from './git.js';
import { needs } from './needs.js';
import { inspect, SUMS } from './scenario.js';

/** Answers as an entrant, after it has run the script `$1/ROUND-ENTRANT.sh`. What that prints goes to a file beside it. */
const AGENT = `set -- "$1" $(sed -E 's/.*"context":\\{"round":([0-9]+),"entrant":([0-9]+).*/\\1 \\2/')
[ ! -f "$1/$2-$3.sh" ] || SHARED_FOLDER=$1 sh "$1/$2-$3.sh" >"$1/$2-$3.out" 2>&1 </dev/null
echo '{"output": {"hypothesis": "Idea '$2.$3'", "approach_family": "optimization/idea_'$2_$3'", "target_files": [], "steps": [], "expected_outcome": {}, "history_reference": {}}}'
`;

/** A user in the middle of their work: with a remote, a tag, a stash, staged and unstaged edits, and ignored files. */
export function busyRepo(files = {}) {
  const repo = makeRepo({
    ...SUMS,
    '.gitignore': '.env\nnode_modules/\n*.log\n',
    '.env.example': 'KEY=\n',
    'notes.md': 'Notes\n',
    ...files,
  });
  const remote = tempFolder();
  git(remote, 'init', '-q', '--bare');
  git(repo, 'remote', 'add', 'origin', remote);
  git(repo, 'tag', 'v1');
  git(repo, 'branch', 'old');
  git(repo, 'push', '-q', '-u', 'origin', 'trunk', 'old', 'v1');
  writeFiles(repo, { 'notes.md': 'Private\n' });
  git(repo, 'stash', '-q');
  writeFiles(repo, { 'notes.md': 'Staged\n' });
  git(repo, 'add', 'notes.md');
  writeFiles(repo, {
    'notes.md': 'Unstaged\n',
    '.env': 'KEY=only-copy\n',
    'node_modules/pad/index.js': '0\n',
    'mine.log': 'Log\n',
  });
  return { repo, remote };
}

/** All that is the user's. Pawl's own refs and records are left out. */
export function belongings({ repo, remote }) {
  const files = readdirSync(repo, { recursive: true }).filter(
    (path) => !/^(\.omc|\.git\/(?!index$|HEAD|config|hooks|info))/.test(path) && lstatSync(join(repo, path)).isFile(),
  );
  const refs = (cwd) =>
    git(cwd, 'for-each-ref')
      .split('\n')
      .filter((line) => !/refs\/(heads\/improve|tags\/archive)\//.test(line));
  return {
    files: Object.fromEntries(files.map((path) => [path, readFileSync(join(repo, path), 'latin1')])),
    refs: refs(repo),
    stash: git(repo, 'stash', 'list', '--format=%H'),
    remote: refs(remote),
  };
}

/** Sets up a lean topic whose entrants are shell scripts, run as a `command:` agent. `sandbox` is `on` or `off`. */
export async function shellTopic(context, sandbox, { user = busyRepo(), settings = {}, ...options } = {}) {
  if (sandbox === 'on') needs(context, 'a sandbox', (await sandboxFault()) === undefined);
  const folder = tempFolder({ 'agent.sh': AGENT });
  const [warnings, terms] = [[], []];
  const shared = {
    repo: user.repo,
    consent: (text) => terms.push(text) > 0,
    onEvent: (event) => event.type === 'warning' && warnings.push(event.message),
  };
  await initRepo({
    goal: 'Smaller sum',
    benchmark: 'sh bench.sh',
    direction: 'lower',
    agent: `command:sh ${folder}/agent.sh ${folder}`,
    settings: {
      ...{
        workflow: 'lean',
        number_of_agents: 1,
        check_benchmark: false,
        audit_above: null,
        circuit_breaker_threshold: 99,
        plateau_window: 99,
      },
      sandbox: sandbox === 'on' ? 'required' : 'off',
      ...settings,
    },
    ...shared,
    ...options,
  });
  warnings.length = 0;
  let round = 0;
  return {
    ...inspect(user.repo),
    user,
    folder,
    warnings,
    terms,
    /** Plays a round with one script for each entrant, and returns what each printed. */
    async play(...scripts) {
      round++;
      writeFiles(folder, Object.fromEntries(scripts.map((script, at) => [`${round}-${at + 1}.sh`, script])));
      expect(await runRepo({ ...shared, rounds: 1 })).toMatchObject({ iterations: round });
      return scripts.map((_, at) => read(folder, `${round}-${at + 1}.out`));
    },
  };
}
