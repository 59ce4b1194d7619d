import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { count } from '../system/text.js';
import { carryOut, type Fate } from './assignment.js';
import { Bell } from './bell.js';
import type { Claimant } from './claim.js';
import { type Delivery, Intake } from './intake.js';
import { ignore, NAMES, openLink } from './link.js';
import { type Message, verify } from './messages.js';
import { announce, sweepRoll, withdraw } from './presence.js';
import { hasTags, parseAddress, readPace, requireSecret } from './settings.js';
import { onceEach, watchTrouble } from './trouble.js';
import { openWorkshop, type Workshop } from './workshop.js';

export type WorkerEvent =
  | { type: 'ready'; name: string; queue: string; tags: string[]; folder: string }
  | { type: 'started'; job: string; runs: number }
  | ({ type: 'ended'; job: string; seconds: number } & Fate)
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
  /** Hands back the job under way, and ends the worker. */
  signal: AbortSignal;
}

interface Self extends Claimant {
  tags: string[];
  busy: boolean;
  workshop: Workshop;
  stop: AbortSignal;
  emit(event: WorkerEvent): void;
  /** Says each message once. */
  warn(message: string): void;
}

/** Throws if a worker could not start with this URL and this environment. Returns the URL as it may be shown. */
export function checkWorker(url: string): string {
  requireSecret();
  readPace();
  return parseAddress(url).shown;
}

/** Measures jobs from the queue, one at a time, until `signal` aborts. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { url, tags = [], onEvent: emit, signal: stop } = options;
  checkWorker(url);
  const workshop = await openWorkshop(options.root, options.shared);
  const name = options.name ?? `${hostname()}-${workshop.number}`;
  const link = openLink(url);
  const warn = onceEach((message) => emit({ type: 'warning', message }));
  const identity = { id: randomUUID(), name, tags, secret: requireSecret() };
  const self: Self = { ...identity, link, bell: new Bell(), busy: false, workshop, stop, emit, warn };
  const pulse = new Bell();
  stop.addEventListener('abort', self.bell.ring);
  stop.addEventListener('abort', pulse.ring);
  try {
    await Promise.all([stayPresent(self, pulse), serve(self, pulse)]);
    await withdraw(link, 'worker', self.id).catch(ignore);
  } finally {
    link.close();
    await workshop.close();
  }
}

/** Keeps the worker on the roll, also during a job. `pulse` rings when there is news. */
async function stayPresent(self: Self, pulse: Bell): Promise<void> {
  const { link, id, name, tags, emit } = self;
  const listen = link.listen([NAMES.jobs, NAMES.inbox(id)], self.bell.ring);
  const report = watchTrouble((message) => emit({ type: 'warning', message }), 'The queue is there again.');
  let ready = false;
  await link.attempted;
  while (!self.stop.aborted) {
    try {
      await listen();
      await announce(link, self.secret, 'worker', { id, name, tags, busy: self.busy });
      report(undefined);
      if (!ready) emit({ type: 'ready', name, queue: link.shown, tags, folder: self.workshop.folder });
      ready = true;
    } catch (error) {
      report(`Cannot use the queue at ${link.shown}: ${link.explain(error)}. Waiting for it.`);
    }
    await pulse.wait(link.beatMs);
  }
}

async function serve(self: Self, pulse: Bell): Promise<void> {
  const { link } = self;
  const intake = new Intake(link);
  /** Until when each loop is left to the other workers, since this one failed at its job. */
  const shunned = new Map<string, number>();
  await link.attempted;
  while (!self.stop.aborted) {
    const delivery = await findJob(self, intake, shunned).catch((error) => {
      if (link.redis.status === 'ready') self.warn(`Cannot take a job: ${link.explain(error)}. Trying again.`);
      intake.dropAll();
    });
    if (self.busy !== Boolean(delivery)) pulse.ring();
    self.busy = Boolean(delivery);
    const outcome = delivery ? await attend(self, delivery) : undefined;
    if (delivery && outcome === 'broken') shunned.set(delivery.loop, performance.now() + link.lockMs);
    if (!delivery && !self.stop.aborted) await self.bell.wait(link.beatMs);
  }
  intake.dropAll();
}

async function findJob(self: Self, intake: Intake, shunned: Map<string, number>): Promise<Delivery | undefined> {
  const { trusted, strangers } = await sweepRoll(self.link, self.secret, 'loop');
  if (strangers.length > 0) {
    self.warn(
      `Refusing the jobs of ${count(strangers.length, 'loop')} with another PAWL_QUEUE_SECRET or pawl release.`,
    );
  }
  for (const [loop, until] of shunned) if (until < performance.now()) shunned.delete(loop);
  return intake.take(trusted.filter(({ id, tags }) => hasTags(self, tags) && !shunned.has(id)).map(({ id }) => id));
}

async function attend(self: Self, delivery: Delivery): Promise<Fate['outcome'] | undefined> {
  const job: Message<'job'> | undefined = verify(self.secret, 'job', delivery.text);
  if (!job || job.id !== delivery.id || job.loop !== delivery.loop) {
    self.warn('Refused a job with a wrong signature, and ran nothing. Someone else is writing to the queue.');
    await delivery.finish();
    return undefined;
  }
  const began = performance.now();
  self.emit({ type: 'started', job: job.id, runs: job.runs.length });
  const fate = await carryOut(self, delivery, job);
  self.emit({ type: 'ended', job: job.id, seconds: (performance.now() - began) / 1000, ...fate });
  return fate.outcome;
}
