import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { read, writeFiles } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { addRemote, LEAN, withKept } from '../helpers/hand-over.js';
import { BRANCH, commandAgent, scenario } from '../helpers/scenario.js';

const TWO = [
  ['a.txt', 90],
  ['b.txt', 80],
];
const gains = ({ gain, changes }) => [gain, changes.map((change) => change.gain)];

test.each([
  ['rebase', 'trunk'],
  ['rebase', '--rebase-merges', 'trunk'],
  ['merge', '--no-edit', 'trunk'],
])("after `git %s %s`, the target's own gain is not the branch's", async (...update) => {
  const s = await withKept(TWO);
  const base = commit(s.repo, { 'c.txt': '10\n', 'guard.sh': 'true\n' });
  s.onBranch(() => git(s.repo, ...update));
  expect(await s.json('status')).toMatchObject({ gain: 30, warnings: [expect.stringContaining('a new base')] });

  const finished = await s.json('finish');
  expect(gains(finished)).toEqual([30, [10, 20]]);
  expect(finished).toMatchObject({ base, baseline_score: 210, correctness: { changes: 2 } });
  const onBranch = git(s.repo, 'rev-list', `trunk..${BRANCH}`);
  for (const change of finished.changes) expect(onBranch).toContain(change.commit);
  expect(await s.json('status')).toMatchObject({ baseline_score: 210, best_score: 180, gain: 30, warnings: [] });
  expect(await s.keep(['a.txt', 85])).toMatchObject({ baseline_score: 210, best_score: 175, gain: 35 });
});

test('a target that got worse does not make a good branch worse, and a rebase onto its remote copy counts', async () => {
  const s = await withKept(TWO);
  const worse = commit(s.repo, { 'c.txt': '600\n' });
  git(s.repo, 'update-ref', 'refs/remotes/origin/trunk', worse);
  git(s.repo, 'reset', '-q', '--hard', 'HEAD^');
  s.onBranch(() => git(s.repo, 'rebase', 'origin/trunk'));
  expect(await s.json('finish')).toMatchObject({ verdict: 'better', gain: 30, base: worse, base_rewritten: false });
  expect(await s.json('finish', '--linear')).toMatchObject({
    gain: 30,
    base: worse,
    linear: { target: 'origin/trunk' },
  });
});

test('changes are found after a resolved conflict, and after their first commits were pruned', async () => {
  const s = await withKept(TWO);
  commit(s.repo, { 'a.txt': '120\n' });
  s.onBranch(() => {
    expect(() => git(s.repo, 'rebase', 'trunk')).toThrow();
    writeFiles(s.repo, { 'a.txt': '105\n' });
    git(s.repo, 'add', '-A');
    git(s.repo, '-c', 'core.editor=true', 'rebase', '--continue');
  });
  git(s.repo, 'reflog', 'expire', '--expire=now', '--all');
  git(s.repo, 'gc', '-q', '--prune=now');
  expect(() => git(s.repo, 'cat-file', '-e', s.history(1).winner.merge_commit)).toThrow();
  expect(gains(await s.json('finish'))).toEqual([35, [15, 20]]);
  expect(await s.json('revert', '1', '--because', 'Too clever')).toMatchObject({ gain: 20, best_score: 300 });
});

test('squashed changes are still counted one by one', async () => {
  const s = await withKept([...TWO, ['a.txt', 85]]);
  s.onBranch(() => {
    git(s.repo, 'reset', '-q', '--soft', 'trunk');
    commit(s.repo, {}, 'All of it');
  });
  expect(gains(await s.json('finish'))).toEqual([35, [null, 20, 5]]);
  const { changes, linear } = await s.json('finish', '--linear');
  expect([changes.length, linear.other_commits.map(({ subject }) => subject)]).toEqual([3, ['All of it']]);
});

