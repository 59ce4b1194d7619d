import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from './errors.js';

/** A lock that the kernel holds, so it is free the moment its process dies. Its file stays, and means nothing. */
export interface Lock {
  release(): void;
}

/** Takes the lock, or returns undefined if anyone holds it, this process included. */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const take = await nativeLock();
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'a+');
  let open = true;
  const release = (): void => {
    if (open) closeSync(descriptor);
    open = false;
  };
  if (take(descriptor)) return { release };
  release();
  return undefined;
}

/** The package's search for its own binary takes about as long as starting Node, so the usual place is tried first. */
async function nativeLock(): Promise<(descriptor: number) => boolean> {
  const prebuilt = `fs-native-extensions/prebuilds/${process.platform}-${process.arch}/fs-native-extensions.node`;
  let binding: { tryLock(descriptor: number, offset: number, length: number, exclusive: boolean): void };
  try {
    binding = createRequire(import.meta.url)(prebuilt);
  } catch {
    return (await import('fs-native-extensions')).tryLock;
  }
  return (descriptor) => {
    try {
      binding.tryLock(descriptor, 0, 0, true);
      return true;
    } catch (error) {
      if (errorCode(error) === 'EAGAIN') return false;
      throw error;
    }
  };
}

export async function isLocked(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  const lock = await tryLock(path);
  lock?.release();
  return lock === undefined;
}

interface WaitOptions {
  signal?: AbortSignal | undefined;
  /** Called once, if the lock is still taken after a second. */
  onWait?: () => void;
}

/** Runs `work` while holding the lock, waiting for it as long as it takes. */
export async function withLock<T>(path: string, work: () => Promise<T> | T, options: WaitOptions = {}): Promise<T> {
  for (let tries = 0; ; tries++) {
    options.signal?.throwIfAborted();
    const lock = await tryLock(path);
    if (lock) {
      try {
        return await work();
      } finally {
        lock.release();
      }
    }
    if (tries === 50) options.onWait?.();
    await sleep(20);
  }
}
