// A topic's worktrees and unreferenced commits, while the user does things to the repository.

import { cpSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { runRepo } from '../../src/index.js';
import { read, tempFolder } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { BRANCH, INIT, inspect, SUMS, scenario } from '../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };

/** A round that was stopped after its entrant had answered, and before its edit was committed. */
async function interrupted({ linked = false } = {}) {
  const s = await scenario({ settings: LEAN });
  const stop = (event) => {
    if (event.type === 'call_finished') throw new Error('Cut off');
  };
  await expect(s.run({ entrant: ({ add }) => add('a.txt', -10) }, { onEvent: stop })).rejects.toThrow('Cut off');
  const { cwd: worktree } = s.calls()[0];
  if (linked) {
    // As pawl 0.1.0 left it: a linked worktree that is on the experiment branch, and no record of the repository's place.
    const plain = join(tempFolder(), 'agent-1');
    git(s.repo, 'worktree', 'add', '-q', '--no-checkout', '-b', 'experiment/round_1_executor_1', plain);
    for (const path of [join(worktree, '.git'), join(s.root, 'state/location.json')]) rmSync(path, { recursive: true });
    renameSync(join(plain, '.git'), join(worktree, '.git'));
    writeFileSync(join(s.repo, '.git/worktrees/agent-1/gitdir'), `${worktree}/.git\n`);
  }
  return { ...s, worktree };
}

const neverCalled = { name: 'scripted', call: () => Promise.reject(new Error('It was paid for already.')) };
const resume = (repo) => runRepo({ repo, rounds: 1, agent: neverCalled, consent: () => true });

test('a round that was interrupted in linked worktrees resumes with its edits, and unlinks them', async () => {
  const s = await interrupted({ linked: true });
  expect(await resume(s.repo)).toMatchObject({ best_score: 290 });
  expect([git(s.repo, 'worktree', 'list').split('\n').length, s.refs('refs/heads')]).toEqual([1, [BRANCH, 'trunk']]);
});

test.for([false, true])(
  'after the repository is renamed, a run finds its edits and `clean --all` its worktrees (linked: %s)',
  async (linked) => {
    const renamed = async () => {
      const s = await interrupted({ linked });
      renameSync(s.repo, `${s.repo}-new`);
      return { repo: `${s.repo}-new`, worktree: s.worktree };
    };
    expect(await resume((await renamed()).repo)).toMatchObject({ best_score: 290 });
    const { repo, worktree } = await renamed();
    expect((await pawl(['clean', '--all'], { cwd: repo })).stdout).toMatch(
      /^Removed 2 worktrees.*\nUnfinished edits are kept/,
    );
    expect([existsSync(dirname(worktree)), git(repo, 'worktree', 'list').split('\n').length]).toEqual([false, 1]);
  },
);

test("a copy of the repository leaves the original's worktrees alone", async () => {
  const s = await interrupted();
  cpSync(s.repo, `${s.repo}-copy`, { recursive: true });
  await pawl(['clean', '--all'], { cwd: `${s.repo}-copy` });
  expect(read(s.worktree, 'a.txt')).toBe('90\n');
});

test('`git gc --prune=now` during every run costs the tuner and a stacked winner nothing', async () => {
  const repo = makeRepo({ ...SUMS, 'knob.sh': 'k=9 # tune: 1..9\n' });
  const s = await scenario({
    repo,
    benchmark: `git -C ${repo} gc -q --prune=now; . ./knob.sh; echo $(($(sh bench.sh) + k))`,
    scope: ['*.txt', 'knob.sh'],
    settings: { ...LEAN, tuner_trials: 4, tuner_seed: 1 },
  });
  await s.run({ entrant: ({ add }) => add('a.txt', -10) });
  expect([s.verdicts(1), s.refs('refs/pawl')]).toEqual([['merged', 'merged'], []]);
  expect((await pawl(['finish', '--prune'], { cwd: repo })).code).toBe(0);
  expect(s.refs('refs/pawl')).toEqual([]);
  git(repo, 'fsck', '--full');
});

test.runIf(process.platform === 'linux')('a worktree_root that cannot be made is refused at once', async () => {
  const cwd = makeRepo(SUMS);
  const flags = ['--agent', 'command:true', '--set', 'worktree_root=/proc/x', '--yes'];
  expect(await pawl([...INIT, ...flags], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/\/proc\/x.*\nSet worktree_root to a folder/),
  });
  expect(existsSync(inspect(cwd).root)).toBe(false);
});
