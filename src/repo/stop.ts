import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PawlError } from '../system/errors.js';
import { isLocked, tryLock } from '../system/lock.js';
import { killOrphans } from '../system/orphans.js';
import { pidDirOf, type Topic, workingPath } from './state/topic.js';

const TIMEOUT_MS = 60_000;

/** Stops the topic's loop and waits until it has ended. If it was killed earlier, ends what it left running. */
export async function stopLoop(topic: Topic): Promise<{ stopped: boolean; survivors: number }> {
  const lockPath = workingPath(topic, 'lock');
  const stopped = isLocked(lockPath);
  for (const end = Date.now() + TIMEOUT_MS; isLocked(lockPath); await sleep(50)) {
    // The stop is requested by removing a file, because that works on a full disk too.
    rmSync(workingPath(topic, 'running.json'), { force: true });
    if (Date.now() > end) {
      throw new PawlError(
        'The topic is still in use after a minute. If `init`, `doctor` or `finish` is running, press Ctrl-C there.',
      );
    }
  }
  const lock = tryLock(lockPath);
  try {
    return { stopped, survivors: lock ? await killOrphans(pidDirOf(topic)) : 0 };
  } finally {
    lock?.release();
  }
}