test.each([
  ['a reset', (s) => git(s.repo, 'reset', '-q', '--hard', 'HEAD^')],
  ['a revert by hand', (s) => git(s.repo, 'revert', '--no-edit', '-m', '1', 'HEAD')],
  [
    'an interactive rebase',
    (s) =>
      execFileSync('git', ['rebase', '-q', '-i', 'trunk'], {
        cwd: s.repo,
        env: { ...process.env, GIT_SEQUENCE_EDITOR: 'sh -c \'grep -v "Idea 2" "$0" >"$0.new"; mv "$0.new" "$0"\'' },
      }),
  ],
])('a change that was dropped by %s no longer counts', async (_, drop) => {
  const s = await withKept(TWO);
  const before = git(s.repo, 'rev-parse', BRANCH);
  s.onBranch(() => drop(s));
  expect(await s.json('status')).toMatchObject({ gain: 10, best_score: 290, correctness: { changes: 1 } });
  expect(gains(await s.json('finish'))).toEqual([10, [10]]);
  expect(await s.keep(['c.txt', 200])).toMatchObject({ gain: 10, best_score: 290, correctness: { changes: 1 } });
  expect(s.calls('entrant').at(-1).prompt).toMatch(/taken out by the user.*\n.*Idea 2/);

  git(s.repo, 'branch', '-f', BRANCH, before);
  expect(await s.keep(['c.txt', 95])).toMatchObject({ gain: 35, best_score: 265, correctness: { changes: 3 } });
});

test('once the target has the changes, status says so, and later gains count from there', async () => {
  const s = await withKept(TWO);
  git(s.repo, 'merge', '-q', '--no-ff', '--no-edit', BRANCH);
  expect((await s.command('finish')).stdout).toContain('nothing to merge');
  expect((await s.command('status')).stdout).toMatch(/Gain +30 .*merged into trunk.*Next +pawl clean/s);
  expect(await s.keep(['c.txt', 95])).toMatchObject({ baseline_score: 270, gain: 5, correctness: { changes: 1 } });
  expect(s.calls('entrant').at(-1).prompt).not.toContain('taken out by the user');
  expect(gains(await s.json('finish'))).toEqual([5, [5]]);
});

test('changes that the target got by a squash are not mistaken for dropped ones', async () => {
  const s = await withKept(TWO);
  git(s.repo, 'merge', '-q', '--squash', BRANCH);
  commit(s.repo, {}, 'Squashed');
  expect(await s.json('status')).toMatchObject({ merged: true, gain: 30 });
  s.onBranch(() => git(s.repo, 'rebase', 'trunk'));
  expect(await s.keep(['c.txt', 95])).toMatchObject({ baseline_score: 270, gain: 5 });
  expect(s.history(1).winner).toMatchObject({ in_target: true });
  expect(s.history(1).winner.reverted).toBeUndefined();
});

test.each([
  ['as it is', () => {}],
  ['after a plain rebase has copied it', (s) => s.onBranch(() => git(s.repo, 'rebase', 'trunk'))],
])('a commit that the target has lost is not brought back in silence, %s', async (_, then) => {
  const s = await withKept([], { settings: { auto_push: true } });
  const remote = addRemote(s.repo, 'origin', 'https://github.com/me/project');
  commit(s.repo, { 'leaked.txt': 'oops\n', 'c.txt': '50\n' }, 'Leak');
  git(s.repo, 'branch', '-f', BRANCH, 'trunk');
  git(s.repo, 'reset', '-q', '--hard', 'HEAD^');
  commit(s.repo, { 'notes.md': 'New.\n' });
  await s.keep(['a.txt', 90]);
  then(s);
  expect(s.warnings()).toMatch(/trunk was rewritten.*"Leak".*Could not push/s);
  expect((await s.json('status')).warnings[0]).toContain('"Leak"');
  expect(await s.command('finish', '--pr')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('250 → 240'),
    stderr: expect.stringMatching(/Warning: trunk was rewritten.*was not pushed/s),
  });
  expect((await s.command('status')).stdout).toMatch(/Next +pawl finish --linear/);
  expect(git(remote, 'for-each-ref')).toBe('');

  const { linear, gain, baseline_score } = await s.json('finish', '--linear');
  expect([baseline_score, gain, linear.left_out]).toMatchObject([300, 10, [{ subject: 'Leak', reason: 'rewritten' }]]);
  expect(git(s.repo, 'diff', '--name-only', 'trunk', linear.branch)).toBe('a.txt');
});

