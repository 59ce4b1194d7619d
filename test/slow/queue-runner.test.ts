import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { freePort, startRedis } from '../../bench/workers/fleet.js';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { describeQueue, queueStatus } from '../../src/remote/status.js';
import { read, tempFolder } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { pawl, until } from '../helpers/pawl.js';
import { PASSWORD, SECRET } from '../helpers/queue.js';
import { openRig, scores } from '../remote/rig.js';

describe('measuring', () => {
  it('sends only what a worker lacks, sets up each tree once, and leaves nothing lasting in Redis', async (context) => {
    const rig = await openRig(context, { files: { data: randomBytes(700_000) } });
    const [worker, runner] = [await rig.worker('one'), await rig.coordinator()];
    const next = commit(rig.top, { score: '8\n' });
    const log = join(tempFolder(), 'log');
    const run = (...commits) => runner.run(rig.job(commits, { setup_command: `cat score >> ${log}` }));

    expect(await run(rig.head)).toMatchObject([{ ok: true, score: 7, seed: 0, commit: rig.head, machine: 'one' }]);
    expect(scores(await run(next, rig.head))).toEqual([8, 7]);
    expect(scores(await run(rig.head, next))).toEqual([7, 8]);
    expect(read(log)).toBe('7\n8\n');
    await worker.ended(3);
    rmSync(worker.folder, { recursive: true });
    expect(scores(await run(next))).toEqual([8]);

    const [first, second, third, wiped] = (await worker.ended(4)).map(({ bytes }) => bytes);
    expect(Math.min(first, wiped)).toBeGreaterThan(700_000);
    expect(second).toBeLessThan(1000);
    expect(third).toBe(0);

    await worker.stop();
    await runner.close();
    const redis = rig.queue.client();
    for (const key of await redis.keys('*')) expect([key, await redis.pttl(key)]).not.toEqual([key, -1]);
  });

  it('puts the files in Redis once, however many new workers want different commits', async (context) => {
    const { gate, ...rig } = await openRig(context, { files: { data: randomBytes(100_000) } });
    await Promise.all([rig.worker('a'), rig.worker('b')]);
    const runner = await rig.coordinator();
    gate.shut();
    const jobs = Promise.all([8, 9].map((n) => runner.run(rig.job([commit(rig.top, { score: `${n}\n` })]))));
    await until(() => gate.runs().length === 2);
    gate.open();
    expect(scores((await jobs).flat())).toEqual([8, 9]);
    const redis = rig.queue.client();
    const sizes = await Promise.all((await redis.keys('pawl:chunk:*')).map((key) => redis.strlen(key)));
    expect(sizes.filter((size) => size > 1000)).toHaveLength(1);
  });

  it('routes by tags, runs jobs at once, and shows that in the status', async (context) => {
    const { queue, gate, job, ...rig } = await openRig(context);
    await Promise.all([rig.worker('a', { tags: ['gpu'] }), rig.worker('b', { tags: ['big', 'gpu'] }), rig.worker('c')]);
    const runner = await rig.coordinator({ tags: ['gpu'] });
    expect(await runner.width()).toBe(2);
    gate.shut();
    const jobs = Promise.all([1, 2, 3].map(() => runner.run(job())));
    await until(() => gate.runs().length === 2);
    await expect
      .poll(async () => describeQueue(await queueStatus(queue.url, ['gpu'])), { timeout: 30_000 })
      .toBe(
        `redis://127.0.0.1:${queue.port}: 3 workers, 2 jobs running, 1 waiting
  a: busy, tagged gpu
  b: busy, tagged big gpu
  c: idle, lacks a wanted tag`,
      );
    gate.open();
    expect(new Set((await jobs).flat().map(({ machine }) => machine))).toEqual(new Set(['a', 'b']));
  });

  it("uses the sandbox, and keeps the queue's secret from commands", async (context) => {
    needs(context, 'a sandbox', (await sandboxFault()) === undefined);
    const rig = await openRig(context);
    await rig.worker('one');
    const outside = join(process.env.HOME, 'escaped');
    const benchmark_command = `echo x > ${outside}; test -z "$PAWL_QUEUE_SECRET" && cat score`;
    const runner = await rig.coordinator();
    expect(scores(await runner.run(rig.job(undefined, { sandbox: 'required', benchmark_command })))).toEqual([7]);
    expect(() => read(outside)).toThrow('ENOENT');
  });

  it("links shared paths from the worker's own folder, and names those that it lacks", async (context) => {
    const rig = await openRig(context);
    writeFileSync(join(rig.top, '.env'), '1\n');
    await rig.worker('one', { shared: tempFolder({ model: '9\n' }) });
    const runner = await rig.coordinator();
    const changes = { shared_paths: ['model', '.env'], benchmark_command: 'test ! -e .env && cat model' };
    expect(scores(await runner.run(rig.job(undefined, changes)))).toEqual([9]);
    expect(runner.warnings).toContainEqual(expect.stringMatching(/^Worker one: shared_paths.* without \.env\./));
  });

  it('refuses submodules and LFS files, unless a set-up is there to fetch them', async (context) => {
    const rig = await openRig(context, { files: { '.gitattributes': '*.bin filter=lfs\n', 'big.bin': 'pointer' } });
    git(rig.top, 'update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},vendor`);
    git(rig.top, 'commit', '-qm', 'Add a submodule');
    const commits = [git(rig.top, 'rev-parse', 'HEAD')];
    const runner = await rig.coordinator();
    await expect(runner.run(rig.job(commits))).rejects.toThrow('submodules (vendor) and Git LFS files (big.bin)');
    await rig.worker('one');
    expect(scores(await runner.run(rig.job(commits, { setup_command: 'true' })))).toEqual([7]);
    await runner.warned('setup_command must fetch');
  });

  it('works over TLS, and trusts no unknown certificate', async (context) => {
    needs(context, 'openssl');
    const rig = await openRig(context);
    const [folder, port] = [tempFolder(), await freePort()];
    const [key, cert] = [join(folder, 'key'), join(folder, 'cert')];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext';
    const files = ['subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert];
    execFileSync('openssl', [...request.split(' '), ...files], { stdio: 'ignore' });
    await rig.queue.stop();
    const tls = ['--tls-port', `${port}`, '--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'];
    context.onTestFinished(await startRedis(rig.queue.port, ['--requirepass', PASSWORD, ...tls]));

    const url = `rediss://127.0.0.1:${port}`;
    expect(await queueStatus(url)).toMatchObject({ error: expect.stringContaining('NODE_EXTRA_CA_CERTS') });
    await rig.queue.spawnWorker('tls', ['--queue', url], { NODE_EXTRA_CA_CERTS: cert, PAWL_QUEUE_PASSWORD: PASSWORD });
    expect(await (await rig.coordinator()).run(rig.job())).toMatchObject([{ score: 7, machine: 'tls' }]);
  });
});

describe('failures', () => {
  it('says that Redis is missing, then that a worker is, and waits for both', async (context) => {
    const { queue, ...rig } = await openRig(context);
    await queue.stop();
    const runner = await rig.coordinator({ tags: ['gpu'] });
    const samples = runner.run(rig.job());
    await runner.warned(`Cannot use the queue at redis://127.0.0.1:${queue.port}: connect ECONNREFUSED`);
    expect(await queueStatus(queue.url)).toMatchObject({ reachable: false });
    await queue.start();
    await runner.warned('No worker tagged gpu');
    await rig.worker('late', { tags: ['gpu'] });
    expect(scores(await samples)).toEqual([7]);
    await runner.warned('measuring goes on');
    expect(runner.warnings.join()).not.toContain('w0rd');
  });

  it('names a wrong password without showing it', async (context) => {
    const { queue } = await openRig(context);
    const status = await queueStatus(`redis://:mistaken@127.0.0.1:${queue.port}`);
    expect(status.error).toContain('refused the login');
    expect(JSON.stringify(status)).not.toContain('mistaken');
  });

  it('cancels running and waiting jobs, and goes on afterwards', async (context) => {
    const { gate, job, ...rig } = await openRig(context);
    const [worker, runner] = [await rig.worker('one'), await rig.coordinator()];
    const controller = new AbortController();
    gate.shut();
    const jobs = Promise.allSettled([1, 2].map(() => runner.run(job(), controller.signal)));
    await until(() => gate.runs().length === 1);
    controller.abort('enough');
    expect((await jobs).map(({ reason }) => reason)).toEqual(['enough', 'enough']);
    expect((await worker.ended(1))[0].outcome).toBe('cancelled');
    await gate.ended(gate.runs()[0]);
    gate.open();
    expect(scores(await runner.run(job()))).toEqual([7]);
    expect(gate.runs()).toHaveLength(2);
  });

  it('skips a broken worker, and throws when all are broken', async (context) => {
    const rig = await openRig(context, { lockSeconds: 60 });
    const broken = await rig.worker('broken');
    rmSync(broken.folder, { recursive: true, force: true });
    writeFileSync(broken.folder, 'a file where its folder should be');
    const first = await rig.coordinator();
    await expect(first.run(rig.job())).rejects.toThrow(/No worker can run this job\.\n {2}broken: .*ENOTDIR/);

    await rig.worker('sound');
    const second = await rig.coordinator();
    rig.gate.shut();
    const jobs = Promise.all([1, 2].map(() => second.run(rig.job())));
    await second.warned('Worker broken could not run a job');
    rig.gate.open();
    expect((await jobs).flat()).toMatchObject([{ machine: 'sound' }, { machine: 'sound' }]);
  });

  it('hands a job back on SIGTERM, long before its lock would expire', async (context) => {
    const { queue, gate, ...rig } = await openRig(context, { lockSeconds: 600 });
    const leaving = await queue.spawnWorker('leaving');
    gate.shut();
    const runner = await rig.coordinator();
    const samples = runner.run(rig.job());
    await until(() => gate.runs().length === 1);
    leaving.child.kill('SIGTERM');
    const { code, stderr } = await leaving.done;
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('handed back') });
    expect(stderr).not.toContain('w0rd');
    await gate.ended(gate.runs()[0]);
    gate.open();
    await rig.worker('next');
    expect(await samples).toMatchObject([{ score: 7, machine: 'next' }]);
    expect(runner.warnings.join()).not.toContain('stopped answering');
  });

  it('starts neither side without the secret, and no worker without consent', async (context) => {
    const rig = await openRig(context);
    delete process.env.PAWL_QUEUE_SECRET;
    await expect(rig.coordinator()).rejects.toThrow('PAWL_QUEUE_SECRET is not set');
    const args = ['worker', '--queue', rig.queue.url];
    expect(await pawl([...args, '--yes'])).toMatchObject({ code: 2, stderr: expect.stringContaining('is not set') });
    const unasked = await pawl(args, { env: { PAWL_QUEUE_SECRET: SECRET } });
    expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining('Add --yes') });
  });
});
