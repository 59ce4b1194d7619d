import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { takeBaseline } from '../../src/measure/baseline/baseline.js';
import { checkBenchmark } from '../../src/measure/doctor/doctor.js';
import { explainFailedRun } from '../../src/measure/doctor/explain-failure.js';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { project } from './project.js';

const rules = {
  benchmark_direction: 'higher_is_better',
  min_gain: 0,
  max_pairs: 15,
  guard_metrics: {},
  regression_threshold: 0.05,
};

/** The checks by name, or `refusal` if there is no baseline. */
async function doctor({ repo, top, runner, bench }, settings = {}, editable = []) {
  const context = { runner, bench: { ...bench, ...settings }, rules, seed: 1 };
  const head = git(top, 'rev-parse', 'HEAD');
  const baseline = await takeBaseline(context, head);
  if (baseline.failed) return { refusal: await explainFailedRun(repo, context, baseline.failed) };
  const { checks, pythonPath } = await checkBenchmark({ repo, context, commit: head, editable, baseline });
  return {
    ...Object.fromEntries(checks.map(({ name, status, message }) => [name, `${status}: ${message}`])),
    pythonPath,
  };
}

const SHELL = { 'lib.sh': 'N=4\n', 'bench.sh': '. ./lib.sh; echo $((N + 0))\n' };
const SEALED = { benchmark_command: 'sh bench.sh', sealed_files: ['bench.sh'] };

describe('a sound benchmark', () => {
  it('passes, and the guard and holdout are tried', async () => {
    const fixture = await project(SHELL, SEALED);
    const found = await doctor(fixture, { guard_command: 'test $(sh bench.sh) = 4', holdout_command: 'echo 2' });
    expect(found).toMatchObject({
      benchmark: expect.stringMatching(/^ok: It scores 4 /),
      noise: expect.stringMatching(/^ok: 5 runs agreed/),
      checkout: expect.stringMatching(/^ok: With 1 editable file emptied, the score moves/),
      guard: expect.stringMatching(/^ok/),
      holdout: 'ok: The holdout scores 2.',
      sandbox: expect.stringMatching(/^warning.*"off"/),
    });
    expect(git(fixture.top, 'status', '--porcelain')).toBe('');
  });

  it('gets a warning for a missing or useless guard, and a failure for a failing one', async () => {
    const fixture = await project(SHELL, SEALED);
    expect((await doctor(fixture)).guard).toMatch(/^warning: There is no guard/);
    expect((await doctor(fixture, { guard_command: 'true' })).guard).toMatch(/^warning.*protects nothing/);
    expect((await doctor(fixture, { guard_command: 'false' })).guard).toMatch(/^failed/);
  });

  it('counts a file that the guard lints as the code, not as a script of the commands', async () => {
    const fixture = await project({ ...SHELL, 'example.sh': ':\n' }, SEALED);
    const { checkout } = await doctor(fixture, { guard_command: 'shellcheck lib.sh || true' });
    expect(checkout).toMatch(/^ok: With 2 editable files emptied/);
  });

  it('skips the emptied files when a pass_fail baseline fails, and says why it fails', async () => {
    const fixture = await project(SHELL, { benchmark_format: 'pass_fail' });
    const found = await doctor(fixture, { benchmark_command: 'echo 2 failed; false' });
    expect(found.checkout).toMatch(/^skipped/);
    expect(found.failure).toMatch(/^ok.*code 1\..*2 failed/s);
    expect((await doctor(fixture, { benchmark_command: 'pytset' })).failure).toMatch(/^warning.*pytset.*not found/s);
  });

  it('distinguishes a noisy score that moves from one that ignores the code', async () => {
    const counter = join(tempFolder({ n: '1' }), 'n');
    const noise = `n=$(($(cat ${counter}) * 75 % 65537)); echo $n > ${counter}; . ./lib.sh`;
    const fixture = await project(SHELL);
    const moving = await doctor(fixture, { benchmark_command: `${noise}; echo $((200 + n % 13 + N * 20))` }, [
      'lib.sh',
    ]);
    expect(moving).toMatchObject({
      checkout: expect.stringMatching(/^ok/),
      noise: expect.stringMatching(/least gain/),
    });
    const ignoring = await doctor(fixture, { benchmark_command: `${noise}; echo $((200 + n % 13))` }, ['lib.sh']);
    expect(ignoring.checkout).toMatch(/^failed: The benchmark does not read/);
  });
});

