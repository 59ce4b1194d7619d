import { git, gitBytes, type Repo } from '../git/git.js';
import { messageOf, PawlError } from '../system/errors.js';
import { formatNumber, sha256 } from '../system/text.js';
import { ignore, NAMES, type RedisConnection } from './connection.js';
import type { CommitBundle } from './messages.js';
import { isOutOfMemory, memoryLimit, parseInfo } from './server-faults.js';

/** A worker keeps a ref with this prefix for each commit that it has fully received. */
export const REFS = 'refs/pawl/';
/** Small enough that a chunk never delays a heartbeat for long on a slow network. */
const CHUNK_BYTES = 512 * 1024;
const EXPIRY_S = 3600;
const UPLOADS_REMEMBERED = 64;

/** Uploads the bundles that a worker with `haves` needs to get `wants`. Returns them in the order for unpacking. */
export type BundleUploader = (wants: string[], haves: string[]) => Promise<CommitBundle[]>;

/** A bundle did not arrive intact. Asking for it again fixes that. */
export class TransferError extends Error {}

export async function objectFormat(repo: Repo): Promise<'sha1' | 'sha256'> {
  return (await git(repo.top, ['rev-parse', '--show-object-format'])) === 'sha256' ? 'sha256' : 'sha1';
}

/**
 * A git bundle of the files of `wants`, without the objects that `known` already have. It has no history: measuring
 * needs none, and a shallow clone has none. `git bundle create` cannot leave history out, so the header is written
 * here.
 */
export async function makeBundle(repo: Repo, wants: readonly string[], known: readonly string[]): Promise<Buffer> {
  const args = ['pack-objects', '--revs', '--thin', '--shallow', '--delta-base-offset', '--stdout', '-q'];
  const shallow = [...wants, ...known].map((id) => `--shallow ${id}`);
  const pack = await gitBytes(repo.top, args, { stdin: lines([...shallow, ...wants, ...known.map((id) => `^${id}`)]) });
  const header = [
    '# v3 git bundle',
    `@object-format=${await objectFormat(repo)}`,
    ...known.map((id) => `-${id}`),
    ...wants.map((id) => `${id} ${REFS}${id}`),
    '',
  ];
  return Buffer.concat([Buffer.from(lines(header)), pack]);
}

/** The `ids` that are commits here. A worker may have commits that this repository has since dropped. */
export async function commitsAmong(repo: Repo, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const found = await git(repo.top, ['cat-file', '--batch-check'], { stdin: lines(ids) });
  return found.match(/^\w+(?= commit )/gm) ?? [];
}

export function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

export function createBundleUploader(connection: RedisConnection, repo: Repo): BundleUploader {
  const send = sharedUploader(connection, repo);
  let baseCommit: string | undefined;
  return async (wants, haves) => {
    const [first] = wants;
    if (first === undefined) return [];
    const known = await commitsAmong(repo, haves);
    if (known.length > 0) return [await send(wants, known)];
    // New workers all start from one commit. Otherwise each candidate would put a whole copy of the files in Redis.
    baseCommit ??= first;
    const whole = await send([baseCommit], []);
    const rest = wants.filter((commit) => commit !== baseCommit);
    if (rest.length === 0) return [whole];
    const changes = await send(rest, [baseCommit]);
    // Each may fit alone, while Redis evicts the first to store the second.
    if (await renew(connection, whole.chunks)) return [whole, changes];
    throw await noRoom(connection, (whole.chunks.length + changes.chunks.length) * CHUNK_BYTES);
  };
}

/** Workers that need the same bundle share one upload, for as long as Redis still has it. */
function sharedUploader(
  connection: RedisConnection,
  repo: Repo,
): (commits: string[], known: string[]) => Promise<CommitBundle> {
  const uploads = new Map<string, Promise<string[]>>();
  return async (commits, known) => {
    const key = `${commits.toSorted()} ${known.toSorted()}`;
    const reuseOrUpload = async (earlier: string[] | undefined): Promise<string[]> =>
      earlier && (await renew(connection, earlier))
        ? earlier
        : upload(connection, await makeBundle(repo, commits, known));
    const uploading = Promise.resolve(uploads.get(key)).catch(ignore).then(reuseOrUpload);
    uploads.delete(key);
    uploads.set(key, uploading);
    const [oldest = ''] = uploads.keys();
    if (uploads.size > UPLOADS_REMEMBERED) uploads.delete(oldest);
    return { commits, chunks: await uploading };
  };
}

/** Whether all these chunks are still there. Those that are get a new expiry. */
async function renew({ redis }: RedisConnection, hashes: string[]): Promise<boolean> {
  const renewed = await Promise.all(hashes.map((hash) => redis.expire(NAMES.chunk(hash), EXPIRY_S)));
  return !renewed.includes(0);
}

/** Throws a `PawlError` if Redis has no room for the whole bundle. */
async function upload(connection: RedisConnection, bundle: Buffer): Promise<string[]> {
  const limit = memoryLimit(parseInfo(await connection.redis.info()));
  const chunks = Array.from({ length: Math.ceil(bundle.length / CHUNK_BYTES) }, (_, index) => {
    const bytes = bundle.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
    return { bytes, hash: sha256(bytes) };
  });
  if (bundle.length < limit && (await storeAllOrNone(connection, chunks))) return chunks.map(({ hash }) => hash);
  throw await noRoom(connection, bundle.length);
}

async function noRoom(connection: RedisConnection, size: number): Promise<PawlError> {
  const limit = memoryLimit(parseInfo(await connection.redis.info()));
  const mebibytes = (bytes: number): string => `${formatNumber(bytes / 2 ** 20, 3)} MiB`;
  const memory = Number.isFinite(limit) ? `, which has ${mebibytes(limit)} in all` : '';
  return new PawlError(
    `A bundle of ${mebibytes(size)} with the repository's files does not fit in the memory of Redis at ${connection.shown}${memory}. Raise its maxmemory until ${mebibytes(2 * size)} are free, or take large files out of git and give them to the workers with --shared.`,
  );
}

/** Whether there was room. If not, it deletes what it stored, which would keep Redis full for an hour. */
async function storeAllOrNone(
  connection: RedisConnection,
  chunks: { bytes: Buffer; hash: string }[],
): Promise<boolean> {
  const added: string[] = [];
  try {
    for (const { bytes, hash } of chunks) {
      if (await renew(connection, [hash])) continue;
      await connection.redis.set(NAMES.chunk(hash), bytes, 'EX', EXPIRY_S);
      added.push(hash);
    }
    // With an eviction policy, Redis refuses nothing, and drops earlier chunks to make room for later ones.
    if (await renew(connection, added)) return true;
  } catch (error) {
    if (!isOutOfMemory(messageOf(error))) throw error;
  }
  if (added.length > 0) await connection.redis.del(added.map(NAMES.chunk));
  return false;
}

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
