import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** A lock that the kernel holds, so it is free the moment its process dies. Its file stays, and means nothing. */
export interface Lock {
  release(): void;
}

/** Takes the lock, or returns undefined if anyone holds it, this process included. */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const native = await import('fs-native-extensions');
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'a+');
  let open = true;
  const release = (): void => {
    if (open) closeSync(descriptor);
    open = false;
  };
  if (native.tryLock(descriptor)) return { release };
  release();
  return undefined;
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
