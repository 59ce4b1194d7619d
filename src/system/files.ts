import {
  closeSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { decodeText } from './decode.js';
import { asPawlError, errorCode, UsageError } from './errors.js';

interface WriteOptions {
  /** False for a file that is made again if a power cut empties it. It is then not flushed to the disk. */
  durable?: boolean;
}

/** Replaces a file atomically, creating its folder. Keeps the mode, and writes through a symlink. */
export function writeAtomic(path: string, data: string | Buffer, { durable = true }: WriteOptions = {}): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const old = statSync(path, { throwIfNoEntry: false });
    replaceFile(old ? realpathSync.native(path) : path, data, old, durable);
  } catch (error) {
    throw asPawlError(error, path) ?? error;
  }
}

/**
 * Writes to `<path>.<digits>`, then renames it. That file stays only if pawl is killed. The write-file-atomic package
 * does not notice a partial write, so on a nearly full disk it would put half a file in place.
 */
function replaceFile(path: string, data: string | Buffer, old: Stats | undefined, durable: boolean): void {
  const temporary = `${path}.${1e9 + Math.floor(Math.random() * 9e9)}`;
  const descriptor = openSync(temporary, 'wx', old?.mode);
  try {
    try {
      writeFileSync(descriptor, data);
      if (old) copyAccess(old, descriptor);
      if (durable) fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** Best effort: only root may change a file's owner, and some file systems have neither owners nor modes. */
function copyAccess({ uid, gid, mode }: Stats, descriptor: number): void {
  for (const copy of [() => fchownSync(descriptor, uid, gid), () => fchmodSync(descriptor, mode)]) {
    try {
      copy();
    } catch (error) {
      if (!['EPERM', 'EINVAL', 'ENOSYS', 'ENOTSUP'].includes(errorCode(error) ?? '')) throw error;
    }
  }
}

export function writeJson(path: string, value: unknown, options?: WriteOptions): void {
  writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`, options);
}

/** Adds text to the end of a file, and returns once it is on the disk. */
export function appendDurably(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const descriptor = openSync(path, 'a');
    const { size } = fstatSync(descriptor);
    try {
      writeFileSync(descriptor, text);
      fsyncSync(descriptor);
    } catch (error) {
      // Otherwise the next text to be appended would be joined to half of this one.
      ftruncateSync(descriptor, size);
      throw error;
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw asPawlError(error, path) ?? error;
  }
}

/** What `read` returns, or undefined when the path that it reads does not exist. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** The names in a folder; none if it does not exist. */
export function listFolder(path: string): string[] {
  return ifPresent(() => readdirSync(path)) ?? [];
}

/** A text file as an editor may have saved it: UTF-8, or UTF-16 with a BOM. The BOM is dropped. */
export function readText(path: string): string | undefined {
  const bytes = ifPresent(() => readWithinLimit(path));
  if (bytes === undefined) return undefined;
  const text = decodeText(bytes);
  if (text !== undefined) return text;
  throw new UsageError(`${path} is not UTF-8 text. Save it again with the encoding UTF-8.`);
}

const MAX_TEXT_BYTES = 256 * 2 ** 20;

export class FileTooLarge extends UsageError {
  constructor(path: string) {
    super(`${path} has more than ${MAX_TEXT_BYTES / 2 ** 20} MiB, the limit for a text file. Shorten it.`);
  }
}

/** A pipe or a device has no size, so the bytes are also counted as they arrive. */
function readWithinLimit(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const buffer = Buffer.allocUnsafe(2 ** 16);
    const chunks: Buffer[] = [];
    for (let total = 0; Math.max(size, total) <= MAX_TEXT_BYTES; ) {
      const length = readSync(descriptor, buffer);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(buffer.subarray(0, length)));
      total += length;
    }
    throw new FileTooLarge(path);
  } finally {
    closeSync(descriptor);
  }
}

/** Creates a folder that hides itself from `git status`. */
export function makeIgnoredFolder(path: string): void {
  if (!existsSync(join(path, '.gitignore'))) writeAtomic(join(path, '.gitignore'), '*\n');
}

/** Whether `path` is `folder` or is under it. Compares only the names, so resolve symlinks first if they matter. */
export function isInside(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return fromFolder !== '..' && !fromFolder.startsWith(`..${sep}`) && !isAbsolute(fromFolder);
}

/** The path with every symlink resolved, as far as it exists. */
export function realPath(path: string): string {
  return ifPresent(() => realpathSync(path)) ?? join(realPath(dirname(resolve(path))), basename(path));
}

/** The last `limit` bytes of a file, and whether it has more. */
export function readFileEnd(path: string, limit: number): { bytes: Buffer; truncated: boolean } {
  const descriptor = openSync(path, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.alloc(Math.min(size, limit));
    readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
    return { bytes, truncated: size > limit };
  } finally {
    closeSync(descriptor);
  }
}

/** The folder and all those above it, the nearest first. */
export function ancestors(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...ancestors(dirname(folder))];
}
