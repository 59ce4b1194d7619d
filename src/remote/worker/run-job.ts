import { maskSecrets } from '../../system/environment.js';
import { asPawlError, messageOf } from '../../system/errors.js';
import { download, TransferError } from '../commit-transfer.js';
import type { Message } from '../messages.js';
import { Claim, type Claimant } from './claim.js';
import { pruneCommits, receive } from './commit-store.js';
import type { Delivery } from './job-consumer.js';
import type { WorkerWorkspace } from './workspace.js';

/** How many of its commits a worker names, so that the bundle leaves out what they hold. */
const MAX_HAVES = 16;

/** What became of a job. `broken`: this worker's set-up is at fault. */
export interface JobResult {
  outcome: 'measured' | 'cancelled' | 'orphaned' | 'handed_back' | 'broken';
  /** The size of the bundles that were downloaded. */
  bytes: number;
  reason?: string;
}

/** Handles one verified job: claims it, fetches the missing commits, measures and reports. */
export async function claimAndRunJob(
  worker: Claimant & { workspace: WorkerWorkspace; stop: AbortSignal },
  delivery: Delivery,
  job: Message<'job'>,
): Promise<JobResult> {
  const { connection, workspace, stop } = worker;
  let claim: Claim | undefined;
  let bytes = 0;
  let measured = false;
  const onStop = (): void => {
    if (!measured) claim?.report({ type: 'return' });
    claim?.release();
  };
  async function* counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      yield chunk;
    }
  }

  let problem: Pick<JobResult, 'outcome' | 'reason'> | undefined;
  stop.addEventListener('abort', onStop);
  try {
    const store = await workspace.store(job);
    const needed = [...new Set(job.runs.map(({ commit }) => commit))];
    const kept = await pruneCommits(store, needed);
    const wants = needed.filter((commit) => !kept.includes(commit));
    stop.throwIfAborted();
    claim = new Claim(worker, delivery, job.id, { type: 'claim', wants, haves: chooseHaves(kept, needed) });
    for (const { commits, chunks } of (await claim.granted()) ?? []) {
      await receive(store, commits, counted(download(connection, chunks, claim.signal)));
    }
    claim.signal.throwIfAborted();
    claim.report({ type: 'result', ...(await workspace.measure(job, store, claim.signal)) });
    measured = true;
  } catch (error) {
    if (!stop.aborted && !claim?.signal.aborted) {
      const reason = maskSecrets(messageOf(asPawlError(error) ?? error));
      problem = { outcome: error instanceof TransferError ? 'handed_back' : 'broken', reason };
      const report = { type: 'return', fault: problem.outcome === 'broken' ? reason : undefined } as const;
      if (claim) claim.report(report);
      else claim = new Claim(worker, delivery, job.id, report);
    }
  }
  const ending = await claim?.ended;
  stop.removeEventListener('abort', onStop);

  if (ending === 'orphaned') problem = { outcome: 'orphaned' };
  else if (stop.aborted && !measured) problem = { outcome: 'handed_back', reason: 'this worker is stopping' };
  await (problem ? delivery.handBack() : delivery.finish());
  return {
    outcome: measured ? 'measured' : 'cancelled',
    bytes,
    ...(claim?.fault && { reason: claim.fault }),
    ...problem,
  };
}

/** The commits to tell the coordinator about: the job's own, which are most like the missing ones, then the newest. */
function chooseHaves(kept: string[], needed: string[]): string[] {
  return [...new Set([...needed.filter((commit) => kept.includes(commit)), ...kept])].slice(0, MAX_HAVES);
}
