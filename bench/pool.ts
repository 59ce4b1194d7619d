// What the worktrees of one round cost on 20,000 files, against adding and removing three worktrees.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commitTree } from '../src/git/commits.js';
import { openPool, poolFolder } from '../src/git/pool.js';
import { findRepo } from '../src/git/repo.js';
import { createLocalRunner } from '../src/measure/local-runner.js';
import type { Bench, Run } from '../src/measure/runner.js';
import { median } from '../src/stats/summary.js';

const TARGET = 0.75;
const ROUNDS = 5;

const scratch = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
process.env.XDG_CACHE_HOME = join(scratch, 'cache');
const top = join(scratch, 'repo');
const git = (...args: string[]): string =>
  execFileSync('git', ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', ...args], {
    cwd: top,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();

const bench: Bench = {
  subfolder: '',
  benchmark_command: 'echo 1',
  benchmark_format: 'number',
  primary_metric: 'primary',
  benchmark_pattern: null,
  benchmark_timeout_s: 60,
  guard_command: 'true',
  holdout_command: null,
  setup_command: null,
  sealed_files: ['folder-0', 'folder-1', '**/conftest.py'],
  output_paths: [],
  shared_paths: [],
  cache_paths: [],
  python_path: [],
  sandbox: 'auto',
  sandbox_network: false,
  writable_paths: [],
};

function makeRepository(): string {
  for (let folder = 0; folder < 200; folder++) {
    mkdirSync(join(top, `folder-${folder}`), { recursive: true });
    for (let file = 0; file < 100; file++)
      writeFileSync(join(top, `folder-${folder}/${file}.txt`), `${folder} ${file}\n`);
  }
  git('init', '-q');
  git('add', '-A');
  git('commit', '-qm', 'Start');
  return git('rev-parse', 'HEAD');
}

function addAndRemove(): void {
  const paths = [1, 2, 3].map((number) => join(scratch, `plain-${number}`));
  for (const path of paths) git('worktree', 'add', '-q', '--detach', path);
  for (const path of paths) git('worktree', 'remove', '--force', path);
}

async function seconds(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

try {
  let tip = makeRepository();
  const { repo } = await findRepo(top);
  const folder = poolFolder(repo, 'bench');
  const pool = openPool(repo, folder);
  const runner = createLocalRunner({ repo, folder });

  const attempt = async (round: number, entrant: number): Promise<string> => {
    const slot = pool.slot(`executor-${entrant}`);
    await slot.reset(tip, { branch: `experiment/${round}-${entrant}` });
    writeFileSync(join(slot.path, `folder-9/${entrant}.txt`), `round ${round}\n`);
    return commitTree(repo, { tree: await slot.snapshot(), parents: [tip], message: 'Attempt' });
  };
  const playRound = async (round: number): Promise<void> => {
    await pool.slot('reader').reset(tip);
    const commits = await Promise.all([1, 2, 3].map((entrant) => attempt(round, entrant)));
    const winner = commits[2] ?? tip;
    const runs = [
      ...commits.map((commit): Run => ({ commit, command: 'guard', seed: 1 })),
      ...[...commits, winner].map((commit): Run => ({ commit, command: 'benchmark', seed: 1 })),
    ];
    for (const run of runs) {
      const [sample] = await runner.run({ bench, runs: [run] });
      if (!sample?.ok) throw new Error(`A run failed: ${JSON.stringify(sample)}`);
    }
    tip = winner;
  };

  const ratios: number[] = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const [pooled, plain] = [await seconds(() => playRound(round)), await seconds(addAndRemove)];
    console.log(`round ${round}: ${pooled.toFixed(2)} s; add and remove: ${plain.toFixed(2)} s`);
    // The first two rounds create the pool's worktrees.
    if (round > 2) ratios.push(pooled / plain);
  }
  console.log(`median ratio once the pool is full: ${median(ratios).toFixed(2)} (target: at most ${TARGET})`);
  if (median(ratios) > TARGET) process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
