import type { Repo } from '../git/git.js';
import { sha256 } from '../system/text.js';
import { commitsAmong, makeBundle } from './bundle.js';
import { ignore, type Link, NAMES } from './link.js';
import type { Bundle } from './messages.js';

/** Small enough that a heartbeat never waits long behind one on a slow line. */
const CHUNK_BYTES = 512 * 1024;
const EXPIRY_S = 3600;
const REMEMBERED = 64;

/** Puts in Redis the bundles that take a worker from `haves` to `wants`, in the order in which it must unpack them. */
export type Shipper = (wants: string[], haves: string[]) => Promise<Bundle[]>;

export function createShipper(link: Link, repo: Repo): Shipper {
  const ship = sharingUploads(link, repo);
  let anchor: string | undefined;
  return async (wants, haves) => {
    const [first] = wants;
    if (first === undefined) return [];
    const known = await commitsAmong(repo, haves);
    if (known.length > 0) return [await ship(wants, known)];
    // New workers all start from one commit. Otherwise each candidate would put a whole copy of the files in Redis.
    anchor ??= first;
    const whole = await ship([anchor], []);
    const rest = wants.filter((commit) => commit !== anchor);
    return rest.length > 0 ? [whole, await ship(rest, [anchor])] : [whole];
  };
}

/** Workers that need the same bundle share one upload, for as long as Redis still has it. */
function sharingUploads(link: Link, repo: Repo): (commits: string[], known: string[]) => Promise<Bundle> {
  const shipped = new Map<string, Promise<string[]>>();
  return async (commits, known) => {
    const key = `${commits.toSorted()} ${known.toSorted()}`;
    const ship = async (earlier: string[] | undefined): Promise<string[]> =>
      earlier && (await renew(link, earlier)) ? earlier : upload(link, await makeBundle(repo, commits, known));
    const shipping = Promise.resolve(shipped.get(key)).catch(ignore).then(ship);
    shipped.delete(key);
    shipped.set(key, shipping);
    const [oldest = ''] = shipped.keys();
    if (shipped.size > REMEMBERED) shipped.delete(oldest);
    return { commits, chunks: await shipping };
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
