import { randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import { expect, it } from 'vitest';
import { parseUnverified, sign, verify } from '../../src/remote/messages.js';
import { queueStatus } from '../../src/remote/status.js';
import { until } from '../helpers/pawl.js';
import { SECRET } from '../helpers/queue.js';
import { openRig, scores } from '../remote/rig.js';

/** Starts a job while there is no worker, and finds it in Redis. */
async function waitingJob(context, rig, runner, job = rig.job()) {
  const samples = runner.run(job);
  const redis = rig.queue.client();
  const loop = await until(async () => (await redis.smembers('pawl:loops'))[0]);
  const queue = new Queue(loop, { connection: redis, prefix: 'pawl:queue' });
  context.onTestFinished(() => queue.close());
  const stored = await until(async () => (await queue.getWaiting())[0]);
  return { samples, redis, loop, queue, stored };
}

/** Reports as a worker would. */
function reporter({ redis, loop, stored }, name, secret = SECRET) {
  const about = { job: stored.id, claim: randomUUID(), worker: randomUUID(), name };
  const send = (body) => redis.publish(`pawl:inbox:${loop}`, sign(secret, 'report', { ...about, ...body }));
  const [run] = parseUnverified('job', stored.data).runs;
  return {
    claim: (wants = []) => send({ type: 'claim', wants, haves: [] }),
    result: (score, changes = {}) =>
      send({
        type: 'result',
        warnings: [],
        samples: [{ ...run, ok: true, score, sub_scores: {}, seconds: 1 }],
        ...changes,
      }),
    grant: () => until(async () => verify(SECRET, 'grant', await redis.get(`pawl:grant:${about.claim}`))),
  };
}

it('accepts a message only whole, with its secret and as its kind', () => {
  const message = { id: randomUUID(), name: 'a', tags: [], busy: false };
  const text = sign(SECRET, 'worker', message);
  expect(verify(SECRET, 'worker', text)).toEqual(message);
  expect(verify('other', 'worker', text)).toBeUndefined();
  expect(verify(SECRET, 'loop', text)).toBeUndefined();
  for (const bad of [text.replace('"a"', '"b"'), text.slice(1), 'é'.repeat(80), '', null, {}]) {
    expect(verify(SECRET, 'worker', bad)).toBeUndefined();
  }
});

it('runs nothing of an altered job, nor a finished one that is queued again', async (context) => {
  const rig = await openRig(context);
  const { samples, redis, queue, stored } = await waitingJob(context, rig, await rig.coordinator());
  const genuine = stored.data;
  await stored.updateData(genuine.replace('cat score', 'echo 999'));
  const worker = await rig.worker('one');
  await worker.warned('Refused a job with a wrong signature');
  expect(scores(await samples)).toEqual([7]);

  await worker.ended(1);
  await until(async () => !(await queue.getJob(stored.id)));
  await queue.add('measure', genuine, { jobId: stored.id });
  await redis.publish('pawl:jobs', '');
  expect((await worker.ended(2))[1].outcome).toBe('cancelled');
  expect(rig.gate.runs()).toHaveLength(1);
});

it('gives a worker with another secret no job, and both sides say so', async (context) => {
  const rig = await openRig(context);
  const runner = await rig.coordinator();
  process.env.PAWL_QUEUE_SECRET = 'another secret';
  const stranger = await rig.worker('stranger');
  process.env.PAWL_QUEUE_SECRET = SECRET;
  const samples = runner.run(rig.job());
  await stranger.warned('another PAWL_QUEUE_SECRET');
  await runner.warned('Found 1 worker with another PAWL_QUEUE_SECRET');
  expect(await queueStatus(rig.queue.url)).toMatchObject({ waiting: 1, workers: [{ trusted: false }] });
  expect(rig.gate.runs()).toEqual([]);
  await rig.worker('friend');
  expect(await samples).toMatchObject([{ machine: 'friend' }]);
});

it('takes one result, that of the latest claim: not a forged, late, misdirected or second one', async (context) => {
  const rig = await openRig(context);
  const runner = await rig.coordinator();
  const job = await waitingJob(context, rig, runner);
  const [stalled, current] = [reporter(job, 'stalled'), reporter(job, 'current')];
  const forger = reporter(job, 'forger', 'a wrong secret');
  await stalled.claim();
  await current.claim();
  await forger.claim();
  await forger.result(1);
  await stalled.claim();
  await stalled.result(2);
  await reporter(job, 'unclaimed').result(3);
  await current.result(4, { job: randomUUID() });
  await current.result(5);
  await current.result(6);
  expect(await job.samples).toMatchObject([{ score: 5, machine: 'current' }]);
  await runner.warned('Refused a result with a wrong signature');
});

it('gives up a job whose workers keep disappearing', async (context) => {
  const rig = await openRig(context);
  const job = await waitingJob(context, rig, await rig.coordinator());
  for (let index = 0; index < 6; index++) await reporter(job, `w${index}`).claim();
  expect(await job.samples).toMatchObject([{ ok: false, failure: 'infrastructure' }]);
});

it('refuses a bundle that was altered in Redis, and gets it sent again', async (context) => {
  const rig = await openRig(context);
  const job = await waitingJob(context, rig, await rig.coordinator());
  const earlier = reporter(job, 'earlier');
  await earlier.claim([rig.head]);
  const key = `pawl:chunk:${(await earlier.grant()).bundles[0].chunks[0]}`;
  expect(await job.redis.ttl(key)).toBeGreaterThan(0);
  await job.redis.append(key, 'x');
  const worker = await rig.worker('one');
  expect(scores(await job.samples)).toEqual([7]);
  expect((await worker.ended(2))[0].reason).toContain('does not match the signed hash');
  expect(rig.gate.runs()).toHaveLength(1);
});
