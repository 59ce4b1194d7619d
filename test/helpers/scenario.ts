import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { initRepo, runRepo } from '../../src/index.js';
import { read, readJson, tempFolder } from './files.js';
import { git, makeRepo } from './git.js';
import { answer } from './roles.mjs';

/** The score is a + b + c, and lower is better. The guard wants each to stay above zero. */
export const SUMS = {
  'a.txt': '100\n',
  'b.txt': '100\n',
  'c.txt': '100\n',
  'bench.sh': 'read a <a.txt && read b <b.txt && read c <c.txt && echo $((a + b + c))\n',
  'guard.sh': 'for f in a b c; do read n <$f.txt && [ "$n" -gt 0 ] || { echo "$f is too small"; exit 1; }; done\n',
};

export const BRANCH = 'improve/smaller_sum';

export const INIT = [
  'init',
  '--goal',
  'Smaller sum',
  '--benchmark',
  'sh bench.sh',
  '--direction',
  'lower',
  '--guard',
  'sh guard.sh',
];

const readJsonLines = (file) =>
  existsSync(file)
    ? read(file)
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];

/**
 * A scripted model as a `command:` agent. `source` is the text of a script for `roles.mjs`, and may use `fs`, `sh` and
 * `sleep`. Returns its spec, and the calls so far.
 */
export function commandAgent(source = '{}') {
  const folder = tempFolder();
  const log = join(folder, 'calls.jsonl');
  const program = `import * as fs from 'node:fs';
import { execSync as sh } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { answer } from ${JSON.stringify(new URL('./roles.mjs', import.meta.url).href)};
const folder = ${JSON.stringify(folder)};
console.log(JSON.stringify(await answer(${source}, JSON.parse(fs.readFileSync(0, 'utf8')), ${JSON.stringify(log)})));`;
  writeFileSync(join(folder, 'agent.mjs'), program);
  return { spec: `command:${process.execPath} ${join(folder, 'agent.mjs')}`, folder, calls: () => readJsonLines(log) };
}

/** Reads a topic's files and refs. */
export function inspect(repo, root = join(repo, '.omc/self-improve/topics/default')) {
  const history = (round) => readJson(root, `state/iteration_history/round_${round}.json`);
  return {
    repo,
    root,
    history,
    json: (path) => readJson(root, path),
    /** Each entrant's verdict, in the planners' order. */
    verdicts(round) {
      const { winner, also_merged, losers } = history(round);
      const all = [winner, ...also_merged, ...losers].filter(Boolean).sort((a, b) => a.entrant - b.entrant);
      return all.map((attempt) => attempt.failure_analysis?.category ?? 'merged');
    },
    merges: (branch = BRANCH) =>
      git(repo, 'log', '--first-parent', '--merges', '--reverse', '--format=%s', branch).split('\n').filter(Boolean),
    refs: (prefix) => git(repo, 'for-each-ref', '--format=%(refname:short)', prefix).split('\n').filter(Boolean),
    set: (changes) =>
      writeFileSync(
        join(root, 'config/settings.json'),
        JSON.stringify({ ...readJson(root, 'config/settings.json'), ...changes }),
      ),
  };
}

/** A repository that is set up through the library, with a scripted model in this process. */
export async function scenario({ files = {}, repo = makeRepo({ ...SUMS, ...files }), settings = {}, ...options } = {}) {
  const log = join(tempFolder(), 'calls.jsonl');
  const agentFor = (script) => ({ name: 'scripted', call: (request) => answer(script, request, log) });
  const events = [];
  const shared = { repo, onEvent: (event) => events.push(event), topic: options.topic };
  const setUp = await initRepo({
    goal: 'Smaller sum',
    benchmark: 'sh bench.sh',
    direction: 'lower',
    guard: 'sh guard.sh',
    agent: agentFor({}),
    settings: { check_benchmark: false, sandbox: 'off', ...settings },
    consent: () => true,
    ...shared,
    ...options,
  });
  return {
    ...inspect(repo, setUp.root),
    setUp,
    events,
    run: (script = {}, more = {}) => runRepo({ ...shared, rounds: 1, agent: agentFor(script), ...more }),
    calls: (role) => readJsonLines(log).filter((call) => !role || call.role === role),
    warnings: () => events.flatMap((event) => (event.type === 'warning' ? event.message : [])).join('\n'),
  };
}
