import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock as tryLockDescriptor } from 'fs-native-extensions';

/** A kernel lock, which is released as soon as its process dies. Its file stays, and does not mean "locked". */
export interface Lock {
  release(): void;
}

/** Takes the lock, or returns undefined if anyone holds it, this process included. */
export function tryLock(path: string): Lock | undefined {
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'a+');
  let open = true;
  const release = (): void => {
    if (open) closeSync(descriptor);
    open = false;
  };
  if (tryLockDescriptor(descriptor)) return { release };
  release();
  return undefined;
}

export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const lock = tryLock(path);
  lock?.release();
  return lock === undefined;
}

interface WaitOptions {
  signal?: AbortSignal | undefined;
  /** Called once, if the lock is still taken after a second. */
  onWait?: () => void;
}

export async function waitForLock(path: string, options: WaitOptions = {}): Promise<Lock> {
  for (let tries = 0; ; tries++) {
    options.signal?.throwIfAborted();
    const lock = tryLock(path);
    if (lock) return lock;
    if (tries === 50) options.onWait?.();
    await sleep(20);
  }
}

export async function withLock<T>(path: string, work: () => Promise<T> | T, options: WaitOptions = {}): Promise<T> {
  const lock = await waitForLock(path, options);
  try {
    return await work();
  } finally {
    lock.release();
  }
}
