import { expect, test } from 'vitest';
import { commit, git } from '../../helpers/git.js';
import { entrants, forgetting, parserScenario } from '../../helpers/parser.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH } from '../../helpers/scenario.js';

const BECAUSE = ['--because', 'It shares $(objects) between calls.'];
const revert = ({ repo }, ...args) => pawl(['revert', ...args], { cwd: repo });
const tipOf = ({ repo }) => git(repo, 'rev-parse', BRANCH);

test('takes a change out by a new commit, corrects the gain, and tells later agents why', async () => {
  const s = await parserScenario({ agents: 2 });
  await s.run({ entrant: entrants([30], [20]) });
  const before = tipOf(s);
  const result = await revert(s, '1', 'a', ...BECAUSE, '--json');
  expect(result.json()).toMatchObject({
    gain: 20,
    best_score: 280,
    correctness: { changes: 1 },
    reverted: { commit: tipOf(s) },
  });
  expect([git(s.repo, 'rev-parse', `${BRANCH}^`), git(s.repo, 'diff', '--name-only', 'trunk', BRANCH)]).toEqual([
    before,
    'b.txt',
  ]);
  expect((await pawl(['log'], { cwd: s.repo })).stdout).toMatch(/planner_a +reverted/);

  expect(await s.run({ entrant: entrants([5], [-5]) })).toMatchObject({ gain: 25, best_score: 275 });
  for (const role of ['entrant', 'auditor']) expect(s.calls(role).at(-1).prompt).toContain(BECAUSE[1]);
  const finished = (await pawl(['finish', '--json'], { cwd: s.repo })).json();
  expect([finished.gain, finished.changes.map(({ hypothesis }) => hypothesis)]).toEqual([25, ['Idea 1.2', 'Idea 2.1']]);
});

test('refuses what is unclear, and changes nothing', async () => {
  const s = await parserScenario({ agents: 3 });
  await s.run({ entrant: entrants([30], [20], [-1]) });
  const before = tipOf(s);
  for (const [args, message] of [
    [['1', ...BECAUSE], 'Name the one'],
    [['1', 'c', ...BECAUSE], 'It kept planner_a, planner_b'],
    [['2', ...BECAUSE], 'no finished round 2'],
    [['1', 'a'], '--because'],
    [['1', 'a', '--because', ' '], 'needs a reason'],
  ]) {
    expect(await revert(s, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  git(s.repo, 'switch', '-q', BRANCH);
  expect(await revert(s, '1', 'a', ...BECAUSE)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('checked out'),
  });
  expect(tipOf(s)).toBe(before);
});

test('after a conflict it works newest first, down to no gain and no target reached', async () => {
  const s = await parserScenario({ targetValue: 280 });
  expect(await s.run({ entrant: entrants([10]) }, { rounds: 3 })).toMatchObject({ status: 'target_reached' });
  expect(await revert(s, '1', ...BECAUSE)).toMatchObject({ code: 1, stderr: expect.stringContaining('(rounds 2)') });
  await revert(s, '2', ...BECAUSE);
  expect((await revert(s, '1', ...BECAUSE, '--json')).json()).toMatchObject({
    gain: 0,
    best_score: 300,
    status: 'paused',
  });
  expect(await revert(s, '1', ...BECAUSE)).toMatchObject({ code: 2, stderr: expect.stringContaining('already') });
});

test('leaves the branch alone if a later change needs the one to revert', async () => {
  const s = await parserScenario({ guard: '[ ! -e user.txt ] || [ -e needed.txt ]' });
  for (const [sum, file] of [
    ['a.txt', 'needed.txt'],
    ['b.txt', 'user.txt'],
  ]) {
    const entrant = ({ add, write }) => {
      add(sum, -10);
      write(file, 1);
    };
    await s.run({ entrant });
  }
  const before = tipOf(s);
  expect(await revert(s, '1', ...BECAUSE)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was reverted'),
  });
  expect([tipOf(s), s.history(1).winner.reverted]).toEqual([before, undefined]);
});

test('works after a rebase, and records a change that the user took out by hand', async () => {
  const s = await parserScenario({ agents: 2 });
  await s.run({ entrant: entrants([30], [20]) });
  commit(s.repo, { 'notes.md': 'New.\n' });
  git(s.repo, 'rebase', '-q', 'trunk', BRANCH);
  commit(s.repo, { 'b.txt': '100\n' });
  git(s.repo, 'switch', '-q', 'trunk');
  expect((await revert(s, '1', 'b', ...BECAUSE, '--json')).json()).toMatchObject({
    gain: 30,
    reverted: { commit: null },
  });
  await revert(s, '1', 'a', ...BECAUSE);
  expect(git(s.repo, 'diff', 'trunk', BRANCH)).toBe('');
});

test('an output command that is added later keeps the gain, and does not hold a reverted fault against later changes', async () => {
  const s = await parserScenario({ agents: 2 });
  await s.run({ entrant: entrants([30, forgetting('True')], [20]) });
  git(s.repo, 'checkout', '-q', BRANCH);
  commit(s.repo, { 'words.sh': 'sh parse.sh True; echo $PAWL_SEED\n' });
  git(s.repo, 'checkout', '-q', 'trunk');
  s.set({ same_output_command: 'sh words.sh', sealed_files: ['bench.sh', 'guard.sh', 'words.sh'] });
  expect((await revert(s, '1', 'a', ...BECAUSE, '--yes', '--json')).json()).toMatchObject({ gain: 20 });
  await s.run({ entrant: entrants([5], [-5]) }, { consent: () => true });
  expect(s.verdicts(2)).toEqual(['merged', 'regression']);
});