test("the original is scored by the branch's benchmark, and a deleted target is named", async () => {
  const s = await withKept([['a.txt', 90]]);
  s.onBranch(() => commit(s.repo, { 'bench.sh': 'read a <a.txt; echo $((a * 10))\n' }));
  await s.keep(['a.txt', 80]);
  expect(await s.json('finish')).toMatchObject({ baseline_score: 1000, final_score: 800 });
  git(s.repo, 'branch', '-m', 'trunk', 'renamed');
  expect((await s.command('finish')).stderr).toContain('target_branch is trunk, which does not exist');
  expect(await s.command('finish', '--linear')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('target_branch='),
  });
});

test('if the old code cannot run a new benchmark, finish says which rounds its gain leaves out', async () => {
  const s = await withKept([['a.txt', 90]]);
  s.onBranch(() =>
    commit(s.repo, { 'd.txt': '5\n', 'bench.sh': 'read a <a.txt && read d <d.txt && echo $((a + d))\n' }),
  );
  await s.keep(['a.txt', 70]);
  const result = await s.command('finish', '--json');
  expect([result.json().gain, result.stderr]).toEqual([20, expect.stringContaining('leaves out rounds 1 to 1')]);
  expect(await s.json('finish', '--linear')).toMatchObject({ gain: 30 });
});

test('after a rebase, a change of output is held against the branch', async () => {
  const files = { 'out.sh': 'read b <b.txt; read m <mode.txt; echo $PAWL_SEED $((b * m))\n', 'mode.txt': '0\n' };
  const s = await withKept(TWO, { files, sameOutput: 'sh out.sh' });
  commit(s.repo, { 'mode.txt': '1\n' });
  s.onBranch(() => git(s.repo, 'rebase', 'trunk'));
  const { correctness, description } = await s.json('finish');
  expect(correctness.final).toMatchObject({ first_wrong_round: 2, failures: [expect.any(String)] });
  expect(read(description)).toContain('FAILS');
});

test('a lost commit is remembered after the rewritten target was merged into the branch', async () => {
  const s = await withKept([]);
  commit(s.repo, { 'leaked.txt': 'oops\n' }, 'Leak');
  git(s.repo, 'branch', '-f', BRANCH, 'trunk');
  await s.keep(['a.txt', 90]);
  await s.json('finish', '--linear');
  git(s.repo, 'reset', '-q', '--hard', 'HEAD^');
  expect((await s.command('status')).stdout).toMatch(/Warning +trunk was rewritten.*Next +pawl run/s);
  commit(s.repo, { 'notes.md': 'New.\n' });
  s.onBranch(() => git(s.repo, 'merge', '--no-edit', 'trunk'));
  await s.keep(['b.txt', 90]);
  expect(await s.json('finish')).toMatchObject({ base_rewritten: true, gain: 20 });
});

test('a target whose commit was only reworded gives a warning, and has lost nothing', async () => {
  const s = await withKept([]);
  git(s.repo, 'branch', '-f', BRANCH, commit(s.repo, { 'notes.md': 'New.\n' }));
  await s.keep(['a.txt', 90]);
  git(s.repo, 'commit', '-q', '--amend', '-m', 'Another message');
  expect((await s.json('status')).warnings).toEqual([expect.stringContaining('older copies of 1 commit')]);
  expect(await s.json('finish')).toMatchObject({ gain: 10, base_rewritten: false });
});

test('a shallow fetch of the target is not taken for a rewrite', async () => {
  const s = await withKept(TWO);
  const remote = addRemote(s.repo, 'origin', 'https://example.invalid/project.git');
  commit(s.repo, { 'notes.md': 'New.\n' });
  git(s.repo, 'push', '-q', 'origin', 'trunk');
  git(s.repo, 'fetch', '-q', '--depth=1', `file://${remote}`, 'trunk');
  expect(() => git(s.repo, 'merge-base', 'trunk', BRANCH)).toThrow();
  expect(await s.json('status')).toMatchObject({ gain: 30, warnings: [] });
  expect(await s.json('finish')).toMatchObject({ gain: 30, base_rewritten: false });
});

