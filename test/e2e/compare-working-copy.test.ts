import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { sha256 } from '../../src/system/text.js';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';
import { openQueue } from '../helpers/queue.js';

/** The score is the sum of the numbers in all `.n` files, so it shows which files a side had. */
const SUM = "find . -name '*.n' -exec cat {} + | awk '{ sum += $1 } END { print sum }'";
const flagsFor = (benchmark) => ['--benchmark', benchmark, '--direction', 'lower', '--set', 'max_pairs=2'];

/** Every file and folder, with its time and content. Git may renew the time of an object that it has already. */
function stamps(folder) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const stats = lstatSync(join(folder, name), { bigint: true });
    const time = /\.git\/(.*\/)?(objects\/|sharedindex)/.test(name) ? '' : stats.mtimeNs;
    return `${name} ${stats.mode} ${time} ${stats.isFile() ? sha256(readFileSync(join(folder, name))) : ''}`;
  });
}

const leftovers = () => readdirSync(tmpdir()).filter((name) => name.startsWith('pawl-'));

/** Compares the working copy with HEAD, and checks that nothing under `watched` changed. */
async function compare(cwd, { benchmark = SUM, flags = ['--json'], watched = cwd } = {}) {
  const before = stamps(watched);
  const result = await pawl(['compare', 'HEAD', ...flagsFor(benchmark), ...flags], { cwd });
  expect(stamps(watched)).toEqual(before);
  expect(leftovers()).toEqual([]);
  return result;
}

async function scores(cwd, options?) {
  const result = await compare(cwd, options);
  expect(result.code, result.stderr).toBe(0);
  return [result.json().a.score, result.json().b.score];
}

test('B has staged, unstaged, deleted and new files, and none that is ignored or installed', async () => {
  const cwd = makeRepo({ '.gitignore': 'ignored*\n', 'staged.n': '1\n', 'edited.n': '10\n', 'deleted.n': '100\n' });
  writeFiles(cwd, { 'edited.n': '70\n' });
  git(cwd, 'stash');
  writeFiles(cwd, { 'staged.n': '9\n', 'ignored-forced.n': '1000\n', 'intent.n': '10000\n' });
  git(cwd, 'add', '-f', 'staged.n', 'ignored-forced.n');
  git(cwd, 'add', '-N', 'intent.n');
  git(cwd, 'update-index', '--split-index');
  writeFiles(cwd, { 'staged.n': '2\n', 'edited.n': '20\n', 'new é/-new.n': '100000\n', 'run.sh': '' });
  chmodSync(join(cwd, 'run.sh'), 0o755);
  symlinkSync('run.sh', join(cwd, 'link'));
  rmSync(join(cwd, 'deleted.n'));
  const leftOut = ['ignored.n', '.omc/state.n', '__pycache__/x.n', 'node_modules/x/index.js', '.venv/pyvenv.cfg'];
  writeFiles(cwd, Object.fromEntries(leftOut.map((path) => [path, '5000000\n'])));
  const benchmark = `cat node_modules/x/index.js >&2 && git log -1 >&2 && { test ! -e run.sh || ./link; } && ${SUM}`;
  const result = await compare(cwd, { benchmark });
  expect(result.json(), result.stderr).toMatchObject({ verdict: 'worse', a: { score: 111 }, b: { score: 111022 } });
  expect(result.json().working_copy).toEqual({
    head: git(cwd, 'rev-parse', 'HEAD'),
    uncommitted: [
      'deleted.n',
      'edited.n',
      'ignored-forced.n',
      'intent.n',
      'link',
      'new é/-new.n',
      'run.sh',
      'staged.n',
    ],
  });
});

test('the output says that B is the working copy, and whether that is clean', async () => {
  const cwd = makeRepo({ 'a.n': '2\n' });
  const clean = await compare(cwd, { flags: [] });
  expect(clean.stdout).toContain(
    'B is the working copy, which has no uncommitted changes.\nA and B are the same commit.',
  );
  writeFiles(cwd, { 'a.n': '1\n' });
  const { stdout } = await compare(cwd, { flags: [] });
  expect(stdout).toMatch(/^B {2}working copy {2}uncommitted {2}1$/m);
  expect(stdout).toContain('B is the working copy, with uncommitted changes to a.n.\nB is better than A');
  writeFiles(cwd, { 'new/b.n': '1\n' });
  const failed = await compare(cwd, { benchmark: 'grep 2 a.n' });
  expect(failed.stderr).not.toContain('Not committed');
  expect([failed.code, failed.stderr]).toEqual([1, expect.stringContaining('B (the working copy) has no score')]);
});

test('edits behind index flags count, and files outside a sparse checkout are not deleted', async () => {
  const cwd = makeRepo({ 'in/skipped.n': '1\n', 'in/assumed.n': '10\n', 'in/gone.n': '100\n', 'out/far.n': '1000\n' });
  git(cwd, 'sparse-checkout', 'set', '--cone', '--sparse-index', 'in');
  git(cwd, 'update-index', '--skip-worktree', 'in/skipped.n');
  git(cwd, 'update-index', '--assume-unchanged', 'in/assumed.n', 'in/gone.n');
  writeFiles(cwd, { 'in/skipped.n': '2\n', 'in/assumed.n': '20\n' });
  rmSync(join(cwd, 'in/gone.n'));
  expect(await scores(cwd)).toEqual([1111, 1022]);
});

