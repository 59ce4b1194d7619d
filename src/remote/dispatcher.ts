import type { Sample } from '../measure/runner.js';
import { PawlError } from '../system/errors.js';
import { indent } from '../system/text.js';
import type { Shipper } from './chunks.js';
import { ignore, type Link, NAMES } from './link.js';
import { type Bundle, type Message, sign, verify } from './messages.js';
import { withQueue } from './presence.js';
import { answers, givenUp, hear, type Ticket } from './ticket.js';

interface Setting {
  link: Link;
  secret: string;
  /** The coordinator's id, which names its queue. */
  loop: string;
  ship: Shipper;
  /** Says each message once. */
  warn(message: string): void;
}

/**
 * The jobs that a coordinator waits for. They live here and Redis holds only copies, so it may lose anything at any
 * time. A worker starts a job only once it is granted, so a job that is replayed, cancelled or orphaned never runs.
 */
export class Dispatcher {
  private readonly tickets = new Map<string, Ticket>();
  private readonly chores = new Set<Promise<unknown>>();

  constructor(private readonly setting: Setting) {}

  /** Waits for the job's samples, however long that takes. `enqueue` puts it in the queue. */
  wait(job: Message<'job'>, signal: AbortSignal | undefined): Promise<Sample[]> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = (): void => settle({ error: signal?.reason });
      const settle: Ticket['settle'] = (outcome) => {
        if (!this.tickets.delete(job.id)) return;
        signal?.removeEventListener('abort', cancel);
        this.meanwhile(this.retract(ticket));
        if (Array.isArray(outcome)) resolve(outcome);
        else reject(outcome.error);
      };
      const ticket: Ticket = { job, claims: new Set(), losses: 0, faults: new Map(), settle };
      this.tickets.set(job.id, ticket);
      signal?.addEventListener('abort', cancel);
    });
  }

  /** Adds each job that no worker is heard to hold and that the queue lacks: a new one, or one that Redis lost. */
  async enqueue(): Promise<void> {
    const { link, loop, secret } = this.setting;
    const silent = performance.now() - link.lockMs;
    const unheld = [...this.tickets.values()].filter(({ holder }) => !holder || holder.heard < silent);
    if (unheld.length === 0) return;
    await withQueue(link, loop, async (queue) => {
      const states = await Promise.all(unheld.map(({ job }) => queue.getJobState(job.id)));
      const missing = unheld.filter(({ job }, index) => states[index] === 'unknown' && this.tickets.has(job.id));
      if (missing.length === 0) return;
      const opts = { removeOnComplete: true, removeOnFail: true };
      await queue.addBulk(
        missing.map(({ job }) => ({
          name: 'measure',
          data: sign(secret, 'job', job),
          opts: { ...opts, jobId: job.id },
        })),
      );
      await link.redis.publish(NAMES.jobs, '');
    });
  }

  /** While Redis is away no worker can be heard, and that is not held against it. */
  excuseSilence(): void {
    for (const { holder } of this.tickets.values()) if (holder) holder.heard = performance.now();
  }

  /** One broken worker is passed over. When all of them have failed at a job, the set-up is broken. */
  failHopeless(workers: readonly { id: string }[]): void {
    for (const { faults, holder, settle } of this.tickets.values()) {
      if (holder || workers.length === 0 || !workers.every(({ id }) => faults.has(id))) continue;
      settle({ error: new PawlError(`No worker can run this job.\n${indent([...faults.values()].join('\n'))}`) });
    }
  }

  /** Acts on a message from a worker, and answers it. */
  receive(text: string): void {
    const { secret, warn } = this.setting;
    const report = verify(secret, 'report', text);
    if (report) this.meanwhile(this.answer(report));
    else warn('Refused a result with a wrong signature. Someone without PAWL_QUEUE_SECRET is writing to the queue.');
  }

  /** Cancels every job. */
  async close(): Promise<void> {
    for (const { settle } of this.tickets.values()) settle({ error: new PawlError('The queue runner was closed.') });
    await Promise.all(this.chores);
  }

  private async answer(report: Message<'report'>): Promise<void> {
    const ticket = this.tickets.get(report.job);
    if (ticket) this.record(ticket, report);
    const holder = this.tickets.get(report.job)?.holder;
    if (!ticket || holder?.claim !== report.claim || report.type !== 'claim') return this.grant(report, 'over');
    if (!holder.bundles && !holder.shipping) {
      holder.shipping = true;
      holder.bundles = await this.setting
        .ship(report.wants, report.haves)
        .catch((error) => this.unshipped(ticket, error));
      holder.shipping = false;
      // The job may have been cancelled or reassigned meanwhile.
      if (this.tickets.get(report.job)?.holder !== holder) return this.grant(report, 'over');
    }
    return this.grant(report, holder.bundles ? 'go' : 'wait', holder.bundles);
  }

  private record(ticket: Ticket, report: Message<'report'>): void {
    const { warn } = this.setting;
    const holder = hear(ticket, report, warn);
    if (report.type === 'return' && report.fault !== undefined) {
      ticket.faults.set(report.worker, `${report.name}: ${report.fault}`);
      warn(`Worker ${report.name} could not run a job, and handed it back: ${report.fault}`);
    }
    if (holder && report.type !== 'claim') ticket.holder = undefined;
    if (holder && report.type === 'result') {
      for (const warning of report.warnings) warn(`Worker ${report.name}: ${warning}`);
      const samples = report.samples.map((sample) => ({ ...sample, machine: report.name }));
      const misfit = `Worker ${report.name} answered with other runs than it was given. Install the same pawl there.`;
      ticket.settle(answers(ticket.job.runs, samples) ? samples : { error: new PawlError(misfit) });
    }
    const failed = givenUp(ticket);
    if (failed) ticket.settle(failed);
  }

  /** A failure of git is final. One of Redis is tried again when the worker repeats its claim. */
  private unshipped(ticket: Ticket, error: unknown): undefined {
    const { link, warn } = this.setting;
    if (error instanceof PawlError) ticket.settle({ error });
    else warn(`Cannot put a bundle in the queue at ${link.shown}: ${link.explain(error)}. Trying again.`);
    return undefined;
  }

  /** The key is the answer. The message only saves the worker a wait, and may be lost. */
  private async grant(
    { claim, worker }: { claim: string; worker: string },
    state: Message<'grant'>['state'],
    bundles: Bundle[] = [],
  ): Promise<void> {
    const { link, secret } = this.setting;
    await Promise.all([
      link.redis.set(NAMES.grant(claim), sign(secret, 'grant', { claim, state, bundles }), 'PX', link.lockMs),
      link.redis.publish(NAMES.inbox(worker), ''),
    ]);
  }

  private async retract({ job, holder }: Ticket): Promise<void> {
    if (holder) await this.grant(holder, 'over');
    await withQueue(this.setting.link, job.loop, (queue) => queue.remove(job.id));
  }

  private meanwhile(work: Promise<unknown>): void {
    const chore: Promise<unknown> = work.catch(ignore).finally(() => this.chores.delete(chore));
    this.chores.add(chore);
  }
}
