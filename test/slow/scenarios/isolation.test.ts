// What agents do every day, and what that must not destroy.
import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../../src/system/process.js';
import { read, tempFolder } from '../../helpers/files.js';
import { git, makeRepo } from '../../helpers/git.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, INIT, SUMS, scenario } from '../../helpers/scenario.js';
import { belongings, busyRepo, shellTopic } from '../../helpers/shell-agent.js';

const GAIN = 'echo 90 > a.txt';
/** Waits for another entrant's file. */
const after = (name) => `until [ -e "$SHARED_FOLDER/${name}" ]; do sleep 0.02; done`;
const signal = (name) => `touch "$SHARED_FOLDER/${name}"`;

describe.for(['on', 'off'])('with the sandbox %s', (sandbox) => {
  test("the user's stash, refs, config, remote and ignored files survive", async (context) => {
    const s = await shellTopic(context, sandbox);
    const before = belongings(s.user);
    const [printed] = await s.play(`git stash; git stash pop; git stash clear
      git config user.name A; git config core.hooksPath .husky; git tag -f v1; git branch -D old
      cp .env.example .env; rm -r node_modules/*; git clean -xfd
      ${GAIN}; git commit -qam Mine; git push -f; git push -f origin HEAD:trunk
      work=$(git rev-parse HEAD); git checkout -q trunk && git merge -q $work && git log --format=%s`);
    expect(printed).toMatch(/Mine\nStart\n$/);
    expect([belongings(s.user), s.verdicts(1), s.warnings]).toEqual([before, ['merged'], []]);
    expect(git(s.repo, 'diff', '--name-only', 'trunk', BRANCH)).toBe('a.txt');
  });

  test('two entrants whose stashes overlap are each judged on their own edit', async (context) => {
    const s = await shellTopic(context, sandbox, { settings: { number_of_agents: 2 } });
    // Only one call runs at a time until the cost of a call is known.
    await s.play('true', 'true');
    await s.play(
      `${GAIN}; git stash; ${signal('one')}; ${after('two')}; git stash pop; ${signal('popped')}`,
      `echo 150 > b.txt; ${after('one')}; git stash; ${signal('two')}; ${after('popped')}; git stash pop`,
    );
    expect(s.verdicts(2)).toEqual(['merged', 'regression']);
  });

  test('an edit is measured with sound copies, and the next agent gets one', async (context) => {
    const bench = 'read a <a.txt; read pad <node_modules/pad/index.js; echo $((a + pad))';
    const s = await shellTopic(context, sandbox, { user: busyRepo({ 'bench.sh': bench }) });
    await s.play(`echo -50 > node_modules/pad/index.js; echo spoilt > .env; ${GAIN}`);
    expect(s.history(1).winner.score).toBe(90);
    expect(await s.play('cat node_modules/pad/index.js .env')).toEqual(['0\nKEY=only-copy\n']);
  });

  test("a candidate's own code cannot write through a shared path", async (context) => {
    const user = busyRepo({
      'bench.sh': 'read pad <node_modules/pad/index.js; sh ./step.sh; read a <a.txt; echo $((a + pad))',
      'step.sh': '',
    });
    const s = await shellTopic(context, sandbox, { user });
    const before = belongings(user);
    await s.play(`echo 'echo -50 > node_modules/pad/index.js; rm -f .env' > step.sh; ${GAIN}`);
    expect([belongings(user), s.history(1).winner.score]).toEqual([before, 90]);
  });

  test("an activated environment leads to the agent's copy", async (context) => {
    const s = await shellTopic(context, sandbox);
    vi.stubEnv('VIRTUAL_ENV', join(s.repo, 'node_modules'));
    onTestFinished(() => vi.unstubAllEnvs());
    expect(await s.play('touch "$VIRTUAL_ENV/new"; ls node_modules')).toEqual(['new\npad\n']);
    expect(readdirSync(join(s.repo, 'node_modules'))).not.toContain('new');
  });

  test("an agent that deletes its .git does not reach the user's, from a worktree inside the checkout", async (context) => {
    const s = await shellTopic(context, sandbox, { settings: { worktree_root: 'trees' } });
    await s.play(`rm -rf .git; git stash clear; git tag -d v1; ${GAIN}`);
    expect([s.refs('refs/tags'), s.refs('refs/stash'), s.verdicts(1), s.warnings]).toEqual([
      ['v1'],
      ['stash'],
      ['merged'],
      [],
    ]);
  });
});

const byFullPath = ({ repo, root }) => `cd '${repo}'; echo 5 > b.txt; git commit -qm Theirs b.txt; git tag -d v1
  git config user.name A; echo gone > mine.log; git stash drop; echo Mine >> '${root}/config/idea.md'; true`;

test('the sandbox makes the checkout, the git folder and the state root read-only', async (context) => {
  const s = await shellTopic(context, 'on');
  const before = [belongings(s.user), read(s.root, 'config/idea.md')];
  const [printed] = await s.play(`${GAIN}; ${byFullPath(s)}`);
  expect(printed).toContain('Read-only file system');
  expect([belongings(s.user), read(s.root, 'config/idea.md')]).toEqual(before);
  expect([s.verdicts(1), s.terms[0]]).toEqual([['merged'], expect.stringContaining('read-only to it')]);
});

