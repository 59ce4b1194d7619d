import { randomUUID } from 'node:crypto';
import { ignore, NAMES, type RedisConnection } from '../connection.js';
import { type CommitBundle, type Message, sign, verify } from '../messages.js';
import type { WakeableSleep } from '../wakeable-sleep.js';
import type { Delivery } from './job-consumer.js';

type Report = Message<'report'>;
type Body<R> = R extends unknown ? Omit<R, 'job' | 'claim' | 'worker' | 'name'> : never;

/** The parts of a worker that a claim needs. `sleeper` is woken when a coordinator has answered. */
export interface Claimant {
  connection: RedisConnection;
  secret: string;
  id: string;
  name: string;
  sleeper: WakeableSleep;
}

/** A coordinator that does not listen for this many heartbeats counts as dead. Reconnecting takes at most one. */
const MAX_UNHEARD_HEARTBEATS = 5;

/** Why a claim ended: the coordinator said so, or it is gone. */
type Ending = 'over' | 'orphaned';

/**
 * A worker's claim on one job. At each heartbeat it repeats its latest report and reads the answer, so losing either
 * does no harm. While Redis is down the claim stays: the measurement goes on, and its result is delivered afterwards.
 */
export class Claim {
  private readonly id = randomUUID();
  private readonly controller = new AbortController();
  private readonly grant: Promise<CommitBundle[]>;
  private onGrant: (bundles: CommitBundle[]) => void = ignore;
  private body: Body<Report>;
  private reportedAt = Number.NEGATIVE_INFINITY;
  private unheard = 0;
  private unanswered = 0;
  private released = false;

  /** Aborted when the claim has ended. */
  readonly signal = this.controller.signal;
  readonly ended: Promise<Ending>;
  /** Why the coordinator could not send the bundles, if that ended the claim. */
  fault: string | undefined;

  constructor(
    private readonly claimant: Claimant,
    private readonly delivery: Delivery,
    private readonly job: string,
    first: Body<Report>,
  ) {
    this.body = first;
    this.grant = new Promise((resolve) => {
      this.onGrant = resolve;
    });
    this.ended = this.keepReporting().finally(() => this.controller.abort());
  }

  /** What to fetch, once the coordinator says to go; undefined if the claim ends first. */
  granted(): Promise<CommitBundle[] | undefined> {
    return Promise.race([this.grant, this.ended.then(ignore)]);
  }

  /** Replaces the report, which is sent at once. */
  report(body: Body<Report>): void {
    this.body = body;
    this.reportedAt = Number.NEGATIVE_INFINITY;
    this.claimant.sleeper.wake();
  }

  /** Ends the claim after sending its report, without waiting for the answer. */
  release(): void {
    this.released = true;
    this.claimant.sleeper.wake();
  }

  private async keepReporting(): Promise<Ending> {
    const { connection, sleeper } = this.claimant;
    for (;;) {
      const last = this.released;
      const ending = await this.heartbeat().catch(() => {
        this.unheard = 0;
        this.unanswered = 0;
      });
      if (ending || last) return ending ?? 'over';
      await sleeper.wait(connection.heartbeatMs);
    }
  }

  private async heartbeat(): Promise<Ending | undefined> {
    const { connection, secret, id: worker, name } = this.claimant;
    // Each answer wakes this loop, so reporting at every wake-up would cause an endless exchange.
    if (performance.now() - this.reportedAt >= connection.heartbeatMs * 0.9) {
      this.reportedAt = performance.now();
      const text = sign(secret, 'report', { ...this.body, job: this.job, claim: this.id, worker, name });
      const [listeners] = await Promise.all([
        connection.redis.publish(NAMES.inbox(this.delivery.loop), text),
        this.delivery.keepLock(),
      ]);
      this.unheard = listeners > 0 ? 0 : this.unheard + 1;
      this.unanswered++;
    }
    const grant = verify(secret, 'grant', await connection.redis.get(NAMES.grant(this.id)));
    if (grant?.claim === this.id) {
      this.fault = grant.fault;
      if (grant.state === 'over') return 'over';
      if (grant.state === 'go') this.onGrant(grant.bundles);
      this.unanswered = 0;
    }
    const timedOut = this.unanswered * connection.heartbeatMs > connection.lockMs;
    return this.unheard >= MAX_UNHEARD_HEARTBEATS || timedOut ? 'orphaned' : undefined;
  }
}
