import { isIP } from 'node:net';
import { Redis } from 'ioredis';
import { errorCode, messageOf, PawlError } from '../system/errors.js';
import { oneLine } from '../system/text.js';
import { evictionWarning, isOutOfMemory, parseInfo, replyFault, serverFault } from './server-faults.js';
import { type Address, parseAddress, type QueueTiming, readQueueTiming } from './settings.js';

/** The names in Redis, apart from BullMQ's own. */
export const NAMES = {
  /** The channel on which new jobs are announced. */
  jobs: 'pawl:jobs',
  /** The channel of one coordinator or worker. */
  inbox: (id: string): string => `pawl:inbox:${id}`,
  grant: (claim: string): string => `pawl:grant:${claim}`,
  chunk: (hash: string): string => `pawl:chunk:${hash}`,
};

/** For each BullMQ object. Its own check of the server would send INFO and print a warning each time that one opens. */
export const BULLMQ_OPTIONS = { prefix: 'pawl:queue', skipVersionCheck: true };

const TIMEOUT_MS = 5000;

/** Reconnects by itself. While it is down, commands fail at once, and are tried again at the next heartbeat. */
export interface RedisConnection extends QueueTiming {
  redis: Redis;
  /** The URL without its user and password. */
  shown: string;
  /** Settles when the first attempt to connect has ended, either way. */
  attempted: Promise<unknown>;
  /** Aborts, with a `PawlError`, once this Redis turns out to be one that cannot carry the queue. */
  unusable: AbortSignal;
  /** Rejects if the server is `unusable`. Call it at each heartbeat: it asks only once after each connect. */
  checkServer(): Promise<void>;
  /** Calls `listener` each time that a connection is made or lost. */
  onChange(listener: () => void): void;
  /** Why a command failed, for a user. */
  explain(error: unknown): string;
  /** Subscribes on a second connection. Call the result at each heartbeat: it rejects while that one is down. */
  listen(channels: string[], onMessage: (text: string) => void): () => Promise<unknown>;
  close(): void;
}

/** `warn` must drop repeated messages. */
export function openConnection(url: string, warn: (message: string) => void = ignore): RedisConnection {
  const address = parseAddress(url);
  const timing = readQueueTiming();
  const clients: Redis[] = [];
  const attempts: Promise<void>[] = [];
  const listeners: (() => void)[] = [];
  const unusable = new AbortController();
  let cause: unknown;
  let checked = false;
  const giveUpFor = (fault: string | undefined): void => {
    if (fault) unusable.abort(new PawlError(`Cannot use the queue at ${address.shown}: ${fault}`, { cause: fault }));
  };
  const changed = (): void => {
    checked = false;
    for (const listener of listeners) listener();
  };
  const open = (): Redis => {
    const client = connect(address, timing);
    watchErrors(client, (command, error) => giveUpFor(replyFault(command, messageOf(error))));
    client.on('error', (error) => {
      cause = error;
    });
    client.on('ready', () => {
      cause = undefined;
    });
    clients.push(client.on('ready', changed).on('close', changed));
    attempts.push(new Promise((resolve) => client.once('ready', resolve).once('close', resolve)));
    return client;
  };
  const redis = open();
  return {
    ...timing,
    redis,
    shown: address.shown,
    get attempted() {
      return Promise.all(attempts);
    },
    unusable: unusable.signal,
    async checkServer() {
      if (checked) return;
      const info = parseInfo(await redis.info());
      giveUpFor(serverFault(info));
      unusable.signal.throwIfAborted();
      // BullMQ needs scripts. Without this, an ACL that denies them would show only at the first job.
      await redis.eval('return 1', 0);
      const warning = evictionWarning(info, address.shown);
      if (warning) warn(warning);
      checked = true;
    },
    onChange: (listener) => listeners.push(listener),
    explain: (error) => unusable.signal.reason?.cause ?? explain(cause ?? error, address),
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
    // Both send commands that an ACL may deny, and the first then prints. `checkServer` does that check's work.
    enableReadyCheck: false,
    disableClientInfo: true,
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

/** Sees the error of every command: also of those that BullMQ sends, and of those whose failure pawl ignores. */
function watchErrors(client: Redis, onError: (command: string, error: unknown) => void): void {
  const send = client.sendCommand.bind(client);
  client.sendCommand = (command, stream) => {
    command.promise.catch((error) => onError(command.name, error));
    return send(command, stream);
  };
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
  if (isOutOfMemory(said)) return 'it is out of memory; raise its maxmemory, or delete other data';
  if (/Stream isn't writeable|Connection is closed/.test(said)) return 'the connection is closed';
  if (/timed out|timeout|ETIMEDOUT/i.test(said)) return `it gave no answer within ${TIMEOUT_MS / 1000} s`;
  const hint = /certificate/.test(said) ? '; to trust your own authority, name its file in NODE_EXTRA_CA_CERTS' : '';
  return oneLine(password ? said.replaceAll(password, '***') : said) + hint;
}

/** Ignores the failure of a step that a later heartbeat repeats or makes unnecessary. */
export function ignore(): undefined {
  return undefined;
}
