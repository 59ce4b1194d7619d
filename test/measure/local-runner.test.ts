import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { openPool, poolFolder } from '../../src/git/pool/pool.js';
import { createLocalRunner } from '../../src/measure/local/local-runner.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { until } from '../helpers/pawl.js';
import { project } from './project.js';

const scores = (samples) => samples.map((sample) => (sample.ok ? sample.score : sample.failure));

describe('a run', () => {
  it('measures the commit, in a sub-folder, and not the uncommitted edits', async () => {
    const subfolder = 'libs/résumé parser';
    const { top, head, job } = await project({ [`${subfolder}/score`]: '5\n' }, { subfolder });
    const next = commit(top, { [`${subfolder}/score`]: '-2\n' });
    writeFiles(top, { [`${subfolder}/score`]: '99\n' });
    expect(scores(await job([head, next, head]))).toEqual([5, -2, 5]);
    git(top, 'rm', '-qrf', 'libs');
    expect(scores(await job([commit(top)]))).toEqual(['logic_error']);
  });

  it('gets a seed, a result file and a temporary folder of its own, and no keys', async () => {
    const { once } = await project();
    vi.stubEnv('OPENAI_API_KEY', 'not-a-real-key');
    expect(await once('test -z "$OPENAI_API_KEY" && echo $PAWL_SEED')).toMatchObject({ score: 7 });
    vi.unstubAllEnvs();
    expect(await once('echo 3 > "$PAWL_RESULT_FILE"; touch "$TMPDIR/x"; echo 4')).toMatchObject({ score: 3 });
    expect(await once('ls "$TMPDIR" | wc -l')).toMatchObject({ score: 0 });
    expect(await once('mkfifo "$PAWL_RESULT_FILE"; echo 4')).toMatchObject({ score: 4 });
    expect(readdirSync(tmpdir()).filter((name) => name.startsWith('pawl-'))).toEqual([]);
  });

  it('names each way of failing', async () => {
    const { once, job } = await project();
    expect(await once('echo 5; echo broke >&2; exit 3')).toMatchObject({ failure: 'logic_error', output: '5\nbroke' });
    expect(await once('echo words')).toMatchObject({ failure: 'benchmark_parse_error' });
    expect(await once('echo MemoryError >&2; exit 1')).toMatchObject({ failure: 'oom' });
    expect(await once('echo 1', { setup_command: 'exit 4' })).toMatchObject({
      failure: 'logic_error',
      message: 'setup_command exited with code 4.',
    });
    const checks = [{ command: 'guard' }, { command: 'holdout' }];
    expect(scores(await job(checks, { guard_command: 'false', holdout_command: 'echo 8' }))).toEqual([
      'guard_failed',
      8,
    ]);
    await expect(job(checks)).rejects.toThrow('guard_command is not set');
  });

  it('scores a pass_fail failure, but never a timeout or a kill', async () => {
    const { once } = await project({}, { benchmark_format: 'pass_fail' });
    expect(await once('exit 1')).toMatchObject({ ok: true, score: 0 });
    expect(await once('sleep 60 & sleep 60', { benchmark_timeout_s: 0.1 })).toMatchObject({ failure: 'timeout' });
    expect(await once('kill -9 $$')).toMatchObject({ failure: 'oom' });
  });

  it('keeps only the end of endless output, and reads no half line', async () => {
    const { once } = await project();
    const endless = await once('yes', { benchmark_timeout_s: 0.2 });
    expect(endless.failure).toBe('timeout');
    expect(endless.output.length).toBeLessThan(5000);
    expect(await once("printf x; head -c 9000000 /dev/zero | tr '\\0' 0")).toMatchObject({ ok: false });
  });

  it('stops on request, and the next run starts clean', async () => {
    const { head, job, once, folder } = await project();
    const stop = new AbortController();
    const running = job([head], { benchmark_command: 'touch left; sleep 60' }, stop.signal);
    await until(() => existsSync(join(folder, 'measure-1/left')));
    stop.abort(new Error('stopped'));
    await expect(running).rejects.toThrow('stopped');
    expect(await once('ls | wc -l')).toMatchObject({ score: 1 });
  });
});

