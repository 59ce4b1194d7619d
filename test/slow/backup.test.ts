import { cpSync, existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { readCalls } from '../../src/agents/calls/ledger.js';
import { runRepo } from '../../src/index.js';
import { findTopic } from '../../src/repo/state/topic.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';
import { inspect, SUMS } from '../helpers/scenario.js';
import { sums as auditedSums, FIRST_MERGES } from '../helpers/sums.js';

/** Set to make hard links fail, as they do between file systems. */
const links = vi.hoisted(() => ({ fail: false }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const linkSync = (from, to) => fs.linkSync(links.fail ? '' : from, to);
  return { ...fs, linkSync };
});

/** With no audits, a round has one call for each entrant. */
const sums = ({ settings, ...options } = {}) =>
  auditedSums({ ...options, settings: { audit_above: null, ...settings } });

const LEDGER = 'state/calls/ledger.jsonl';
const RESTORED = /had been removed, as by `git clean`, and is restored.*To start the topic over/;
const DELETED = /was deleted during the run.*`pawl run.*` resumes/;
const twoRounds = { settings: { max_iterations: 2 } };

const clean = ({ repo }, flags = '-xfd') => git(repo, 'clean', flags);
const remove = ({ root }) => rmSync(root, { recursive: true });
const status = ({ repo }, ...args) => pawl(['status', '--json', ...args], { cwd: repo });
const backupOf = ({ repo }) => join(repo, '.git/pawl/backup/topics/default');

function contents(root) {
  const files = readdirSync(root, { recursive: true }).filter((path) => statSync(join(root, path)).isFile());
  return Object.fromEntries(files.filter((path) => !/lock$/.test(path)).map((path) => [path, read(root, path)]));
}

describe('between runs', () => {
  test.each(['-xfd', '-xffd', '-fdX'])('`git clean %s` loses no file, consent or spending', async (flags) => {
    const s = await sums(twoRounds);
    await s.run({ rounds: 1 });
    const gitFiles = () => ['config', 'info/exclude'].map((path) => read(s.repo, '.git', path));
    const before = [contents(s.root), gitFiles()];
    clean(s, flags);
    expect(existsSync(s.root)).toBe(false);
    expect((await status(s)).stderr).toMatch(RESTORED);
    expect([contents(s.root), gitFiles()]).toEqual(before);
    expect(git(s.repo, 'status', '--porcelain')).toBe('');
    expect(await s.run()).toMatchObject({ iterations: 2, best_score: 290, cost_usd: 0.06 });
    expect(s.warnings).toEqual([]);
  });

  test('two topics come back right after init, with edits of the settings and an idea', async () => {
    const one = await sums();
    const two = await sums({ repo: one.repo, topic: 'two', goal: 'Another sum' });
    const replacement = join(tempFolder(), 'settings.json');
    writeFileSync(replacement, JSON.stringify({ ...two.json('config/settings.json'), max_iterations: 7 }));
    renameSync(replacement, join(two.root, 'config/settings.json'));
    await pawl(['idea', '--topic', 'two', 'Try less'], { cwd: one.repo });
    one.set({ max_agent_calls: 3, max_iterations: 5 });
    clean(one);
    expect(await one.run()).toMatchObject({ status: 'budget_exhausted', iterations: 1 });
    expect(one.warnings).toEqual([expect.stringMatching(RESTORED), expect.stringMatching(RESTORED)]);
    expect(two.json('config/settings.json').max_iterations).toBe(7);
    expect(read(two.root, 'config/idea.md')).toMatch(/Try less/);
  });

  test('the results of finish come back', async () => {
    const s = await sums();
    await s.run();
    await pawl(['finish'], { cwd: s.repo });
    clean(s);
    await status(s);
    expect(s.json('tracking/final_check.json').verdict).toBe('better');
  });

  test('a flat root comes back beside a named topic, and stays deleted when the user deletes it', async () => {
    const { repo, root } = await sums();
    const flat = inspect(repo, join(repo, '.omc/self-improve'));
    for (const name of readdirSync(root)) renameSync(join(root, name), join(flat.root, name));
    remove({ root });
    await sums({ repo, topic: 'two', goal: 'Another sum' });
    await runRepo({ repo, consent: () => true });
    const before = contents(flat.root);
    clean(flat);
    expect((await status(flat)).json()).toMatchObject({ root: flat.root, iterations: 1 });
    expect(contents(flat.root)).toEqual(before);
    expect(readdirSync(join(repo, '.git/pawl/backup/flat'))).not.toContain('topics');
    remove(flat);
    expect((await status(flat)).stderr).toMatch(/is not set up/);
  });

  test('tracked config files stay as git has them, and the rest comes back', async () => {
    const s = await sums();
    await s.run();
    git(s.repo, 'add', '-f', join(s.root, 'config'));
    git(s.repo, 'commit', '-qm', 'Track the config');
    s.set({ max_iterations: 9 });
    git(s.repo, 'reset', '--hard');
    clean(s);
    expect((await status(s)).json()).toMatchObject({ iterations: 1, cost_usd: 0.03 });
    expect(git(s.repo, 'status', '--porcelain')).toBe('');
  });

  test('a copied repository and a linked checkout each have their own backup', async () => {
    const s = await sums(twoRounds);
    await s.run({ rounds: 1 });
    const copy = inspect(join(tempFolder(), 'copy'));
    cpSync(s.repo, copy.repo, { recursive: true });
    await runRepo({ repo: copy.repo, consent: () => true });
    const linked = { repo: join(tempFolder(), 'linked') };
    git(s.repo, 'worktree', 'add', '--detach', linked.repo);
    await sums({ ...linked, goal: 'Another sum' });
    const costs = [];
    for (const each of [s, copy, linked]) {
      clean(each);
      costs.push((await status(each)).json().cost_usd);
    }
    expect(costs).toEqual([0.03, 0.06, 0]);
  });

  test('a root that the user deletes stays deleted, and init starts afresh', async () => {
    const s = await sums();
    await s.run();
    remove(s);
    expect((await status(s)).stderr).toMatch(/is not set up/);
    expect(existsSync(backupOf(s))).toBe(false);
    await sums({ repo: s.repo });
    clean(s);
    expect((await status(s)).json()).toMatchObject({ iterations: 0, cost_usd: 0 });
  });

  test("a topic that another program set up in the root's place does not get the old history", async () => {
    const [s, other] = [await sums(), await sums()];
    await s.run();
    clean(s);
    cpSync(other.root, s.root, { recursive: true });
    expect((await status(s)).json()).toMatchObject({ iterations: 0, cost_usd: 0 });
  });

  test('what the user took out of the root before a run does not come back', async () => {
    const s = await sums();
    await s.run();
    for (const path of [LEDGER, 'tracking/progress.png']) rmSync(join(s.root, path));
    await s.run();
    clean(s);
    expect((await status(s)).json()).toMatchObject({ iterations: 1, cost_usd: 0 });
    expect(existsSync(join(s.root, 'tracking/progress.png'))).toBe(false);
  });

  test('a backup that cannot be written is one warning', async () => {
    const repo = makeRepo(SUMS);
    writeFiles(repo, { '.git/pawl': 'in the way' });
    const s = await sums({ repo });
    expect(await s.run()).toMatchObject({ status: 'max_iterations', best_score: 295 });
    expect(s.warnings).toEqual([expect.stringMatching(/could not be backed up/)]);
  });
});

describe.each([
  ['git clean', clean],
  ['rm -rf', remove],
])('%s during a run', (_, destroy) => {
  async function expectResumes(s) {
    expect((await status(s)).json()).toMatchObject({ status: 'error', reason: expect.stringMatching(DELETED) });
    expect(git(s.repo, 'status', '--porcelain')).toBe('');
    expect(await s.run()).toMatchObject({ iterations: 1, best_score: 295 });
    expect(s.merges()).toEqual(FIRST_MERGES);
    expect(s.calls()).toEqual([1, 2, 3].map((entrant) => `round_1/entrant_${entrant}`));
    return readCalls(join(s.root, 'state/calls')).map(({ outcome }) => outcome);
  }

  test('in a call: the finished calls are not paid again, and the one cut off is counted', async () => {
    const hold = join(tempFolder({ hold: '' }), 'hold');
    const s = await sums({ before: `case $PWD in *3) while [ -e ${hold} ]; do sleep 0.05; done ;; esac` });
    const { done } = startPawl(['run'], { cwd: s.repo });
    const saved = join(backupOf(s), 'state/current_round.json');
    await until(() => existsSync(saved) && Object.keys(JSON.parse(read(saved)).commits).length === 2);
    await until(() => readCalls(join(s.root, 'state/calls')).length === 3);
    destroy(s);
    // Another command must neither take this for a deletion by hand, nor find the topic missing.
    expect((await findTopic({ repo: s.repo })).backup.hasSettings).toBe(true);
    expect(await done).toMatchObject({ code: 1, stderr: expect.stringMatching(DELETED) });
    rmSync(hold);
    expect((await expectResumes(s)).sort()).toEqual(['answered', 'answered', 'answered', 'killed']);
  });

  test.each([
    ['in a measurement', (event, { root }) => existsSync(join(root, 'state/jobs.jsonl')) && event.type !== 'step'],
    ['before the decision', (event) => event.step === 'recording'],
    ['after the last round', (event) => event.type === 'round_finished'],
  ])('%s, with links or copies', async (_, isTime) => {
    for (const fail of [false, true]) {
      links.fail = fail;
      const s = await sums();
      let done = false;
      const onEvent = (event) => {
        if (done || !isTime(event, s)) return;
        done = true;
        destroy(s);
      };
      await expect(s.run({ onEvent })).rejects.toThrow(DELETED);
      expect(statSync(join(s.root, 'config/goal.md')).nlink).toBe(fail ? 1 : 2);
      expect(await expectResumes(s)).toEqual(['answered', 'answered', 'answered']);
    }
    links.fail = false;
  });
});

test('a ledger that is begun again in a half-deleted root is joined to the saved one', async () => {
  const s = await sums();
  await s.run();
  const { backup } = await findTopic({ repo: s.repo });
  const whole = read(s.root, LEDGER);
  const added = `${JSON.stringify({ type: 'result', number: 3, outcome: 'answered', seconds: 1, cost_usd: 5 })}\n`;
  rmSync(join(s.root, 'state'), { recursive: true });
  writeFiles(s.root, { [LEDGER]: added });
  backup.saveFromRound(1);
  rmSync(join(s.repo, '.omc/pawl'), { recursive: true });
  await backup.sync();
  expect((await status(s)).json()).toMatchObject({ iterations: 1, cost_usd: 5.02 });
  expect(read(s.root, LEDGER)).toBe(whole + added);
});

test('a discarded answer does not come back, and saving a round leaves earlier rounds alone', async () => {
  const s = await sums();
  const { backup } = await findTopic({ repo: s.repo });
  const call = 'state/calls/round_2/entrant_1';
  writeFiles(s.root, { [`${call}/1.reply.json`]: '{}', 'state/samples/round_1.json': '{}' });
  backup.saveFromRound(2);
  renameSync(join(s.root, call, '1.reply.json'), join(s.root, call, '1.void.json'));
  backup.saveFromRound(2);
  expect(readdirSync(join(backupOf(s), call))).toEqual(['1.void.json']);
  expect(existsSync(join(backupOf(s), 'state/samples'))).toBe(false);
});
