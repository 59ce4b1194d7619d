import { isIP } from 'node:net';
import { Redis } from 'ioredis';
import { errorCode, messageOf } from '../system/errors.js';
import { oneLine } from '../system/text.js';
import { type Address, parseAddress, type QueueTiming, readQueueTiming } from './settings.js';

/** The names in Redis. BullMQ's own keys start with `pawl:queue`. */
export const NAMES = {
  prefix: 'pawl:queue',
  /** The channel on which new jobs are announced. */
  jobs: 'pawl:jobs',
  /** The channel of one coordinator or worker. */
  inbox: (id: string): string => `pawl:inbox:${id}`,
  grant: (claim: string): string => `pawl:grant:${claim}`,
  chunk: (hash: string): string => `pawl:chunk:${hash}`,
};

const TIMEOUT_MS = 5000;

/** Reconnects by itself. While it is down, commands fail at once, and are tried again at the next heartbeat. */
export interface RedisConnection extends QueueTiming {
  redis: Redis;
  /** The URL without its user and password. */
  shown: string;
  /** Settles when the first attempt to connect has ended, either way. */
  attempted: Promise<unknown>;
  /** Why a command failed, for a user. */
  explain(error: unknown): string;
  /** Subscribes on a second connection. Call the result at each heartbeat: it rejects while that one is down. */
  listen(channels: string[], onMessage: (text: string) => void): () => Promise<unknown>;
  close(): void;
}

export function openConnection(url: string): RedisConnection {
  const address = parseAddress(url);
  const timing = readQueueTiming();
  const clients: Redis[] = [];
  const attempts: Promise<void>[] = [];
  let cause: unknown;
  const open = (): Redis => {
    const client = connect(address, timing);
    client.on('error', (error) => {
      cause = error;
    });
    client.on('ready', () => {
      cause = undefined;
    });
    clients.push(client);
    attempts.push(new Promise((resolve) => client.once('ready', resolve).once('close', resolve)));
    return client;
  };
  return {
    ...timing,
    redis: open(),
    shown: address.shown,
    get attempted() {
      return Promise.all(attempts);
    },
    explain: (error) => explain(cause ?? error, address),
    listen: (channels, onMessage) => subscribe(open(), channels, onMessage),
    close() {
      for (const client of clients) client.disconnect();
    },
  };
}

function connect({ host, port, db, tls, username, password }: Address, { heartbeatMs }: QueueTiming): Redis {
  return new Redis({
    host,
    port,
    db,
    username,
    password,
    tls: tls ? { servername: isIP(host) ? undefined : host } : undefined,
    protocol: 2,
    enableOfflineQueue: false,
    autoResubscribe: false,
    maxRetriesPerRequest: null,
    retryStrategy: () => heartbeatMs,
    connectTimeout: TIMEOUT_MS,
    commandTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
    disconnectTimeout: 100,
  });
}

function subscribe(client: Redis, channels: string[], onMessage: (text: string) => void): () => Promise<unknown> {
  client.on('message', (_channel, text) => onMessage(text));
  // Subscribing again is harmless, and detects a connection that has silently died.
  return () => client.subscribe(...channels);
}

function explain(error: unknown, { password }: Address): string {
  const said = messageOf(error) || errorCode(error) || 'no reason given';
  if (/^(NOAUTH|WRONGPASS)/.test(said)) {
    return 'it refused the login; give the right password in the URL or in PAWL_QUEUE_PASSWORD';
  }
  if (/Stream isn't writeable|Connection is closed/.test(said)) return 'the connection is closed';
  if (/timed out|timeout|ETIMEDOUT/i.test(said)) return `it gave no answer within ${TIMEOUT_MS / 1000} s`;
  const hint = /certificate/.test(said) ? '; to trust your own authority, name its file in NODE_EXTRA_CA_CERTS' : '';
  return oneLine(password ? said.replaceAll(password, '***') : said) + hint;
}

/** Ignores the failure of a step that a later heartbeat repeats or makes unnecessary. */
export function ignore(): undefined {
  return undefined;
}
