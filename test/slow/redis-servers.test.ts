import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { freePort } from '../../bench/workers/fleet.js';
import { queueStatus } from '../../src/remote/status.js';
import { tempFolder } from '../helpers/files.js';
import { commit } from '../helpers/git.js';
import { pawl, until } from '../helpers/pawl.js';
import { openRig, scores } from '../remote/rig.js';

const compare = ({ top, queue }) =>
  pawl(['compare', 'HEAD~', 'HEAD', '--benchmark', 'cat score', '--direction', 'lower', '--queue', queue.url], {
    cwd: top,
  });

describe('a Redis that cannot carry the queue', () => {
  const cluster = async () => [
    ...['--cluster-enabled', 'yes', '--cluster-port', String(await freePort())],
    ...['--cluster-config-file', join(tempFolder(), 'nodes.conf')],
  ];

  it.for([
    { fault: 'cluster mode', args: cluster, said: 'cluster-enabled no' },
    { fault: 'a disabled INFO', args: () => ['--rename-command', 'info', ''], said: 'no command INFO' },
    { fault: 'an ACL without INFO', rule: '-info', said: 'ACL denies INFO' },
    { fault: 'an ACL without scripts', rule: '-@scripting', said: 'ACL denies EVAL' },
    { fault: 'an ACL without channels', rule: 'resetchannels', said: 'ACL denies SUBSCRIBE' },
  ])('ends both sides with one line: $fault', async ({ args, rule, said }, context) => {
    const rig = await openRig(context, { redisArgs: await args?.() });
    if (rule) await rig.queue.client().acl('SETUSER', 'default', rule);
    commit(rig.top, { score: '6\n' });
    const refusal = { code: 1, stderr: expect.stringMatching(`^pawl: Cannot use the queue at .*${said}.*\n$`) };
    const ends = await Promise.all([compare(rig), pawl(['worker', '--queue', rig.queue.url, '--yes'])]);
    expect(ends).toMatchObject([refusal, refusal]);
    if (rule !== 'resetchannels') expect((await queueStatus(rig.queue.url)).error).toContain(said);
  });

  it('ends both sides when an ACL changes during a job, and works with the rules that it names', async (context) => {
    const { queue, gate, ...rig } = await openRig(context);
    const admin = queue.client();
    await admin.acl('SETUSER', 'pawl', 'on', '>word');
    const url = `redis://pawl:word@127.0.0.1:${queue.port}`;
    const [, rules] = (await queueStatus(url)).error.match(/`(.*)`/);
    await admin.acl('SETUSER', 'pawl', ...rules.split(' '));
    const [worker, runner] = [await queue.spawnWorker('one', ['--queue', url]), await rig.coordinator({ url })];
    expect(scores(await runner.run(rig.job()))).toEqual([7]);

    gate.shut();
    const failure = runner.run(rig.job()).catch((error) => error.message);
    await until(() => gate.runs().length === 2);
    await admin.acl('SETUSER', 'pawl', '-publish', '-set');
    expect(await failure).toContain('ACL denies');
    expect(await worker.done).toMatchObject({ code: 1, stderr: expect.stringContaining('ACL denies') });
    await gate.ended(gate.runs()[1]);
  });
});

describe('a Redis with little memory', () => {
  it.for([
    { bundle: 'larger than the limit', policy: 'noeviction', sizes: [7e6, 0] },
    { bundle: 'larger than what is free', policy: 'noeviction', sizes: [6e6, 0] },
    { bundle: 'that evicts its own start', policy: 'volatile-ttl', sizes: [6e6, 0] },
    { bundle: 'that evicts the one before it', policy: 'allkeys-lru', sizes: [3e6, 3e6] },
  ])('refuses a bundle $bundle, and takes it once there is room', async ({ policy, sizes }, context) => {
    const redisArgs = ['--maxmemory', '6mb', '--maxmemory-policy', policy];
    const rig = await openRig(context, { redisArgs, files: { data: randomBytes(sizes[0]) } });
    const job = rig.job([rig.head, commit(rig.top, { more: randomBytes(sizes[1]) })]);
    const [worker, runner] = [await rig.worker('one'), await rig.coordinator()];
    await expect(runner.run(job)).rejects.toThrow(/does not fit.*which has 6 MiB in all\. Raise its maxmemory/);
    const redis = rig.queue.client();
    if (policy === 'noeviction') {
      expect(await worker.ended(1)).toMatchObject([{ reason: expect.stringContaining('does not fit') }]);
      expect(await redis.keys('pawl:chunk:*')).toEqual([]);
    }
    await redis.config('SET', 'maxmemory', '20mb');
    expect(scores(await runner.run(job))).toEqual([7, 7]);
  });

  it('gets one warning on each side for its eviction policy', async (context) => {
    const rig = await openRig(context, { redisArgs: ['--maxmemory-policy', 'allkeys-lru'] });
    commit(rig.top, { score: '6\n' });
    const worker = await rig.queue.spawnWorker('one');
    const compared = await compare(rig);
    expect(compared.code).toBe(0);
    for (const { stdout, stderr } of [compared, worker.output]) {
      expect((stdout + stderr).match(/.*eviction.*/gi)).toEqual([expect.stringMatching(/allkeys-lru.*noeviction/)]);
    }
  });
});

describe('an idle worker', () => {
  it('sends under 15 commands in the time of a lock, those inside scripts included', async (context) => {
    const [lockSeconds, locks] = [2, 4];
    const rig = await openRig(context, { lockSeconds });
    // The worker has its own user, and MONITOR does not show users. So it is told apart by its addresses.
    const redis = rig.queue.client();
    await redis.acl('SETUSER', 'worker', 'on', '>word', '~*', '&*', '+@all');
    const worker = await rig.worker('one', { url: `redis://worker:word@127.0.0.1:${rig.queue.port}` });
    await (await rig.coordinator()).run(rig.job());
    await worker.ended(1);
    await sleep(500);
    const clients = (await redis.client('LIST')).split('\n').filter((line) => line.includes('user=worker'));
    const sources = ['lua', ...clients.map((line) => line.match(/ addr=(\S+)/)[1])];
    const monitor = await redis.monitor();
    context.onTestFinished(() => monitor.disconnect());
    const commands = [];
    monitor.on('monitor', (_time, [name], source) => sources.includes(source) && commands.push(name));
    await sleep(locks * lockSeconds * 1000);
    expect(commands).toContain('set');
    expect(commands.length).toBeLessThan(15 * locks);
  });

  it('takes a job without waiting for a timer, also after Redis has restarted', async (context) => {
    // With this lock, no timer of an idle member fires for a minute.
    const { queue, ...rig } = await openRig(context, { lockSeconds: 3600 });
    const [, runner] = [await rig.worker('one'), await rig.coordinator()];
    const run = () => runner.run(rig.job(), AbortSignal.timeout(40_000));
    expect(scores(await run())).toEqual([7]);
    await queue.stop();
    await queue.start();
    expect(scores(await run())).toEqual([7]);
  });

  it('is woken for a job that another worker hands back', async (context) => {
    const { gate, ...rig } = await openRig(context, { lockSeconds: 3600 });
    const leaving = await rig.worker('leaving');
    gate.shut();
    const samples = (await rig.coordinator()).run(rig.job(), AbortSignal.timeout(40_000));
    await until(() => gate.runs().length === 1);
    await rig.worker('idle');
    await sleep(500);
    await leaving.stop();
    gate.open();
    expect(await samples).toMatchObject([{ machine: 'idle' }]);
  });
});
