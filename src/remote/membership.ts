import { Queue } from 'bullmq';
import { BULLMQ_OPTIONS, ignore, NAMES, type RedisConnection } from './connection.js';
import { type Message, parseUnverified, sign, verify } from './messages.js';

type MemberKind = 'loop' | 'worker';

const memberSetKey = (kind: MemberKind): string => `pawl:${kind}s`;
const memberKey = (kind: MemberKind, id: string): string => `pawl:${kind}:${id}`;

/** Lists this member as alive for `lockMs`. */
export async function announceMember<K extends MemberKind>(
  connection: RedisConnection,
  secret: string,
  kind: K,
  self: Message<K>,
): Promise<void> {
  await Promise.all([
    connection.redis.set(memberKey(kind, self.id), sign(secret, kind, self), 'PX', connection.lockMs),
    connection.redis.sadd(memberSetKey(kind), self.id),
  ]);
}

/** Removes a member from the list. For a coordinator, also deletes its queue. */
export async function removeMember(connection: RedisConnection, kind: MemberKind, id: string): Promise<void> {
  await connection.redis.del(memberKey(kind, id));
  if (kind === 'loop') await withQueue(connection, id, (queue) => queue.obliterate({ force: true }));
  await connection.redis.srem(memberSetKey(kind), id);
}

export interface Members<K extends MemberKind> {
  /** Those that are connected, and signed with this secret. */
  trusted: Message<K>[];
  /** Those that are connected, with another secret or another release's protocol. Only for display. */
  unverified: Message<K>[];
  /** The ids of those that have sent no heartbeat for `lockMs`. */
  expired: string[];
}

export async function listMembers<K extends MemberKind>(
  connection: RedisConnection,
  secret: string | undefined,
  kind: K,
): Promise<Members<K>> {
  const found: Members<K> = { trusted: [], unverified: [], expired: [] };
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
    const member = trusted ?? parseUnverified(kind, text);
    if (member?.id === id) (trusted ? found.trusted : found.unverified).push(member);
  }
  return found;
}

export async function listMembersAndRemoveExpired<K extends MemberKind>(
  connection: RedisConnection,
  secret: string,
  kind: K,
): Promise<Members<K>> {
  const found = await listMembers(connection, secret, kind);
  for (const id of found.expired) await removeMember(connection, kind, id).catch(ignore);
  return found;
}

/** A coordinator's BullMQ queue. It is opened for each use, since one that failed to start never recovers. */
export async function withQueue<T>(
  connection: RedisConnection,
  loop: string,
  work: (queue: Queue<string>) => Promise<T>,
): Promise<T> {
  if (connection.redis.status !== 'ready') throw new Error('Connection is closed.');
  const queue = new Queue<string>(loop, { ...BULLMQ_OPTIONS, connection: connection.redis, skipMetasUpdate: true });
  queue.on('error', ignore);
  try {
    return await work(queue);
  } finally {
    await queue.close().catch(ignore);
  }
}
