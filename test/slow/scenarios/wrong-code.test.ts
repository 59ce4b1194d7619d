// Situations in which a tool can end up measuring something other than the candidate.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { tempFolder, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, SUMS, scenario } from '../../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };
const CHECKED = { ...LEAN, check_benchmark: true, sandbox: 'auto' };
const gain = { entrant: ({ add }) => add('a.txt', -10) };

describe("a benchmark that reads the user's checkout is refused at init", () => {
  test('by an absolute path', async () => {
    const repo = makeRepo(SUMS);
    commit(repo, { 'bench.sh': `cat ${repo}/a.txt\n` });
    await expect(scenario({ repo, settings: CHECKED })).rejects.toThrow(
      /does not read the checkout.*Use relative paths/,
    );
    expect([existsSync(join(repo, '.omc')), git(repo, 'branch', '--list', 'improve/*')]).toEqual([false, '']);
    expect(git(repo, 'worktree', 'list').split('\n')).toHaveLength(1);
  });
});

test('a linked workspace package is measured as it is committed', async () => {
  const repo = makeRepo({
    '.gitignore': 'node_modules\n',
    'packages/core/index.js': 'module.exports = 5;',
    'bench.js': "console.log(String(require('core')));",
  });
  mkdirSync(join(repo, 'node_modules'));
  symlinkSync('../packages/core', join(repo, 'node_modules/core'));
  writeFiles(repo, { 'packages/core/index.js': 'module.exports = 7;' });
  const flags = ['--goal', 'less', '--benchmark', 'node bench.js', '--direction', 'lower', '--agent', 'command:true'];
  const init = await pawl(['init', ...flags, '--yes', '--json'], { cwd: repo });
  expect(init.json(), init.stderr).toMatchObject({ baseline_score: 5 });
});

test("an editable Python install is fixed by putting the checkout's own source first", async (context) => {
  needs(context, 'python3');
  const repo = makeRepo({ 'src/lib/__init__.py': 'N = 100\n', 'bench.py': 'import lib\nprint(lib.N)\n' });
  writeFiles(repo, { 'src/lib/__init__.py': 'N = 7\n' });
  vi.stubEnv('PYTHONPATH', join(repo, 'src'));
  context.onTestFinished(() => void vi.unstubAllEnvs());
  const s = await scenario({ repo, benchmark: 'python3 -B bench.py', guard: undefined, settings: CHECKED });
  expect([s.setUp.baseline_score, s.setUp.checks[0].message]).toEqual([100, expect.stringContaining('scores 100 ')]);
  expect(await s.run({ entrant: ({ write }) => write('src/lib/__init__.py', 'N = 90') })).toMatchObject({
    best_score: 90,
  });
});

describe('what the benchmark needs besides the tracked files', () => {
  test('an ignored .env, installed dependencies and a submodule are there', async () => {
    const bench = '. ./.env; read d <node_modules/dep/n; read s <sub/n; read a <a.txt; echo $((a + E + d + s))\n';
    const repo = makeRepo({
      ...SUMS,
      '.gitignore': '.env\nnode_modules/\n',
      '.env': 'E=1\n',
      'node_modules/dep/n': '2\n',
      'bench.sh': bench,
    });
    git(repo, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', makeRepo({ n: '4\n' }), 'sub');
    commit(repo);
    const s = await scenario({ repo, settings: CHECKED });
    expect(await s.run(gain)).toMatchObject({ baseline_score: 107, best_score: 97 });
    expect(git(repo, 'diff', '--name-only', 'trunk', BRANCH)).toBe('a.txt');
  });

  test('LFS files are there', async (context) => {
    needs(context, 'git-lfs');
    const repo = makeRepo(SUMS);
    git(repo, 'lfs', 'install', '--local');
    git(repo, 'lfs', 'track', 'c.txt');
    commit(repo, { 'c.txt': '7\n' });
    const s = await scenario({ repo, settings: CHECKED });
    expect(await s.run(gain)).toMatchObject({ baseline_score: 207, best_score: 197 });
  });

  test('for anything else, init names the setting that helps', async () => {
    const files = { '.gitignore': 'data/\n', 'data/n': '1\n', 'bench.sh': 'cat data/n && cat a.txt\n' };
    await expect(scenario({ files, settings: CHECKED })).rejects.toThrow('shared_paths');
  });
});

test('a shallow clone on a detached HEAD, with no main and no remote, starts from what is checked out', async () => {
  const source = makeRepo(SUMS);
  commit(source, { 'a.txt': '70\n' });
  const repo = tempFolder();
  git(repo, 'clone', '-q', '--depth', '1', `file://${source}`, '.');
  git(repo, 'remote', 'remove', 'origin');
  git(repo, 'checkout', '-q', '--detach');
  commit(repo, { 'b.txt': '50\n' });
  const s = await scenario({ repo, settings: { ...CHECKED, number_of_agents: 2 } });
  expect(await s.run({ entrant: ({ entrant, add }) => add(entrant === 1 ? 'a.txt' : 'c.txt', -10) })).toMatchObject({
    baseline_score: 220,
    best_score: 200,
  });
});

test('a repository with no commits says so', async () => {
  const repo = tempFolder(SUMS);
  git(repo, 'init', '-q');
  await expect(scenario({ repo })).rejects.toThrow('has no commits yet');
});

test('in a sub-folder of a monorepo, commands and patterns start from that folder', async () => {
  const top = makeRepo({ 'bench.sh': 'exit 1\n', 'a.txt': '1\n' });
  const repo = writeFiles(join(top, 'libs/résumé parser'), SUMS);
  commit(top);
  const s = await scenario({ repo, scope: ['*.txt'], settings: { ...CHECKED, number_of_agents: 3 } });
  await s.run({ entrant: ({ entrant, write }) => write(['a.txt', 'bench.sh', '../../a.txt'][entrant - 1], 90) });
  expect(s.root).toBe(join(top, '.omc/self-improve/topics/default'));
  expect(s.verdicts(1)).toEqual(['merged', 'sealed_file_violation', 'scope_error']);
  expect(await s.run(gain, { repo: top })).toMatchObject({ best_score: 280 });
});

test('a server that the benchmark leaves on a fixed port is gone before the next run', async () => {
  const probe = createServer();
  await new Promise((resolve) => probe.listen(0, '127.0.0.1', resolve));
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  const files = {
    'server.js': `require('net').createServer().listen(${port}, '127.0.0.1', () => require('fs').writeFileSync(process.env.TMPDIR + '/up', ''));`,
    'bench.sh': 'node server.js & while [ ! -e "$TMPDIR/up" ]; do kill -0 $! || exit 1; sleep 0.02; done; cat a.txt\n',
  };
  const s = await scenario({ files, settings: { ...LEAN, benchmark_timeout_s: 60 } });
  expect(await s.run(gain)).toMatchObject({ best_score: 90 });
});

test('a result file from an earlier run is not read', async () => {
  const files = { 'bench.sh': 'read b <b.txt; [ "$b" = 100 ] && cat a.txt >"$PAWL_RESULT_FILE"; exit 0\n' };
  const s = await scenario({ files, settings: LEAN });
  await s.run({ entrant: ({ write }) => write('b.txt', 5) });
  expect(s.history(1).losers).toMatchObject([{ score: null, failure_analysis: { category: 'benchmark_parse_error' } }]);
});
