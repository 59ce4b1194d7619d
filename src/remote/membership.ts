import { Queue } from 'bullmq';
import { ignore, NAMES, type RedisConnection } from './connection.js';
import { type Message, peek, sign, verify } from './messages.js';

type MemberKind = 'loop' | 'worker';

const memberSetKey = (kind: MemberKind): string => `pawl:${kind}s`;
const memberKey = (kind: MemberKind, id: string): string => `pawl:${kind}:${id}`;

/** Says "I am here" for the length of one lock. */
export async function announceMember<R extends MemberKind>(
  connection: RedisConnection,
  secret: string,
  kind: R,
  self: Message<R>,
): Promise<void> {
  await Promise.all([
    connection.redis.set(memberKey(kind, self.id), sign(secret, kind, self), 'PX', connection.lockMs),
    connection.redis.sadd(memberSetKey(kind), self.id),
  ]);
}

/** Takes a worker off the roll, or a loop and its queue. */
export async function withdraw(connection: RedisConnection, kind: MemberKind, id: string): Promise<void> {
  await connection.redis.del(memberKey(kind, id));
  if (kind === 'loop') await withQueue(connection, id, (queue) => queue.obliterate({ force: true }));
  await connection.redis.srem(memberSetKey(kind), id);
}

export interface Members<R extends MemberKind> {
  /** Those that are connected, and signed with this secret. */
  trusted: Message<R>[];
  /** Those that are connected, with another secret or another release's protocol. Only for showing. */
  unverified: Message<R>[];
  /** The ids of those that have been silent for a whole lock. */
  expired: string[];
}

export async function listMembers<R extends MemberKind>(
  connection: RedisConnection,
  secret: string | undefined,
  kind: R,
): Promise<Members<R>> {
  const found: Members<R> = { trusted: [], unverified: [], expired: [] };
  const ids = (await connection.redis.smembers(memberSetKey(kind))).filter((id) => /^[0-9a-f-]{36}$/.test(id)).sort();
  if (ids.length === 0) return found;
  const [texts, listeners] = await Promise.all([
    connection.redis.mget(ids.map((id) => memberKey(kind, id))),
    connection.redis.pubsub('NUMSUB', ...ids.map(NAMES.inbox)),
  ]);
  for (const [index, id] of ids.entries()) {
    const text = texts[index];
    if (!text) found.expired.push(id);
    // A killed process stops listening at once, long before its entry expires.
    if (!text || Number(listeners[index * 2 + 1]) === 0) continue;
    const trusted = secret === undefined ? undefined : verify(secret, kind, text);
    const member = trusted ?? peek(kind, text);
    if (member?.id === id) (trusted ? found.trusted : found.unverified).push(member);
  }
  return found;
}

/** As `listMembers`, and clears away what the lapsed left behind. */
export async function listMembersAndRemoveExpired<R extends MemberKind>(
  connection: RedisConnection,
  secret: string,
  kind: R,
): Promise<Members<R>> {
  const found = await listMembers(connection, secret, kind);
  for (const id of found.expired) await withdraw(connection, kind, id).catch(ignore);
  return found;
}

/** A loop's BullMQ queue. It is opened for each use, since one that failed to start never recovers. */
export async function withQueue<T>(
  connection: RedisConnection,
  loop: string,
  work: (queue: Queue<string>) => Promise<T>,
): Promise<T> {
  if (connection.redis.status !== 'ready') throw new Error('Connection is closed.');
  const queue = new Queue<string>(loop, { connection: connection.redis, prefix: NAMES.prefix, skipMetasUpdate: true });
  queue.on('error', ignore);
  try {
    return await work(queue);
  } finally {
    await queue.close().catch(ignore);
  }
}