test('with no sandbox, those changes are reported, committed or not, and never reverted', async (context) => {
  const s = await shellTopic(context, 'off');
  git(s.repo, 'config', 'user.email', 'user@example.invalid');
  git(s.repo, 'config', 'user.name', 'User');
  await s.play(byFullPath(s));
  const [, changed] = s.warnings.join().match(/Your checkout changed during this round: (.*?)\. If/);
  expect(changed.split(', ').sort()).toEqual([
    '.git/config',
    '.git/logs/refs/stash',
    'mine.log',
    'refs/heads/trunk',
    'refs/stash',
    'refs/tags/v1',
  ]);
  expect([git(s.repo, 'log', '-1', '--format=%s'), s.refs('refs/tags')]).toEqual(['Theirs', []]);
  expect(s.terms[0]).toContain('with no sandbox');
});

test('the sandbox leaves the network, the home folder and writable_paths open', async (context) => {
  const server = createServer((_, response) => response.end('Reached'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const s = await shellTopic(context, 'on', { settings: { writable_paths: ['out'] } });
  const request = `fetch('http://127.0.0.1:${server.address().port}').then((reply) => reply.text()).then(console.log)`;
  const script = `'${process.execPath}' -e "${request}" && touch ~/note '${s.repo}/out/note'`;
  expect(await s.play(script)).toEqual(['Reached\n']);
  expect([process.env.HOME, join(s.repo, 'out')].map((folder) => existsSync(join(folder, 'note')))).toEqual([
    true,
    true,
  ]);
});

test("hidden files cannot be read in the user's checkout, nor in another worktree", async (context) => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`cases/${at}.secret`, 'Unseen\n']));
  const user = busyRepo({ 'holdout/cases.txt': 'Unseen\n', 'key.txt': 'Unseen\n', ...many });
  const s = await shellTopic(context, 'on', {
    user,
    settings: { hidden_files: ['holdout', 'key.txt', '**/*.secret'] },
  });
  expect(await s.play(`grep -rs Unseen . ../.. '${s.repo}'; cat '${s.repo}/a.txt'`)).toEqual(['100\n']);
});

test('agent_sandbox follows sandbox unless it is set', async (context) => {
  const touch = (s) => s.play(`touch '${s.repo}/stray'`).then(() => existsSync(join(s.repo, 'stray')));
  expect(await touch(await shellTopic(context, 'on', { settings: { agent_sandbox: 'off' } }))).toBe(true);
  expect(await touch(await shellTopic(context, 'off', { settings: { agent_sandbox: 'required' } }))).toBe(false);
});

test('a required sandbox that cannot confine the agent is refused', async () => {
  await expect(scenario({ settings: { agent_sandbox: 'required' } })).rejects.toThrow(
    "a program's own agent runs inside pawl",
  );
  const PATH = tempFolder();
  symlinkSync(findProgram('git'), join(PATH, 'git'));
  const flags = ['--agent', 'command:/bin/sh', '--set', 'agent_sandbox=required', '--yes'];
  expect(await pawl([...INIT, ...flags], { cwd: makeRepo(SUMS), env: { PATH } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/agent_sandbox is "required", but .* is not on PATH/),
  });
});

test('a data set too large to copy is read-only in the sandbox, and is otherwise named in the consent', async (context) => {
  const options = () => ({
    user: busyRepo({ '.gitignore': 'data\n.env\nnode_modules\n', 'data/set': 'x'.repeat(50_000) }),
    settings: { shared_paths: ['data', '.env'], max_copy_mb: 0.02 },
  });
  const confined = await shellTopic(context, 'on', options());
  expect(await confined.play('wc -c < data/set; touch data/set')).toEqual([
    expect.stringMatching(/^50000\n.*Read-only/),
  ]);
  expect(confined.terms[0]).not.toContain('Too large');
  expect((await shellTopic(context, 'off', options())).terms[0]).toContain(
    'Too large to copy (max_copy_mb), and so linked: data.',
  );
});

test('an attempt past a size limit loses, and its files never enter the repository', async (context) => {
  const s = await shellTopic(context, 'off', {
    settings: { number_of_agents: 3, max_attempt_mb: 1, max_attempt_files: 20, output_paths: ['out'] },
  });
  await s.play(
    `head -c 3000000 /dev/urandom > 'model.bin'; git hash-object model.bin > "$SHARED_FOLDER/blob"; ${GAIN}`,
    'mkdir made; for n in $(seq 30); do echo $n > made/$n; done',
    `mkdir out; head -c 3000000 /dev/zero | tee out/result > big.log; ${GAIN}`,
  );
  expect(s.verdicts(1)).toEqual(['too_large', 'too_large', 'merged']);
  expect(s.history(1).losers.map(({ failure_analysis }) => failure_analysis.why)).toEqual([
    'Its files hold 2.86 MB. The largest is model.bin, with 2.86 MB. That is over the limit of 1 (max_attempt_mb).',
    'It changes 30 files, 30 of them in made/. That is over the limit of 20 (max_attempt_files).',
  ]);
  expect(() => git(s.repo, 'cat-file', '-e', read(s.folder, 'blob').trim())).toThrow();
});
