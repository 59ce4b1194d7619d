import { Queue } from 'bullmq';
import { ignore, type Link, NAMES } from './link.js';
import { type Message, peek, sign, verify } from './messages.js';

type Role = 'loop' | 'worker';

const roll = (role: Role): string => `pawl:${role}s`;
const entry = (role: Role, id: string): string => `pawl:${role}:${id}`;

/** Says "I am here" for the length of one lock. */
export async function announce<R extends Role>(link: Link, secret: string, role: R, self: Message<R>): Promise<void> {
  await Promise.all([
    link.redis.set(entry(role, self.id), sign(secret, role, self), 'PX', link.lockMs),
    link.redis.sadd(roll(role), self.id),
  ]);
}

/** Takes a worker off the roll, or a loop and its queue. */
export async function withdraw(link: Link, role: Role, id: string): Promise<void> {
  await link.redis.del(entry(role, id));
  if (role === 'loop') await withQueue(link, id, (queue) => queue.obliterate({ force: true }));
  await link.redis.srem(roll(role), id);
}

export interface Roll<R extends Role> {
  /** Those that are connected, and signed with this secret. */
  trusted: Message<R>[];
  /** Those that are connected, with another secret or another release's protocol. Only for showing. */
  strangers: Message<R>[];
  /** The ids of those that have been silent for a whole lock. */
  lapsed: string[];
}

export async function callRoll<R extends Role>(link: Link, secret: string | undefined, role: R): Promise<Roll<R>> {
  const found: Roll<R> = { trusted: [], strangers: [], lapsed: [] };
  const ids = (await link.redis.smembers(roll(role))).filter((id) => /^[0-9a-f-]{36}$/.test(id)).sort();
  if (ids.length === 0) return found;
  const [texts, listeners] = await Promise.all([
    link.redis.mget(ids.map((id) => entry(role, id))),
    link.redis.pubsub('NUMSUB', ...ids.map(NAMES.inbox)),
  ]);
  for (const [index, id] of ids.entries()) {
    const text = texts[index];
    if (!text) found.lapsed.push(id);
    // A killed process stops listening at once, long before its entry expires.
    if (!text || Number(listeners[index * 2 + 1]) === 0) continue;
    const trusted = secret === undefined ? undefined : verify(secret, role, text);
    const member = trusted ?? peek(role, text);
    if (member?.id === id) (trusted ? found.trusted : found.strangers).push(member);
  }
  return found;
}

/** As `callRoll`, and clears away what the lapsed left behind. */
export async function sweepRoll<R extends Role>(link: Link, secret: string, role: R): Promise<Roll<R>> {
  const found = await callRoll(link, secret, role);
  for (const id of found.lapsed) await withdraw(link, role, id).catch(ignore);
  return found;
}

/** A loop's BullMQ queue. It is opened for each use, since one that failed to start never recovers. */
export async function withQueue<T>(link: Link, loop: string, work: (queue: Queue<string>) => Promise<T>): Promise<T> {
  if (link.redis.status !== 'ready') throw new Error('Connection is closed.');
  const queue = new Queue<string>(loop, { connection: link.redis, prefix: NAMES.prefix, skipMetasUpdate: true });
  queue.on('error', ignore);
  try {
    return await work(queue);
  } finally {
    await queue.close().catch(ignore);
  }
}
