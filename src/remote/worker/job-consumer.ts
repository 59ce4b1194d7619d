import { randomUUID } from 'node:crypto';
import { type Job, Worker } from 'bullmq';
import { ignore, NAMES, type RedisConnection } from '../connection.js';

/** A job from BullMQ, not yet verified. If a method fails, the coordinator or an expiring lock fixes the queue. */
export interface Delivery {
  loop: string;
  id: string | undefined;
  text: unknown;
  keepLock(): Promise<unknown>;
  /** Takes it out of the queue. */
  finish(): Promise<unknown>;
  /** Puts it back at the front. */
  handBack(): Promise<unknown>;
}

/** Takes one job at a time from the queues of several coordinators. */
export class JobConsumer {
  /** By coordinator id. The one that was served longest ago comes first. */
  private readonly consumers = new Map<string, Worker>();

  constructor(private readonly connection: RedisConnection) {}

  /** The next job of any of these coordinators. They take turns, so a busy one cannot block the others. */
  async take(loops: readonly string[]): Promise<Delivery | undefined> {
    for (const loop of this.consumers.keys()) if (!loops.includes(loop)) this.drop(loop);
    for (const loop of loops) if (!this.consumers.has(loop)) await this.open(loop);
    for (const [loop, consumer] of this.consumers) {
      const token = randomUUID();
      const job: Job | undefined = await consumer.getNextJob(token, { block: false });
      if (!job) continue;
      this.consumers.delete(loop);
      this.consumers.set(loop, consumer);
      return {
        loop,
        id: job.id,
        text: job.data,
        keepLock: () => job.extendLock(token, this.connection.lockMs).catch(ignore),
        finish: () => job.moveToCompleted(null, token, false).catch(ignore),
        handBack: () => job.moveToWait(token).catch(ignore),
      };
    }
    return undefined;
  }

  /** Also call this after an error, since a consumer that failed to start never recovers. */
  dropAll(): void {
    for (const loop of this.consumers.keys()) this.drop(loop);
  }

  private async open(loop: string): Promise<void> {
    const { redis, lockMs, heartbeatMs } = this.connection;
    const consumer = new Worker(loop, null, {
      connection: redis,
      prefix: NAMES.prefix,
      lockDuration: lockMs,
      stalledInterval: 2 * heartbeatMs,
      // The coordinator decides when to give a job up.
      maxStalledCount: 1_000_000,
      runRetryDelay: heartbeatMs,
    });
    this.consumers.set(loop, consumer.on('error', ignore));
    await consumer.startStalledCheckTimer();
  }

  private drop(loop: string): void {
    this.consumers.get(loop)?.close(true).catch(ignore);
    this.consumers.delete(loop);
  }
}
