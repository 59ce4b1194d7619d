import { randomUUID } from 'node:crypto';
import { type Job, Worker } from 'bullmq';
import { BULLMQ_OPTIONS, ignore, type RedisConnection } from '../connection.js';

/** A job from BullMQ, not yet verified. If a method fails, the coordinator fixes the queue. */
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
    this.keepOnly(loops);
    for (const loop of loops) if (!this.consumers.has(loop)) this.open(loop);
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

  /** Closes the queues of all other coordinators. Keep none after an error: one that failed to start never recovers. */
  keepOnly(loops: readonly string[]): void {
    for (const [loop, consumer] of this.consumers) {
      if (loops.includes(loop)) continue;
      consumer.close(true).catch(ignore);
      this.consumers.delete(loop);
    }
  }

  /** BullMQ's check for stalled jobs is never started. It polls, and the coordinator knows which workers are silent. */
  private open(loop: string): void {
    const { redis, lockMs } = this.connection;
    const consumer = new Worker(loop, null, { ...BULLMQ_OPTIONS, connection: redis, lockDuration: lockMs });
    this.consumers.set(loop, consumer.on('error', ignore));
  }
}
