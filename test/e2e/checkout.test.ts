// Pawl must leave the user's checkout as it is.
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { commandAgent, INIT, inspect, SUMS, scenario } from '../helpers/scenario.js';

function everything(repo) {
  const files = readdirSync(repo, { recursive: true })
    .filter(
      (path) =>
        !/^(\.omc|\.git(?!\/(index|HEAD|config|hooks|info|logs\/HEAD)))(\/|$)/.test(path) &&
        statSync(join(repo, path)).isFile(),
    )
    .map((path) => [path, readFileSync(join(repo, path), 'base64'), statSync(join(repo, path)).mtimeMs]);
  return {
    files,
    stash: git(repo, 'stash', 'list', '--format=%H'),
    status: git(repo, '--no-optional-locks', 'status', '--porcelain'),
    branches: git(repo, 'rev-parse', 'trunk', 'table'),
  };
}

test('a dirty checkout with a stash is identical after a run, despite signing, hooks and no identity', async () => {
  const repo = makeRepo(SUMS);
  git(repo, 'worktree', 'add', '-q', '-b', 'table', 'worktrees/round_table');
  writeFiles(repo, { 'a.txt': '1\n' });
  git(repo, 'stash', '-q');
  writeFiles(repo, { 'b.txt': '2\n' });
  git(repo, 'add', 'b.txt');
  writeFiles(repo, { 'c.txt': '3\n', 'untracked.txt': 'Mine.\n' });
  for (const setting of ['commit.gpgSign', 'tag.gpgSign', 'user.useConfigOnly']) git(repo, 'config', setting, 'true');
  git(repo, 'config', 'gpg.program', 'false');
  for (const hook of ['pre-commit', 'post-checkout', 'reference-transaction', 'pre-merge-commit']) {
    writeFiles(repo, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${repo}/hook-ran; sleep 600\n` });
    chmodSync(join(repo, '.git/hooks', hook), 0o755);
  }
  const before = everything(repo);

  const agent = commandAgent(
    "{ entrant: ({ entrant, add }) => add(entrant === 1 ? 'a.txt' : 'b.txt', entrant === 3 ? 5 : -10) }",
  );
  // As in a hook, or an editor's terminal.
  const env = { GIT_DIR: join(repo, '.git'), GIT_INDEX_FILE: join(repo, '.git/index'), GIT_WORK_TREE: repo };
  const init = await pawl([...INIT, '--agent', agent.spec, '--set', 'workflow=lean', '--yes'], { cwd: repo, env });
  expect(init).toMatchObject({ code: 0, stderr: expect.stringContaining('uncommitted changes') });
  expect((await pawl(['run', '--rounds', '1'], { cwd: repo, env })).code).toBe(0);

  expect(inspect(repo).history(1)).toMatchObject({ baseline_score: 300, tip: { score: 280 } });
  expect(everything(repo)).toEqual(before);
});

test("an agent's write to the checkout is reported, and not reverted", async () => {
  const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 1 } });
  await s.run({ entrant: () => void writeFiles(s.repo, { 'a.txt': '5\n' }) });
  expect(s.warnings()).toContain('Your checkout changed during this round: a.txt');
  expect(read(s.repo, 'a.txt')).toBe('5\n');
});

test('two topics run at once, and a folder that a worktree links to survives resets and `clean`', async () => {
  const outside = tempFolder({ 'precious.txt': 'Keep.' });
  const settings = { workflow: 'lean', number_of_agents: 1 };
  const first = await scenario({ settings });
  const second = await scenario({ repo: first.repo, topic: 'other', settings });
  const [one, two] = await Promise.all([
    first.run({ entrant: ({ cwd }) => symlinkSync(outside, join(cwd, 'link')) }, { rounds: 2 }),
    second.run({ entrant: ({ add }) => add('a.txt', -1) }, { rounds: 2 }),
  ]);
  expect([one.best_score, two.best_score, two.branch]).toEqual([300, 298, 'improve/smaller_sum_other']);

  const worktree = first.calls()[0].cwd;
  expect((await pawl(['clean'], { cwd: first.repo })).stdout).toMatch(/^Removed \d+ worktrees/);
  expect([existsSync(worktree), existsSync(second.calls()[0].cwd), read(outside, 'precious.txt')]).toEqual([
    false,
    true,
    'Keep.',
  ]);
  await pawl(['clean', '--all'], { cwd: first.repo });
  expect(git(first.repo, 'worktree', 'list').split('\n')).toHaveLength(1);
});
