import { git, gitBytes, type Repo } from '../git/git.js';
import { sha256 } from '../system/text.js';
import { ignore, NAMES, type RedisConnection } from './connection.js';
import type { CommitBundle } from './messages.js';

/** The ref under which a worker keeps a commit that has arrived whole. */
export const KEPT = 'refs/pawl/';

export async function objectFormat(repo: Repo): Promise<'sha1' | 'sha256'> {
  return (await git(repo.top, ['rev-parse', '--show-object-format'])) === 'sha256' ? 'sha256' : 'sha1';
}

/**
 * A git bundle of the files of `wants`, less whatever `known` hold, and without history: measuring needs none, and a
 * shallow clone has none to give. `git bundle create` cannot cut history off, so the header is written here.
 */
export async function makeBundle(repo: Repo, wants: readonly string[], known: readonly string[]): Promise<Buffer> {
  const pack = await gitBytes(
    repo.top,
    ['pack-objects', '--revs', '--thin', '--shallow', '--delta-base-offset', '--stdout', '-q'],
    {
      stdin: lines([...[...wants, ...known].map((id) => `--shallow ${id}`), ...wants, ...known.map((id) => `^${id}`)]),
    },
  );
  const header = [
    '# v3 git bundle',
    `@object-format=${await objectFormat(repo)}`,
    ...known.map((id) => `-${id}`),
    ...wants.map((id) => `${id} ${KEPT}${id}`),
    '',
  ];
  return Buffer.concat([Buffer.from(lines(header)), pack]);
}

/** A worker may keep commits that this repository has since dropped. */
export async function commitsAmong(repo: Repo, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const found = await git(repo.top, ['cat-file', '--batch-check'], { stdin: lines(ids) });
  return found.match(/^\w+(?= commit )/gm) ?? [];
}

export function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

/** Small enough that a heartbeat never waits long behind one on a slow line. */
const CHUNK_BYTES = 512 * 1024;
const EXPIRY_S = 3600;
const REMEMBERED = 64;

/** Puts in Redis the bundles that take a worker from `haves` to `wants`, in the order in which it must unpack them. */
export type BundleUploader = (wants: string[], haves: string[]) => Promise<CommitBundle[]>;

export function createBundleUploader(connection: RedisConnection, repo: Repo): BundleUploader {
  const ship = sharingUploads(connection, repo);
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
function sharingUploads(
  connection: RedisConnection,
  repo: Repo,
): (commits: string[], known: string[]) => Promise<CommitBundle> {
  const shipped = new Map<string, Promise<string[]>>();
  return async (commits, known) => {
    const key = `${commits.toSorted()} ${known.toSorted()}`;
    const ship = async (earlier: string[] | undefined): Promise<string[]> =>
      earlier && (await renew(connection, earlier))
        ? earlier
        : upload(connection, await makeBundle(repo, commits, known));
    const shipping = Promise.resolve(shipped.get(key)).catch(ignore).then(ship);
    shipped.delete(key);
    shipped.set(key, shipping);
    const [oldest = ''] = shipped.keys();
    if (shipped.size > REMEMBERED) shipped.delete(oldest);
    return { commits, chunks: await shipping };
  };
}

/** Whether all these chunks are still there. Those that are get a new expiry. */
async function renew({ redis }: RedisConnection, hashes: string[]): Promise<boolean> {
  const renewed = await Promise.all(hashes.map((hash) => redis.expire(NAMES.chunk(hash), EXPIRY_S)));
  return !renewed.includes(0);
}

async function upload(connection: RedisConnection, bundle: Buffer): Promise<string[]> {
  const hashes: string[] = [];
  for (let start = 0; start < bundle.length; start += CHUNK_BYTES) {
    const chunk = bundle.subarray(start, start + CHUNK_BYTES);
    const hash = sha256(chunk);
    if (!(await renew(connection, [hash]))) await connection.redis.set(NAMES.chunk(hash), chunk, 'EX', EXPIRY_S);
    hashes.push(hash);
  }
  return hashes;
}

/** The bundle did not arrive this time. Asking again mends that. */
export class TransferError extends Error {}

/** The chunks of a bundle, each checked against its signed hash. */
export async function* download(
  connection: RedisConnection,
  hashes: string[],
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  for (const hash of hashes) {
    signal.throwIfAborted();
    const chunk = await connection.redis.getBuffer(NAMES.chunk(hash)).catch(ignore);
    if (!chunk) throw new TransferError('its bundle could not be fetched from the queue');
    if (sha256(chunk) !== hash) {
      await connection.redis.del(NAMES.chunk(hash)).catch(ignore);
      throw new TransferError('its bundle does not match the signed hash');
    }
    yield chunk;
  }
}
