import type { Sample } from '../../measure/runner.js';
import { PawlError } from '../../system/errors.js';
import { indent } from '../../system/text.js';
import type { BundleUploader } from '../commit-transfer.js';
import { ignore, NAMES, type RedisConnection } from '../connection.js';
import { withQueue } from '../membership.js';
import { type CommitBundle, type Message, sign, verify } from '../messages.js';
import { type PendingJob, recordReport, samplesIfGivenUp, samplesMatchRuns } from './pending-job.js';

interface DispatcherOptions {
  connection: RedisConnection;
  secret: string;
  /** The coordinator's id, which names its queue. */
  loop: string;
  uploadBundles: BundleUploader;
  /** Says each message once. */
  warn(message: string): void;
}

/**
 * The jobs that a coordinator waits for. Redis holds only copies of them, so it may lose anything at any time. A worker
 * starts a job only after a grant, so a job never runs if it is replayed or cancelled, or if its coordinator is gone.
 */
export class Dispatcher {
  private readonly pendingJobs = new Map<string, PendingJob>();
  /** By claim: why its bundles could not be sent. */
  private readonly uploadFaults = new Map<string, string>();
  private readonly background = new Set<Promise<unknown>>();

  constructor(private readonly options: DispatcherOptions) {}

  /** Waits for the job's samples, however long that takes. `enqueue` puts it in the queue. */
  wait(job: Message<'job'>, signal: AbortSignal): Promise<Sample[]> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const cancel = (): void => settle({ error: signal.reason });
      const settle: PendingJob['settle'] = (outcome) => {
        if (!this.pendingJobs.delete(job.id)) return;
        signal.removeEventListener('abort', cancel);
        this.inBackground(this.retract(pending));
        if (Array.isArray(outcome)) resolve(outcome);
        else reject(outcome.error);
      };
      const pending: PendingJob = { job, claims: new Set(), lostWorkers: 0, faults: new Map(), settle };
      this.pendingJobs.set(job.id, pending);
      signal.addEventListener('abort', cancel);
    });
  }

  get isIdle(): boolean {
    return this.pendingJobs.size === 0;
  }

  /**
   * Queues each job that no live worker holds: a new one, one that Redis lost, or one whose worker's lock has expired.
   * Workers do not poll, so it wakes them: all for a new job, and the `idle` ones for as long as a job waits.
   */
  async enqueue(idle: readonly { id: string }[]): Promise<void> {
    const { connection, loop, secret } = this.options;
    const silentBefore = performance.now() - connection.lockMs;
    const unheld = [...this.pendingJobs.values()].filter(({ holder }) => !holder || holder.reportedAt < silentBefore);
    if (unheld.length === 0) return;
    await withQueue(connection, loop, async (queue) => {
      const states = await Promise.all(
        unheld.map(async ({ job }) => {
          const state = await queue.getJobState(job.id);
          // BullMQ removes a job only if it is not locked.
          return state === 'active' && (await queue.remove(job.id)) === 1 ? 'dropped' : state;
        }),
      );
      const entries = unheld.flatMap(({ job }, index) => {
        const dropped = states[index] === 'dropped';
        if (!(dropped || states[index] === 'unknown') || !this.pendingJobs.has(job.id)) return [];
        const opts = { removeOnComplete: true, removeOnFail: true, jobId: job.id, lifo: dropped };
        return { name: 'measure', data: sign(secret, 'job', job), opts };
      });
      if (entries.length > 0) {
        await queue.addBulk(entries);
        await connection.redis.publish(NAMES.jobs, '');
      } else if (states.includes('waiting')) {
        await Promise.all(idle.map(({ id }) => connection.redis.publish(NAMES.inbox(id), '')));
      }
    });
  }

  /** Call this while Redis is down: no worker can report then, so their silence must not count. */
  resetSilenceTimers(): void {
    for (const { holder } of this.pendingJobs.values()) if (holder) holder.reportedAt = performance.now();
  }

  /** Fails each job that every worker has failed to run. Until then, another worker may still run it. */
  failUnrunnableJobs(workers: readonly { id: string }[]): void {
    for (const { faults, holder, settle } of this.pendingJobs.values()) {
      if (holder || workers.length === 0 || !workers.every(({ id }) => faults.has(id))) continue;
      settle({ error: new PawlError(`No worker can run this job.\n${indent([...faults.values()].join('\n'))}`) });
    }
  }

  /** Acts on a message from a worker, and answers it. */
  receive(text: string): void {
    const { secret, warn } = this.options;
    const report = verify(secret, 'report', text);
    if (report) this.inBackground(this.answer(report));
    else
      warn(
        'Refused a result with a wrong signature. Someone without PAWL_QUEUE_SECRET is writing to the queue, or another release of pawl is.',
      );
  }

  /** Cancels every job. */
  async close(): Promise<void> {
    for (const { settle } of this.pendingJobs.values())
      settle({ error: new PawlError('The queue runner was closed.') });
    await Promise.all(this.background);
  }

  private async answer(report: Message<'report'>): Promise<void> {
    const pending = this.pendingJobs.get(report.job);
    if (pending) this.record(pending, report);
    const holder = this.pendingJobs.get(report.job)?.holder;
    if (!pending || holder?.claim !== report.claim || report.type !== 'claim') return this.grant(report, 'over');
    if (!holder.bundles && !holder.uploading) {
      holder.uploading = true;
      holder.bundles = await this.options
        .uploadBundles(report.wants, report.haves)
        .catch((error) => this.uploadFailed(pending, report.claim, error));
      holder.uploading = false;
      // The job may have been cancelled or reassigned meanwhile.
      if (this.pendingJobs.get(report.job)?.holder !== holder) return this.grant(report, 'over');
    }
    return this.grant(report, holder.bundles ? 'go' : 'wait', holder.bundles);
  }

  private record(pending: PendingJob, report: Message<'report'>): void {
    const { warn } = this.options;
    const holder = recordReport(pending, report, warn);
    if (report.type === 'return' && report.fault !== undefined) {
      pending.faults.set(report.worker, `${report.name}: ${report.fault}`);
      warn(`Worker ${report.name} could not run a job, and handed it back: ${report.fault}`);
    }
    if (holder && report.type !== 'claim') pending.holder = undefined;
    if (holder && report.type === 'result') {
      for (const warning of report.warnings) warn(`Worker ${report.name}: ${warning}`);
      const samples = report.samples.map((sample) => ({ ...sample, machine: report.name }));
      const mismatch = `Worker ${report.name} answered with other runs than it was given. Install the same pawl there.`;
      pending.settle(samplesMatchRuns(pending.job.runs, samples) ? samples : { error: new PawlError(mismatch) });
    }
    const failed = samplesIfGivenUp(pending);
    if (failed) pending.settle(failed);
  }

  /** A git failure or a lack of room is final. After an outage, the worker's next report starts the upload again. */
  private uploadFailed(pending: PendingJob, claim: string, error: unknown): undefined {
    const { connection, warn } = this.options;
    if (error instanceof PawlError) {
      this.uploadFaults.set(claim, error.message);
      pending.settle({ error });
    } else if (!connection.unusable.aborted) {
      warn(`Cannot put a bundle in the queue at ${connection.shown}: ${connection.explain(error)}. Trying again.`);
    }
    return undefined;
  }

  /** Stores the grant under a key. The published message only wakes the worker early, and may be lost. */
  private async grant(
    { claim, worker }: { claim: string; worker: string },
    state: Message<'grant'>['state'],
    bundles: CommitBundle[] = [],
  ): Promise<void> {
    const { connection, secret } = this.options;
    const text = sign(secret, 'grant', { claim, state, bundles, fault: this.uploadFaults.get(claim) });
    await Promise.all([
      connection.redis.set(NAMES.grant(claim), text, 'PX', connection.lockMs),
      connection.redis.publish(NAMES.inbox(worker), ''),
    ]);
  }

  private async retract({ job, holder }: PendingJob): Promise<void> {
    if (holder) await this.grant(holder, 'over');
    await withQueue(this.options.connection, job.loop, (queue) => queue.remove(job.id));
  }

  private inBackground(work: Promise<unknown>): void {
    const task: Promise<unknown> = work.catch(ignore).finally(() => this.background.delete(task));
    this.background.add(task);
  }
}
