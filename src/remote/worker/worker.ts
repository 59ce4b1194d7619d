import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { onceEach } from '../../system/once.js';
import { pluralize } from '../../system/text.js';
import { ignore, NAMES, openConnection } from '../connection.js';
import { announceMember, listMembersAndRemoveExpired, removeMember } from '../membership.js';
import { verify } from '../messages.js';
import { outageWarnings } from '../outage-warnings.js';
import { hasTags, parseAddress, readQueueTiming, requireSecret } from '../settings.js';
import { WakeableSleep } from '../wakeable-sleep.js';
import type { Claimant } from './claim.js';
import { type Delivery, JobConsumer } from './job-consumer.js';
import { claimAndRunJob, type JobResult } from './run-job.js';
import { openWorkspace, type WorkerWorkspace } from './workspace.js';

export type WorkerEvent =
  | { type: 'ready'; name: string; queue: string; tags: string[]; folder: string }
  | { type: 'started'; job: string; runs: number }
  | ({ type: 'ended'; job: string; seconds: number } & JobResult)
  | { type: 'warning'; message: string };

interface WorkerOptions {
  url: string;
  tags?: string[] | undefined;
  /** Default: the host's name and the number of the worker's folder. */
  name?: string | undefined;
  /** Where workers keep their folders. */
  root?: string | undefined;
  /** The folder that has the shared paths. */
  shared?: string | undefined;
  onEvent(event: WorkerEvent): void;
  /** Hands back the running job, and ends the worker. */
  signal: AbortSignal;
}

interface WorkerState extends Claimant {
  tags: string[];
  busy: boolean;
  workspace: WorkerWorkspace;
  stop: AbortSignal;
  emit(event: WorkerEvent): void;
  /** Says each message once. */
  warn(message: string): void;
}

/** Throws if a worker could not start with this URL and this environment. Returns the URL as it may be shown. */
export function checkWorker(url: string): string {
  requireSecret();
  readQueueTiming();
  return parseAddress(url).shown;
}

/** Measures jobs from the queue, one at a time, until `signal` aborts. Throws if Redis cannot carry the queue. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { url, tags = [], onEvent: emit, signal } = options;
  checkWorker(url);
  const workspace = await openWorkspace(options.root, options.shared);
  const name = options.name ?? `${hostname()}-${workspace.number}`;
  const warn = onceEach((message) => emit({ type: 'warning', message }));
  const connection = openConnection(url, warn);
  const stop = AbortSignal.any([signal, connection.unusable]);
  const identity = { id: randomUUID(), name, tags, secret: requireSecret() };
  const sleeper = new WakeableSleep();
  const self: WorkerState = { ...identity, connection, sleeper, busy: false, workspace, stop, emit, warn };
  const announceSleeper = new WakeableSleep();
  stop.addEventListener('abort', self.sleeper.wake);
  stop.addEventListener('abort', announceSleeper.wake);
  connection.onChange(announceSleeper.wake);
  try {
    await Promise.all([keepAnnouncing(self, announceSleeper), serve(self, announceSleeper)]);
    await removeMember(connection, 'worker', self.id).catch(ignore);
    connection.unusable.throwIfAborted();
  } finally {
    connection.close();
    await workspace.close();
  }
}

/** Sends the worker's heartbeats, also during a job. Waking `announceSleeper` sends one at once. */
async function keepAnnouncing(self: WorkerState, announceSleeper: WakeableSleep): Promise<void> {
  const { connection, id, name, tags, emit } = self;
  const listen = connection.listen([NAMES.jobs, NAMES.inbox(id)], self.sleeper.wake);
  const report = outageWarnings((message) => emit({ type: 'warning', message }), 'The queue is there again.');
  let ready = false;
  await connection.attempted;
  while (!self.stop.aborted) {
    let problem: string | undefined;
    try {
      await connection.checkServer();
      await listen();
      await announceMember(connection, self.secret, 'worker', { id, name, tags, busy: self.busy });
      if (!ready) {
        emit({ type: 'ready', name, queue: connection.shown, tags, folder: self.workspace.folder });
        self.sleeper.wake();
      }
      ready = true;
    } catch (error) {
      problem = `Cannot use the queue at ${connection.shown}: ${connection.explain(error)}. Waiting for it.`;
    }
    if (self.stop.aborted) return;
    report(problem);
    await announceSleeper.wait(problem ? connection.heartbeatMs : connection.idleHeartbeatMs);
  }
}

/** Looks for a job only when it is woken. A coordinator goes on waking idle workers while it has a job that waits. */
async function serve(self: WorkerState, announceSleeper: WakeableSleep): Promise<void> {
  const { connection, sleeper, stop } = self;
  const consumer = new JobConsumer(connection);
  /** For each coordinator whose job failed here: until when its jobs are left to other workers. */
  const skippedUntil = new Map<string, number>();
  const takeJob = async (): Promise<Delivery | undefined> => consumer.take(await loopsToServe(self, skippedUntil));
  const forgetGoneLoops = async (): Promise<void> => consumer.keepOnly(await loopsToServe(self, skippedUntil));
  while (!stop.aborted) {
    const woken = await sleeper.wait(2 * connection.lockMs);
    if (stop.aborted) break;
    if (!woken) {
      await forgetGoneLoops().catch(ignore);
      continue;
    }
    const delivery = await takeJob().catch((error) => {
      if (connection.redis.status === 'ready' && !stop.aborted)
        self.warn(`Cannot take a job: ${connection.explain(error)}. Trying again.`);
      consumer.keepOnly([]);
    });
    if (self.busy !== Boolean(delivery)) announceSleeper.wake();
    self.busy = Boolean(delivery);
    if (!delivery) continue;
    const outcome = await handleDelivery(self, delivery);
    if (outcome === 'broken') skippedUntil.set(delivery.loop, performance.now() + connection.lockMs);
    sleeper.wake();
  }
  consumer.keepOnly([]);
}

/** Also deletes the queues of coordinators that are gone. */
async function loopsToServe(self: WorkerState, skippedUntil: Map<string, number>): Promise<string[]> {
  const { trusted, unverified } = await listMembersAndRemoveExpired(self.connection, self.secret, 'loop');
  if (unverified.length > 0) {
    const loops = pluralize(unverified.length, 'loop');
    self.warn(`Refusing the jobs of ${loops} with another PAWL_QUEUE_SECRET or pawl release.`);
  }
  for (const [loop, until] of skippedUntil) if (until < performance.now()) skippedUntil.delete(loop);
  return trusted.filter(({ id, tags }) => hasTags(self, tags) && !skippedUntil.has(id)).map(({ id }) => id);
}

async function handleDelivery(self: WorkerState, delivery: Delivery): Promise<JobResult['outcome'] | undefined> {
  const job = verify(self.secret, 'job', delivery.text);
  if (!job || job.id !== delivery.id || job.loop !== delivery.loop) {
    self.warn(
      'Refused a job with a wrong signature, and ran nothing. Someone else is writing to the queue, or another release of pawl is.',
    );
    await delivery.finish();
    return undefined;
  }
  const began = performance.now();
  self.emit({ type: 'started', job: job.id, runs: job.runs.length });
  const result = await claimAndRunJob(self, delivery, job);
  self.emit({ type: 'ended', job: job.id, seconds: (performance.now() - began) / 1000, ...result });
  return result.outcome;
}
