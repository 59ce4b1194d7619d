// What must be the same however often a run was interrupted.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readCalls } from '../../src/agents/calls/ledger.js';
import { readSkillHistory } from '../../src/skill/history.js';
import { read } from './files.js';
import { git } from './git.js';

/** Commit ids, dates and the cost of lost tries may differ. `log` is where `sums-agent.sh` lists its calls. */
export function outcomeOf({ repo, root, log }) {
  const varying = /^(commit|merge_commit|base|agent|cost_usd|memory|started_at|finished_at)$/;
  const readWithoutVarying = (path) =>
    JSON.parse(read(root, path), (key, value) => (varying.test(key) ? undefined : value));
  const records = ['iteration_history', 'merge_reports', 'plan_archive'].flatMap((folder) =>
    readdirSync(join(root, 'state', folder), { recursive: true })
      .filter((name) => name.endsWith('.json'))
      .map((name) => `state/${folder}/${name}`),
  );
  return {
    commits: git(repo, 'log', '--topo-order', '--format=%T %s', '--branches=improve'),
    tags: git(repo, 'for-each-ref', '--format=%(refname) %(tree) %(subject)', 'refs/tags'),
    refs: git(repo, 'for-each-ref', '--format=%(refname)'),
    records: [...records.sort(), 'tracking/raw_data.json'].map(readWithoutVarying),
    chart: existsSync(join(root, 'tracking/progress.png')),
    calls: read(log).split('\n').filter(Boolean).sort(),
    locks: readdirSync(join(repo, '.git'), { recursive: true }).filter((path) => /\.lock$|locked$/.test(path)),
    checkout: git(repo, 'status', '--porcelain', '--branch'),
  };
}

export function skillOutcomeOf({ folder, root }) {
  const calls = readdirSync(join(root, 'runs')).flatMap((run) => readCalls(join(root, 'runs', run, 'calls')));
  return {
    text: read(folder, 'SKILL.md'),
    files: readdirSync(folder),
    changes: readSkillHistory(folder).changes.map(({ title, decision, evaluation, receipt }) => [
      title,
      decision,
      evaluation,
      existsSync(receipt),
    ]),
    // A trial's id ends with the name of its temporary folder.
    answered: calls.flatMap(({ id, outcome }) => (outcome === 'answered' ? id.replace(/-pawl-\w+/, '') : [])).sort(),
  };
}
