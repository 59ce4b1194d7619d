import { poolFolder } from '../../src/git/pool/pool.js';
import { findRepo } from '../../src/git/repo.js';
import { createLocalRunner } from '../../src/measure/local/local-runner.js';
import { git, makeRepo } from '../helpers/git.js';

const BENCH = {
  subfolder: '',
  benchmark_command: 'cat score',
  benchmark_format: 'number',
  primary_metric: 'primary',
  benchmark_pattern: null,
  cases: [],
  benchmark_timeout_s: 60,
  guard_command: null,
  holdout_command: null,
  setup_command: null,
  sealed_files: [],
  output_paths: [],
  shared_paths: [],
  cache_paths: [],
  python_path: [],
  sandbox: 'off',
  sandbox_network: false,
  writable_paths: [],
};

/** A real repository and a local runner for it. `settings` go into every job. */
export async function project(files, settings = {}, runnerOptions = {}) {
  const top = makeRepo({ score: '1\n', ...files });
  const { repo } = await findRepo(top);
  const head = git(top, 'rev-parse', 'HEAD');
  const folder = poolFolder(repo, 'test');
  const events = [];
  const runner = createLocalRunner({ repo, folder, onEvent: (event) => events.push(event), ...runnerOptions });
  const bench = { ...BENCH, ...settings };
  /** Each of `runs` is a commit, or the fields of a run. */
  const job = (runs, changes = {}, signal = undefined) => {
    const whole = (run) => ({ commit: head, command: 'benchmark', seed: 7, ...(run.length ? { commit: run } : run) });
    return runner.run({ bench: { ...bench, ...changes }, runs: runs.map(whole) }, signal);
  };
  const once = async (benchmark_command, changes = {}) => (await job([head], { benchmark_command, ...changes }))[0];
  return { top, repo, head, folder, events, runner, bench, job, once };
}
