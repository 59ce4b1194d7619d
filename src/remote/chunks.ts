import type { Repo } from '../git/git.js';
import { sha256 } from '../system/text.js';
import { makeBundle } from './bundle.js';
import { ignore, type Link, NAMES } from './link.js';

/** Small enough that a heartbeat never waits long behind one on a slow line. */
const CHUNK_BYTES = 512 * 1024;
const EXPIRY_S = 3600;
const REMEMBERED = 64;

/** Puts a bundle in Redis and gives the hashes of its chunks. */
export type Shipper = (wants: string[], haves: string[]) => Promise<string[]>;

/** Workers that ask for the same, as a fleet of new ones does, share one upload. */
export function createShipper(link: Link, repo: Repo): Shipper {
  const shipped = new Map<string, Promise<string[]>>();
  return (wants, haves) => {
    if (wants.length === 0) return Promise.resolve([]);
    const key = `${wants.toSorted()} ${haves.toSorted()}`;
    const ship = async (earlier: string[] | undefined): Promise<string[]> =>
      earlier && (await renew(link, earlier)) ? earlier : upload(link, await makeBundle(repo, wants, haves));
    const shipping = Promise.resolve(shipped.get(key)).catch(ignore).then(ship);
    shipped.set(key, shipping);
    const [oldest = ''] = shipped.keys();
    if (shipped.size > REMEMBERED) shipped.delete(oldest);
    return shipping;
  };
}

/** Whether all these chunks are still there. Those that are get a new expiry. */
async function renew({ redis }: Link, hashes: string[]): Promise<boolean> {
  const renewed = await Promise.all(hashes.map((hash) => redis.expire(NAMES.chunk(hash), EXPIRY_S)));
  return !renewed.includes(0);
}

async function upload(link: Link, bundle: Buffer): Promise<string[]> {
  const hashes: string[] = [];
  for (let start = 0; start < bundle.length; start += CHUNK_BYTES) {
    const chunk = bundle.subarray(start, start + CHUNK_BYTES);
    const hash = sha256(chunk);
    if (!(await renew(link, [hash]))) await link.redis.set(NAMES.chunk(hash), chunk, 'EX', EXPIRY_S);
    hashes.push(hash);
  }
  return hashes;
}

/** The bundle did not arrive this time. Asking again mends that. */
export class TransferError extends Error {}

/** The chunks of a bundle, each checked against its signed hash. */
export async function* download(link: Link, hashes: string[], signal: AbortSignal): AsyncGenerator<Buffer> {
  for (const hash of hashes) {
    signal.throwIfAborted();
    const chunk = await link.redis.getBuffer(NAMES.chunk(hash)).catch(ignore);
    if (!chunk) throw new TransferError('its bundle could not be fetched from the queue');
    if (sha256(chunk) !== hash) {
      await link.redis.del(NAMES.chunk(hash)).catch(ignore);
      throw new TransferError('its bundle does not match the signed hash');
    }
    yield chunk;
  }
}