test("a check in which an earlier pawl counted the target's gain as the branch's is not shown", async () => {
  const s = await withKept(TWO);
  await s.json('finish');
  commit(s.repo, { 'c.txt': '10\n' });
  s.onBranch(() => git(s.repo, 'rebase', 'trunk'));
  const file = (await s.json('paths')).final_check_path;
  const { base, base_rewritten, linear, ...earlier } = JSON.parse(readFileSync(file, 'utf8'));
  const tip = git(s.repo, 'rev-parse', BRANCH);
  writeFileSync(file, JSON.stringify({ ...earlier, commit: tip, final_score: 180, gain: 120 }));
  expect(await s.json('status')).toMatchObject({ gain: 30, warnings: [expect.stringContaining('a new base')] });
});

test("neither an undone merge nor a second init makes the user's commits on the branch look like the target's", async () => {
  const s = await withKept([]);
  s.onBranch(() => commit(s.repo, { 'before.md': 'Mine.\n' }, 'Prepare'));
  await scenario({ repo: s.repo, settings: LEAN });
  await s.keep(['a.txt', 90]);
  s.onBranch(() => commit(s.repo, { 'after.md': 'Mine.\n' }, 'Explain'));
  await s.keep(['b.txt', 90]);
  git(s.repo, 'merge', '-q', BRANCH);
  git(s.repo, 'reset', '-q', '--hard', 'ORIG_HEAD');
  expect(await s.json('status')).toMatchObject({ warnings: [] });
  expect(await s.json('finish', '--linear')).toMatchObject({ gain: 20, linear: { left_out: [] } });
  expect(git(s.repo, 'diff', BRANCH, `${BRANCH}-linear`)).toBe('');
});

test('a change that undoes part of an earlier one is not taken for one that the target has', async () => {
  const s = await withKept([{ 'a.txt': 70, 'b.txt': 110 }, ['b.txt', 100]]);
  s.onBranch(() => commit(s.repo, { 'notes.md': 'Mine.\n' }));
  expect(await s.json('status')).toMatchObject({ gain: 30 });
  expect(await s.json('finish', '--linear')).toMatchObject({ gain: 30, linear: { left_out: [] } });
});

test('a fixup is not measured as one change, and a squashed change that was edited still counts', async () => {
  const s = await withKept(TWO);
  s.onBranch(() => git(s.repo, '-c', 'sequence.editor=sed -i.old 2s/pick/fixup/', 'rebase', '-i', 'trunk'));
  expect(gains(await s.json('finish'))).toEqual([30, [10, 20]]);
  s.onBranch(() => commit(s.repo, { 'a.txt': '89\n' }));
  expect(gains(await s.json('finish'))).toEqual([31, [null, 20]]);
});

test('a dropped change stays dropped when a later one makes its edit again', async () => {
  const s = await withKept([['a.txt', 90]]);
  git(s.repo, 'branch', '-f', BRANCH, 'trunk');
  await s.keep({ 'a.txt': 90, 'b.txt': 95 });
  s.onBranch(() => commit(s.repo, { 'notes.md': 'Mine.\n' }));
  expect(gains(await s.json('finish'))).toEqual([15, [15]]);
});

test("a change that a merge has overwritten is gone, and so is pawl's revert once the user undoes it", async () => {
  const s = await withKept(TWO);
  await s.json('revert', '2', '--because', 'Not sure');
  commit(s.repo, { 'a.txt': '95\n' });
  s.onBranch(() => {
    git(s.repo, 'reset', '-q', '--hard', 'HEAD^');
    git(s.repo, 'merge', '--no-edit', '-X', 'theirs', 'trunk');
  });
  expect((await s.json('finish')).changes).toMatchObject([{ round: 2, gain: 20 }]);
});

test('after a linear branch was merged, the next one has only what is new', async () => {
  const s = await withKept([
    ['a.txt', 90],
    ['a.txt', 80],
  ]);
  await s.json('finish', '--linear');
  git(s.repo, 'merge', '-q', `${BRANCH}-linear`);
  await s.keep(['b.txt', 95]);
  expect((await s.command('finish')).stderr).toContain("trunk has 2 of the branch's changes already");
  const { gain, linear } = await s.json('finish', '--linear');
  expect([gain, linear.left_out.map(({ reason }) => reason)]).toEqual([5, ['in_target', 'in_target']]);
});