test('a merge in progress is measured as the files are, from a sub-folder of a linked worktree', async () => {
  const top = tempFolder();
  const main = join(top, 'with:colon');
  git(top, 'clone', '-q', makeRepo({ 'sub/a.n': '1\n', 'sub/b.n': '10\n', 'above.n': '5000\n' }), main);
  git(main, 'worktree', 'add', '-q', '-b', 'side', '../linked');
  const linked = join(top, 'linked');
  commit(main, { 'sub/a.n': '2\n', 'sub/b.n': '20\n', 'sub/merged.n': '100\n' });
  commit(linked, { 'sub/a.n': '3\n', 'sub/b.n': '30\n' });
  expect(() => git(linked, 'merge', 'trunk')).toThrow();
  writeFiles(linked, { 'sub/a.n': '4\n' });
  rmSync(join(linked, 'sub/b.n'));
  expect(await scores(join(linked, 'sub'), { watched: top })).toEqual([33, 104]);
});

test("a submodule's edits count, and a nested repository is named and keeps its history", async () => {
  const cwd = makeRepo({ 'a.n': '1\n' });
  git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', makeRepo({ 'b.n': '10\n' }), 'lib');
  commit(cwd);
  expect((await compare(cwd)).json().working_copy.uncommitted).toEqual([]);
  commit(join(cwd, 'lib'), { 'b.n': '20\n' });
  writeFiles(cwd, { 'lib/new.n': '100\n' });
  git(cwd, 'clone', '-q', makeRepo({ 'c.n': '1000\n' }), 'nested');
  const result = await compare(cwd);
  expect(result.json(), result.stderr).toMatchObject({ a: { score: 11 }, b: { score: 121 } });
  expect(result.stderr).toContain('nested/ is a git repository of its own');
  rmSync(join(cwd, 'lib'), { recursive: true });
  writeFiles(cwd, { lib: 'A file now.\n' });
  expect((await compare(cwd)).json().working_copy.uncommitted).toEqual(['lib']);
});

test('files pass through filters and Git LFS', async (context) => {
  needs(context, 'git-lfs');
  const cwd = makeRepo({});
  git(cwd, 'lfs', 'install', '--local');
  git(cwd, 'config', 'filter.swap.clean', 'tr 12 21');
  git(cwd, 'config', 'filter.swap.smudge', 'tr 12 21');
  commit(cwd, { '.gitattributes': 'big.n filter=lfs\nswap.n filter=swap\n', 'big.n': '10\n', 'swap.n': '1\n' });
  writeFiles(cwd, { 'big.n': '30\n', 'swap.n': '200\n' });
  // Git LFS stores each version that it sees, even for `git diff`.
  expect(await scores(cwd, { watched: join(cwd, '.git/refs') })).toEqual([11, 230]);
});

test('no cache folder is made in node_modules, and a tool that needs one gets the remedy', async (context) => {
  needs(context, 'a sandbox', (await sandboxFault()) === undefined);
  const cwd = writeFiles(makeRepo({ 'a.n': '1\n' }), { 'a.n': '2\n', 'node_modules/x/index.js': '' });
  const benchmark = 'mkdir -p node_modules/.cache/tool && cat a.n';
  expect((await compare(cwd, { benchmark })).stderr).toContain('Run `mkdir node_modules/.cache`');
  mkdirSync(join(cwd, 'node_modules/.cache'));
  expect(await scores(cwd, { benchmark })).toEqual([1, 2]);
});

test('too much uncommitted work is refused by name, unless it is shared or the limit is raised', async () => {
  const cwd = writeFiles(makeRepo({ 'a.n': '1\n' }), { 'data/big.bin': Buffer.alloc(2 ** 21), 'b.n': '1\n' });
  const limit = ['--json', '--set', 'max_attempt_mb=1'];
  const refused = await compare(cwd, { flags: limit });
  expect([refused.code, refused.stdout]).toEqual([1, '']);
  expect(refused.stderr).toMatch(/The largest is data\/big.bin, with 2 MB.*--set max_attempt_mb=N/s);
  expect(await scores(cwd, { flags: [...limit, '--set', 'shared_paths=["data/"]'] })).toEqual([1, 2]);
});

test('Ctrl-C leaves the repository as it was', async () => {
  const cwd = writeFiles(makeRepo({ 'a.n': '1\n' }), { 'a.n': '2\n', 'new.n': '1\n' });
  const [before, started] = [stamps(cwd), join(tempFolder(), 'started')];
  const flags = flagsFor(`if test -e new.n; then touch ${started}; sleep 600; fi; echo 1`);
  const { child, done } = startPawl(['compare', 'HEAD', ...flags, '--set', 'sandbox=off'], { cwd });
  await until(() => existsSync(started));
  child.kill('SIGINT');
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('Stopped by SIGINT') });
  expect([stamps(cwd), leftovers()]).toEqual([before, []]);
});

test('workers measure the working copy', async (context) => {
  const queue = await openQueue(context);
  await queue.spawnWorker('only');
  const cwd = writeFiles(makeRepo({ 'a.n': '1\n' }), { 'new.n': '10\n' });
  expect(await scores(cwd, { flags: ['--json', '--queue', queue.url] })).toEqual([1, 11]);
});
