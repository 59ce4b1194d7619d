import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { read } from '../../helpers/files.js';
import { commit, git } from '../../helpers/git.js';
import { bareRemote, fakeGh, LEAN } from '../../helpers/hand-over.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, scenario } from '../../helpers/scenario.js';

test('each change is measured in the final tree, and --prune removes the one that a later change made idle', async () => {
  // Only the smaller of a and b counts.
  const files = { 'bench.sh': 'read a <a.txt; read b <b.txt; read c <c.txt; echo $(((a < b ? a : b) + c))\n' };
  const remote = bareRemote();
  const settings = {
    ...LEAN,
    holdout_command: 'cat c.txt',
    hidden_files: [],
    fork_url: remote,
    upstream_url: 'git@github.example.invalid:them/project.git',
  };
  const s = await scenario({ files, seal: ['*.sh'], settings });
  const moves = [
    ['a.txt', 90],
    ['b.txt', 50],
    ['c.txt', 95],
    ['c.txt', 80],
  ];
  const entrant = ({ round, write }) => ({
    ...write(...moves[round - 1]),
    hypothesis: `Step ${round} | <img src=x> @someone`,
  });
  await s.run({ entrant }, { rounds: 4 });
  const tip = git(s.repo, 'rev-parse', BRANCH);

  const gh = fakeGh();
  const plain = await pawl(['finish'], { cwd: s.repo, env: { PATH: gh.PATH } });
  expect(plain.stdout).toMatch(/200 → 130.*no longer pays.*git push .*gh pr create/s);
  expect([existsSync(gh.log), git(remote, 'for-each-ref')]).toEqual([false, '']);
  const status = async () => (await pawl(['status'], { cwd: s.repo })).stdout;
  expect(await status()).toMatch(
    /^Status +paused after 4 rounds.*Gain +70 .*Checked .* better.*Next +git merge improve/s,
  );

  const result = (await pawl(['finish', '--prune', '--pr', '--json'], { cwd: s.repo, env: { PATH: gh.PATH } })).json();
  expect(result).toMatchObject({
    baseline_score: 200,
    final_score: 130,
    interval: [70, 70],
    holdout: { gain: 20, passed: true },
  });
  expect(result.changes.map(({ gain }) => gain)).toEqual([0, 40, null, 15]);
  expect(result.pruned).toMatchObject({
    branch: `${BRANCH}-pruned`,
    final_score: 130,
    removed: [result.changes[0].commit],
  });
  expect(git(remote, 'show', `${BRANCH}-pruned:a.txt`)).toBe('100');
  expect(git(s.repo, 'rev-parse', BRANCH)).toBe(tip);
  expect(read(gh.log)).toContain(
    ['--repo', 'github.example.invalid/them/project', '--base', 'trunk', '--head', `me:${BRANCH}-pruned`].join('\n'),
  );
  expect(read(result.description)).toContain(
    '| Step 1 \\| \\<img src=x\\> @&#8203;someone | 10 | 0 | no longer pays; taken out; unaudited |',
  );
  expect(await status()).toMatch(/Next .*example\.invalid\/pull\/1/);
  git(s.repo, 'branch', '-f', BRANCH, `${BRANCH}^`);
  expect(await status()).not.toContain('Checked');
});

test('of two changes that can replace each other, --prune keeps one; a branch that got worse is not pushed', async () => {
  const files = {
    'bench.sh':
      'read a <a.txt; read b <b.txt; read c <c.txt; [ $c = 100 ] && echo $((a + b)) || echo $(((a < b ? a : b) + c))\n',
  };
  const remote = bareRemote();
  const s = await scenario({ files, settings: { ...LEAN, current_repo_url: remote } });
  const moves = [
    ['a.txt', 50],
    ['b.txt', 50],
    ['c.txt', 10],
  ];
  await s.run({ entrant: ({ round, write }) => write(...moves[round - 1]) }, { rounds: 3 });
  const { changes, pruned } = (await pawl(['finish', '--prune', '--json'], { cwd: s.repo })).json();
  expect([changes.map(({ gain }) => gain), pruned.removed.length, pruned.final_score]).toEqual([[0, 0, 40], 1, 60]);

  git(s.repo, 'checkout', '-q', BRANCH);
  commit(s.repo, { 'c.txt': '900\n' });
  expect(await pawl(['finish', '--pr'], { cwd: s.repo })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('was not pushed'),
  });
  expect(git(remote, 'for-each-ref')).toBe('');
});

test('a sole change is not measured twice, so its gain is that of the branch', async () => {
  const benchmark = 'echo $(($(sh bench.sh) * (20 + PAWL_SEED % 3)))';
  const s = await scenario({ benchmark, settings: LEAN });
  await s.run({ entrant: ({ add }) => add('a.txt', -90) });
  const { gain, interval, changes } = (await pawl(['finish', '--json'], { cwd: s.repo })).json();
  expect(changes).toMatchObject([{ gain, interval, finding: 'pays' }]);
});

test('auto_pr opens one pull request on reaching the target', async (context) => {
  const [gh, remote] = [fakeGh(), bareRemote()];
  vi.stubEnv('PATH', gh.PATH);
  context.onTestFinished(() => void vi.unstubAllEnvs());
  const s = await scenario({ targetValue: 290, settings: { ...LEAN, auto_pr: true, current_repo_url: remote } });
  await s.run({ entrant: ({ add }) => add('a.txt', -10) });
  await s.run();
  expect(git(remote, 'rev-parse', BRANCH)).toBe(git(s.repo, 'rev-parse', BRANCH));
  expect(read(gh.log).match(/^create$/gm)).toHaveLength(1);
  expect(s.events.at(-1).type).toBe('run_finished');
});
