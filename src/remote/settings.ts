import { UsageError } from '../system/errors.js';

/** Where the queue is. Only `shown` may be printed or recorded. */
export interface Address {
  shown: string;
  host: string;
  port: number;
  db: number;
  tls: boolean;
  username: string | undefined;
  password: string | undefined;
}

const FORM = 'redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://… for TLS';

export function parseAddress(text: string): Address {
  // The message does not quote the URL: if it does not parse, any part of it could be the password.
  const invalid = new UsageError(
    `The queue's URL is not valid. Give ${FORM}, with any / ? # or % in the password percent-encoded.`,
  );
  if (!URL.canParse(text)) throw invalid;
  const { protocol, hostname, host, port, pathname, search, hash, username, password } = new URL(text);
  if (!/^rediss?:$/.test(protocol) || !hostname || !/^(\/\d*)?$/.test(pathname) || search || hash) throw invalid;
  try {
    return {
      shown: `${protocol}//${host}${pathname}`,
      host: hostname.replace(/^\[|\]$/g, ''),
      port: Number(port || 6379),
      db: Number(pathname.slice(1)),
      tls: protocol === 'rediss:',
      username: decodeURIComponent(username) || undefined,
      password: decodeURIComponent(password) || process.env.PAWL_QUEUE_PASSWORD || undefined,
    };
  } catch {
    throw invalid;
  }
}

/** White space around it is dropped, since a secret read from a file often ends in a line feed. */
export function findSecret(): string | undefined {
  return process.env.PAWL_QUEUE_SECRET?.trim() || undefined;
}

export function requireSecret(): string {
  const secret = findSecret();
  if (secret !== undefined) return secret;
  throw new UsageError(
    'PAWL_QUEUE_SECRET is not set, and jobs and results are signed with it. Make one with `openssl rand -hex 32`, and set it to the same value here and on every worker.',
  );
}

export interface QueueTiming {
  /** How long a member may send no heartbeat before a worker loses its job, or a coordinator its workers. */
  lockMs: number;
  /** How often the two sides of a job show that they are alive, and how soon a failed step is tried again. */
  heartbeatMs: number;
  /** How often a member renews its entry when nothing else is due. A hosted Redis may charge for each command. */
  idleHeartbeatMs: number;
}

export function readQueueTiming(): QueueTiming {
  const given = process.env.PAWL_QUEUE_LOCK_S || '30';
  const seconds = Number(given);
  if (!(seconds >= 1 && seconds <= 86_400)) {
    throw new UsageError(`PAWL_QUEUE_LOCK_S is "${given}". Give a number of seconds from 1 to 86400, or unset it.`);
  }
  const lockMs = Math.round(seconds * 1000);
  return { lockMs, heartbeatMs: Math.min(1000, lockMs / 5), idleHeartbeatMs: Math.min(60_000, lockMs / 3) };
}

export function hasTags(worker: { tags: readonly string[] }, wanted: readonly string[]): boolean {
  return wanted.every((tag) => worker.tags.includes(tag));
}