describe('set-up and leftovers', () => {
  it('sets each tree up once, and drops the one used longest ago', async () => {
    const log = join(tempFolder(), 'log');
    const settings = { setup_command: `cat score >> ${log}; cp score built`, benchmark_command: 'cat built' };
    const { top, head, job } = await project({}, settings, { slots: 2 });
    const [sameTree, two, three] = [commit(top), commit(top, { score: '2\n' }), commit(top, { score: '3\n' })];
    expect(scores(await job([head, two, two, sameTree]))).toEqual([1, 2, 2, 1]);
    expect(scores([...(await job([three, head])), ...(await job([two]))])).toEqual([3, 1, 2]);
    expect(read(log)).toBe('1\n2\n3\n2\n');
  });

  it('lets nothing that a run leaves reach the next, except cache_paths', async () => {
    const benchmark_command = 'echo x >> score; echo x >> memo; mkfifo pipe && cat score memo | wc -l';
    const { top, head, job } = await project({ '.gitignore': 'memo\ntarget/\n' }, {}, { slots: 1 });
    const other = commit(top, { other: '' });
    expect(scores(await job([head, head, head], { benchmark_command }))).toEqual([3, 3, 3]);
    const cached = {
      benchmark_command: 'mkdir -p target; echo >> target/n; wc -l < target/n',
      cache_paths: ['target'],
    };
    expect(scores([...(await job([head, head], cached)), ...(await job([other], cached))])).toEqual([1, 2, 3]);
  });

  it("keeps set-up's edits, and sets up again when a run consumed its output", async () => {
    const { head, job } = await project({}, { setup_command: 'echo 6 > score; touch built' });
    expect(scores(await job([head, head]))).toEqual([6, 6]);
    expect(scores(await job([head, head], { benchmark_command: 'rm built && cat score' }))).toEqual([6, 6]);
  });

  it('notices that its worktree was deleted, or used by another process', async () => {
    const { top, repo, head, job, folder, once } = await project();
    await job([head]);
    await openPool(repo, folder)
      .slot('measure-1')
      .reset(commit(top, { score: '2\n' }));
    expect(scores(await job([head]))).toEqual([1]);
    rmSync(folder, { recursive: true });
    expect(scores(await job([head]))).toEqual([1]);
    expect(await once('rm -rf "$PWD"; echo 1')).toMatchObject({ failure: 'infrastructure' });
    expect(scores(await job([head]))).toEqual([1]);
  });

  it('brings shared paths in, and puts back what a run removed', async () => {
    const { top, once } = await project({ '.gitignore': '.env\n' }, { shared_paths: ['.env', 'absent'] });
    writeFileSync(join(top, '.env'), '42\n');
    expect(await once('cat .env; rm .env')).toMatchObject({ score: 42 });
    expect(await once('cat .env; rm -r .git')).toMatchObject({ score: 42 });
    expect(await once('git show HEAD:score')).toMatchObject({ score: 1 });
  });

  it('measures one job at a time on a machine', async () => {
    const busy = join(tempFolder(), 'busy');
    const { repo, head, job, bench } = await project(
      {},
      { benchmark_command: `mkdir ${busy} && sleep 0.1 && rmdir ${busy} && echo 1` },
    );
    const other = createLocalRunner({ repo, folder: poolFolder(repo, 'other') });
    const runs = [1, 2].map((seed) => ({ commit: head, command: 'benchmark', seed }));
    expect(scores((await Promise.all([job(runs), other.run({ bench, runs })])).flat())).toEqual([1, 1, 1, 1]);
  });
});

describe('sealed files during a run', () => {
  const files = { 'tests/ü.txt': 'expected\n', 'tests/run.sh': '', '.gitignore': '*.log\n' };
  const sealed_files = ['tests', '**/conftest.py'];

  it('may not be changed, restored, removed or added to', async () => {
    const { once } = await project(files, { sealed_files });
    const restored = 'cp -p tests/ü.txt "$TMPDIR/x"; echo 0 > tests/ü.txt; cp -p "$TMPDIR/x" tests/ü.txt';
    for (const act of [
      'echo >> tests/ü.txt',
      restored,
      'rm -r tests',
      'touch tests/new',
      'mkdir a; touch a/conftest.py',
    ]) {
      expect(await once(`${act}; echo 1`), act).toMatchObject({ failure: 'sealed_file_violation' });
    }
    expect(await once('cat tests/* | wc -l')).toMatchObject({ score: 1 });
    expect(await once('echo 1', { setup_command: 'echo 0 > tests/ü.txt' })).toMatchObject({
      message: 'setup_command wrote to what is sealed: tests/ü.txt.',
    });
  });

  it('may get bytecode, ignored output and what set-up builds', async () => {
    const { once } = await project(files, { sealed_files, setup_command: 'touch tests/built; chmod +x tests/run.sh' });
    const command = 'mkdir tests/__pycache__; touch tests/__pycache__/a.pyc tests/out.log; tests/run.sh && echo 1';
    expect(scores([await once(command), await once(command)])).toEqual([1, 1]);
  });
});

it('what set-up builds into the copy of a shared path is there for every run', async () => {
  const { top, job } = await project({ '.gitignore': 'deps\n' });
  writeFiles(top, { 'deps/built': '1\n' });
  const bench = {
    sandbox: 'off',
    shared_paths: ['deps'],
    setup_command: 'echo 2 >deps/built',
    benchmark_command: 'cat deps/built',
  };
  expect([scores(await job([{}, {}], bench)), read(top, 'deps/built')]).toEqual([[2, 2], '1\n']);
});

it.each([
  [
    'hyperfine',
    'echo "Benchmark 1: a"; echo "  Time (abs ≡): 1.0 ms"; echo "  Warning: Ignoring non-zero exit code." >&2',
  ],
  [
    'JMH',
    `echo '[{"benchmark":"a.B.c","mode":"avgt","primaryMetric":{"score":1,"scoreUnit":"ns/op"}}]' >"$PAWL_RESULT_FILE"; echo '# JMH version: 1.37'; echo '<failure>'`,
  ],
])('a failure that %s reports outside its results gives no score', async (_, command) => {
  const { once } = await project();
  expect(await once(command, { benchmark_format: 'auto' })).toMatchObject({
    message: expect.stringContaining('reports a failure'),
  });
});
