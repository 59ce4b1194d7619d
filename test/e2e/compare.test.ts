import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';

function twoCommits(before, after) {
  const folder = makeRepo(before);
  commit(folder, after);
  return folder;
}

const compare = (cwd, ...flags) => pawl(['compare', 'HEAD~1', 'HEAD', ...flags], { cwd });
const worktrees = (folder) => git(folder, 'worktree', 'list').split('\n');

test('compares commits from a sub-folder with its ignored files, and leaves nothing behind', async () => {
  const start = { '.gitignore': '.env\n', 'my lib/score': '200\n' };
  const folder = twoCommits(start, { 'my lib/score': '150\n' });
  writeFiles(folder, { 'my lib/.env': 'FILE=score\n', 'my lib/score': 'not committed\n' });
  const flags = ['--benchmark', '. ./.env && cat $FILE', '--direction', 'lower', '--topic', 'any'];
  const result = await compare(folder, '-C', 'my lib', ...flags, '--json', '--strict');
  expect(result.code, result.stderr).toBe(0);
  expect(result.json()).toMatchObject({
    verdict: 'better',
    a: { score: 200, samples: expect.arrayContaining([200]) },
    b: { score: 150, commit: git(folder, 'rev-parse', 'HEAD') },
    gain: 50,
    interval: [50, 50],
  });
  expect(worktrees(folder)).toHaveLength(1);
  expect(git(folder, 'status', '--porcelain')).toBe(' M "my lib/score"');
});

test('--strict fails on worse, and a format that auto finds can imply the direction', async () => {
  const line = (nanoseconds) => ({ out: `BenchmarkSort-8 \t 1000\t ${nanoseconds} ns/op\nPASS\n` });
  const result = await compare(twoCommits(line(1000), line(1500)), '--benchmark', 'cat out', '--strict');
  expect(result.stdout).toContain('B is worse than A, by 500 ns (50%).');
  expect(result.code).toBe(1);
});

test('a side with no score is an error that quotes it', async () => {
  const folder = twoCommits({ 'run.sh': 'echo 1' }, { 'run.sh': 'echo broken pipe dream >&2; exit 3' });
  const result = await compare(folder, '--benchmark', 'sh run.sh', '--direction', 'higher', '--json');
  expect([result.code, result.stdout]).toEqual([1, '']);
  expect(result.stderr).toMatch(/B \(\w+\) has no score.*broken pipe dream/s);
  expect(worktrees(folder)).toHaveLength(1);
});

test('an editable Python install does not make both sides the same', async (context) => {
  needs(context, 'python3');
  const folder = twoCommits({ 'src/lib.py': 'N = 200\n' }, { 'src/lib.py': 'N = 150\n' });
  const flags = [
    '--benchmark',
    'python3 -Bc "import lib; print(lib.N)"',
    '--direction',
    'lower',
    '--set',
    'max_pairs=1',
  ];
  const env = { PYTHONPATH: join(folder, 'src') };
  const { a, b } = (await pawl(['compare', 'HEAD~1', 'HEAD', ...flags, '--json'], { cwd: folder, env })).json();
  expect([a.score, b.score]).toEqual([200, 150]);
});

test("the checkout's absolute path gets a warning, and a linked workspace package is each commit's own", async () => {
  const folder = twoCommits({ '.gitignore': 'node_modules/\n', 'lib/n': '2' }, { 'lib/n': '1' });
  const run = (path) => compare(folder, '--benchmark', `cat ${path}`, '--direction', 'lower', '--set', 'max_pairs=1');
  expect((await run(join(folder, 'lib/n'))).stderr).toMatch(/Warning: .*use relative paths/);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync('../lib', join(folder, 'node_modules/lib'));
  expect((await run('node_modules/lib/n')).stdout).toMatch(/^A .* 2\nB .* 1\n/);
});

test.each([
  [['--format', 'number'], /Add --direction/],
  [['--json', '--markdown'], /cannot be used with/],
  [['--set', 'max_pair=3'], /no setting max_pair\b.*max_pairs/],
  [['--set', 'max_pairs=none'], /max_pairs: expected a whole number/],
])('refuses %j', async (flags, message) => {
  const result = await compare(twoCommits({ a: '1' }, { a: '2' }), '--benchmark', 'cat a', ...flags);
  expect([result.code, result.stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('Ctrl-C ends the benchmark and removes the worktrees', async () => {
  const folder = twoCommits({ a: '1' }, { a: '2' });
  const started = join(tempFolder(), 'started');
  const flags = ['--benchmark', `touch ${started}; sleep 600`, '--format', 'time', '--set', 'sandbox=off'];
  const { child, done } = startPawl(['compare', 'HEAD~1', 'HEAD', ...flags], { cwd: folder });
  await until(() => existsSync(started));
  child.kill('SIGINT');
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('Stopped by SIGINT') });
  expect(worktrees(folder)).toHaveLength(1);
});

const MARKUP = '<img/src=x>|[a](http://b)`c`*d*';
const rendered = (markdown) => new MarkdownIt({ html: true, linkify: true }).render(markdown);

test("--markdown gives the verdict, the scores and the cases, and the benchmark's text stays text", async () => {
  const suite = (slow) => ({ out: `BenchmarkA${MARKUP} 10 ${slow} ns/op\nBenchmarkB 10 1000 ns/op\n` });
  const result = await compare(
    twoCommits(suite(1000), suite(4000)),
    '--benchmark',
    'cat out',
    '--markdown',
    '--strict',
  );
  expect(result.code).toBe(1);
  expect(result.stdout).toMatch(/^## B is worse than A/);
  expect(result.stdout).toMatch(/\| A \| HEAD\\~1 \| \w{10} \| 1 µs \|\n\| B \| HEAD \| \w{10} \| 2 µs \|/);
  expect(result.stdout).toMatch(/B over A: 2.00×.*## Each case.*\| 4.00× \| exact \| worse \|.*not compared/s);
  expect(rendered(result.stdout)).toContain('<td>BenchmarkA&lt;img/src=x&gt;|[a](');
  expect(rendered(result.stdout)).not.toMatch(/<(img|a|em)\b/);
});

test('--markdown shows changed output as code, and --strict fails on it', async () => {
  const folder = twoCommits({ out: 'one\n' }, { out: `\`\`\`\n\r# ${MARKUP}\n` });
  const flags = ['--benchmark', 'echo 1', '--direction', 'lower', '--same-output', 'cat out', '--markdown'];
  const [plain, strict] = await Promise.all([compare(folder, ...flags), compare(folder, ...flags, '--strict')]);
  expect([plain.code, strict.code]).toEqual([0, 1]);
  expect(rendered(strict.stdout)).toMatch(/^<h2>B changes the output.*<pre><code>[^<]*- one[^<]*&lt;img/s);
  expect(rendered(strict.stdout)).not.toMatch(/<(img|a|h1)\b/);
});
