import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { CallEvent } from '../../agents/calls/types.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { withLock } from '../../system/lock.js';
import { sha256 } from '../../system/text.js';
import { FORMAT_VERSION, makeStateRoot, newId } from '../state-root.js';

const markerSchema = z.object({ run_id: z.string() });

/**
 * Runs `work` under a run id. If the same command was interrupted, its id is reused, so that its calls, spending and
 * progress continue. Commands with equal `identity` count as the same, and only one of them runs at a time.
 */
export function withResumableRun<T>(
  root: string,
  identity: unknown,
  { signal, onEvent }: { signal?: AbortSignal | undefined; onEvent?: ((event: CallEvent) => void) | undefined },
  work: (runId: string, resumed: boolean, leaveUnfinished: () => void) => Promise<T>,
): Promise<T> {
  const stem = stemOf(makeStateRoot(root), identity);
  const onWait = (): void =>
    onEvent?.({ type: 'warning', message: 'The same command is already running. Waiting for it.' });
  const run = async (): Promise<T> => {
    const marker = readStored(`${stem}.json`, markerSchema, FORMAT_VERSION, 'Delete it to start a new run.');
    const run_id = marker?.run_id ?? newId();
    if (!marker) writeJson(`${stem}.json`, { format_version: FORMAT_VERSION, run_id });
    let isFinished = true;
    const result = await work(run_id, marker !== undefined, () => {
      isFinished = false;
    });
    if (isFinished) rmSync(`${stem}.json`);
    return result;
  };
  return withLock(`${stem}.lock`, run, { signal, onWait });
}

/** Whether this command was interrupted, or is running now. */
export function isUnfinished(root: string, identity: unknown): boolean {
  return existsSync(`${stemOf(root, identity)}.json`);
}

function stemOf(root: string, identity: unknown): string {
  return join(root, 'unfinished', sha256(JSON.stringify(identity)).slice(0, 16));
}