test("the linear branch's outputs are compared after a squash, and a commit of the user's may need a kept change", async () => {
  const files = { 'out.sh': 'sh main.sh; echo $PAWL_SEED\n', 'main.sh': 'echo same\n', 'mode.sh': 'true\n' };
  const s = await withKept([{ 'a.txt': 90, 'helper.sh': 'echo same; sh mode.sh' }], { files, sameOutput: 'sh out.sh' });
  s.onBranch(() => commit(s.repo, { 'main.sh': 'sh helper.sh\n' }));
  const whole = await s.json('finish', '--linear');
  expect([whole.gain, whole.linear.left_out, whole.correctness.final.difference]).toEqual([10, [], undefined]);
  s.onBranch(() => {
    git(s.repo, 'reset', '-q', '--soft', 'trunk');
    commit(s.repo, {}, 'All of it');
  });
  commit(s.repo, { 'mode.sh': 'echo other\n' });
  expect(read((await s.json('finish', '--linear')).description)).toContain('prints something else');
});

test('--linear warns if the target differs from its copy on the remote', async () => {
  const s = await withKept([['a.txt', 90]]);
  git(s.repo, 'update-ref', 'refs/remotes/origin/trunk', commit(s.repo, { 'theirs.md': 'Theirs.\n' }));
  git(s.repo, 'reset', '-q', '--hard', 'HEAD^');
  commit(s.repo, { 'private.md': 'Mine.\n' }, 'Not ready');
  expect((await s.command('finish', '--linear')).stderr).toMatch(
    /lacks 1 commit of origin\/trunk.*not pushed, up to "Not ready"/s,
  );
});

test('a noisy time is measured on the scale of the new base', async () => {
  const benchmark = 'echo "{\\"ms\\": $(($(sh bench.sh) * (1000 + PAWL_SEED % 20)))}"';
  const s = await withKept([['a.txt', 40]], {
    benchmark,
    metric: 'ms',
    settings: { pairing: 'sequential', max_pairs: 12 },
  });
  commit(s.repo, { 'c.txt': '400\n' });
  s.onBranch(() => git(s.repo, 'rebase', 'trunk'));
  const finished = await s.json('finish');
  const resumed = await s.keep(['b.txt', 200]);
  for (const { baseline_score, ratio, timing } of [finished, resumed])
    expect([baseline_score / 600_000, ratio, timing]).toEqual([expect.closeTo(1, 1), expect.closeTo(0.9, 3), true]);
  expect(resumed.baseline_score - resumed.best_score).toBeCloseTo(resumed.gain);
});

test('a benchmark that an agent wrote goes along to the new base, and into the linear branch', async () => {
  const { spec } = commandAgent(`{ benchmark_builder: ({ write }) => {
    write('measure.sh', 'sh bench.sh');
    return { benchmark_command: 'sh measure.sh', direction: 'lower', summary: 'Adds the numbers up.' };
  } }`);
  const s = await withKept([['a.txt', 90]], { benchmark: undefined, buildBenchmark: true, agent: spec });
  expect(await s.json('status')).toMatchObject({ gain: 10, warnings: [] });
  commit(s.repo, { 'c.txt': '10\n' });
  const { baseline_score, gain, linear } = await s.json('finish', '--linear');
  expect([baseline_score, gain, linear.other_commits]).toMatchObject([
    210,
    10,
    [{ subject: 'Add a benchmark: Smaller sum' }],
  ]);
  s.onBranch(() => git(s.repo, 'rebase', 'trunk'));
  expect(await s.json('finish')).toMatchObject({ baseline_score: 210, gain: 10 });
  expect(await s.keep(['b.txt', 95])).toMatchObject({ baseline_score: 210, gain: 15 });
});

test('a revert and its reason outlast a merge into the target, whichever comes first', async () => {
  const s = await withKept(TWO);
  await s.json('revert', '1', '--because', 'Before the merge');
  git(s.repo, 'merge', '-q', BRANCH);
  expect(await s.json('revert', '2', '--because', 'After the merge')).toMatchObject({
    gain: -20,
    reverted: { because: 'After the merge' },
  });
  await s.keep(['c.txt', 95]);
  expect(s.calls('entrant').at(-1).prompt).toMatch(/Before the merge.*After the merge/s);
});