describe("a benchmark that reads the user's own checkout", () => {
  it('is refused for an absolute path, though emptying package.json or its script would break it', async () => {
    const fixture = await project({ ...SHELL, 'package.json': '{}' });
    commit(fixture.top, { 'bench.sh': `. ${fixture.top}/lib.sh; grep -q { package.json && echo $N\n` });
    expect((await doctor(fixture, { benchmark_command: 'sh bench.sh' })).checkout).toMatch(
      /^failed.*Use relative paths/,
    );
  });

  it('is refused for a linked workspace package, unless its node_modules is copied', async () => {
    const fixture = await project({ ...SHELL, 'packages/a/index.js': '1', '.gitignore': 'node_modules/\n' }, SEALED);
    mkdirSync(join(fixture.top, 'node_modules/@org'), { recursive: true });
    symlinkSync('../../packages/a', join(fixture.top, 'node_modules/@org/a'));
    const settings = { shared_paths: ['node_modules'] };
    expect((await doctor(fixture, settings)).checkout).toMatch(/^failed.*node_modules.*copied_paths/);
    expect((await doctor(fixture, { ...settings, copied_paths: ['node_modules'] })).checkout).toMatch(/^ok/);
    expect((await doctor(fixture, settings, ['lib.sh'])).checkout).toMatch(/^ok/);
  });

  it('is redirected to the worktree despite an editable Python install, or refused if that fails', async (context) => {
    needs(context, 'python3');
    const files = {
      'src/pkg/__init__.py': 'N = 4\n',
      'bench.py': 'import pkg\nprint(pkg.N)\n',
      '.gitignore': '.venv\nbuilt.py\n',
    };
    const fixture = await project(files, {
      benchmark_command: '.venv/bin/python bench.py',
      sealed_files: ['bench.py'],
    });
    const { top } = fixture;
    execFileSync('python3', ['-m', 'venv', '--without-pip', join(top, '.venv')]);
    const site = join(top, '.venv/lib', readdirSync(join(top, '.venv/lib'))[0], 'site-packages');
    writeFiles(site, { 'pkg.pth': `${top}/src\n` });
    const redirected = { checkout: expect.stringMatching(/^ok.*PYTHONPATH/), pythonPath: ['src'] };
    expect(await doctor(fixture, { shared_paths: ['.venv'] })).toMatchObject(redirected);

    const elsewhere = join(tempFolder(), 'env');
    symlinkSync(join(top, '.venv'), elsewhere);
    expect(await doctor(fixture, { benchmark_command: `${elsewhere}/bin/python bench.py` })).toMatchObject(redirected);

    commit(top, { 'src/pkg/__init__.py': 'from .built import N\n', 'src/pkg/built.py': 'N = 4\n' });
    expect((await doctor(fixture, { shared_paths: ['.venv'] })).refusal).toContain('not there: src/pkg/built.py');
    const original = { shared_paths: ['.venv'], benchmark_command: `${elsewhere}/bin/python bench.py` };
    expect((await doctor(fixture, original)).checkout).toMatch(/^failed: An editable Python install/);
  });
});

describe('a failed run', () => {
  it('names what a fresh checkout lacks, and the setting that helps', async () => {
    const fixture = await project({ '.gitignore': 'data/\nother/\nnode_modules/\n' });
    writeFiles(fixture.top, { 'data/n': '1', 'other/n': '', 'new.sh': 'echo 1', 'node_modules/a': '' });
    const refusal = async (benchmark_command, more = {}) =>
      (await doctor(fixture, { benchmark_command, ...more })).refusal;
    expect(await refusal('cat data/n')).toMatch(/No such file.*setup_command.*not there: data\. shared_paths/s);
    expect(await refusal('sh new.sh')).toContain('Not committed, and so not there: new.sh.');
    expect(await refusal('sleep 60', { benchmark_timeout_s: 0.05 })).toContain('Raise benchmark_timeout_s');
    expect(await refusal('echo 1', { setup_command: 'false && npm ci', shared_paths: ['node_modules'] })).toContain(
      'Take it out of shared_paths',
    );
  });

  it('says when only the sandbox makes it fail', async (context) => {
    needs(context, 'a working bubblewrap', process.platform === 'linux' && !(await sandboxFault()));
    const server = createServer((socket) => socket.on('error', () => {}).end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close());
    const connect = `require('net').connect(${server.address().port}, '127.0.0.1', () => console.log(1))`;
    const fixture = await project(
      { 'connect.cjs': connect },
      { sandbox: 'auto', benchmark_command: 'node connect.cjs' },
    );
    expect((await doctor(fixture)).refusal).toMatch(/Only the sandbox.*sandbox_network/);
    expect((await doctor(fixture, { benchmark_format: 'pass_fail' })).sandbox).toMatch(/^failed.*Only the sandbox/);
    expect((await doctor(fixture, { sandbox: 'required' })).refusal).toContain('The sandbox may also be the cause');

    const outside = join(tempFolder(), 'x');
    expect((await doctor(fixture, { benchmark_command: `touch ${outside}` })).refusal).toMatch(
      /sandbox.*writable_paths/,
    );
    expect(existsSync(outside)).toBe(false);
  });
});
