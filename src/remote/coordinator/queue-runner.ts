import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../../git/git.js';
import type { MeasureEvent, Runner } from '../../measure/runner.js';
import { onceEach } from '../../system/once.js';
import { pluralize, sha256, shellQuote } from '../../system/text.js';
import { createBundleUploader, objectFormat } from '../commit-transfer.js';
import { ignore, NAMES, openConnection } from '../connection.js';
import { announceMember, listMembers, listMembersAndRemoveExpired, type Members, removeMember } from '../membership.js';
import { outageWarnings } from '../outage-warnings.js';
import { hasTags, requireSecret } from '../settings.js';
import { WakeableSleep } from '../wakeable-sleep.js';
import { Dispatcher } from './dispatcher.js';
import { checkSubmodulesAndLfs } from './missing-content.js';

interface QueueRunnerOptions {
  repo: Repo;
  /** `redis://…` or `rediss://…`. */
  url: string;
  /** Only workers that have all of these get the jobs. */
  tags?: readonly string[] | null | undefined;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
}

const CLOSE_TIMEOUT_MS = 2000;

/**
 * A runner that measures on `pawl worker` processes. It needs `PAWL_QUEUE_SECRET`. While Redis or the workers are
 * missing it warns and its jobs wait. With a Redis that can never carry them, it throws. Close it, or the process
 * stays alive.
 */
export async function openQueueRunner({ repo, url, tags, onEvent }: QueueRunnerOptions): Promise<Runner> {
  const secret = requireSecret();
  const origin = { project: sha256(`${hostname()}\n${repo.commonDir}`), object_format: await objectFormat(repo) };
  const self = { id: randomUUID(), tags: [...(tags ?? [])] };
  const say = (message: string): void => onEvent?.({ type: 'warning', message });
  const warn = onceEach(say);
  const connection = openConnection(url, warn);
  const uploadBundles = createBundleUploader(connection, repo);
  const dispatcher = new Dispatcher({ connection, secret, loop: self.id, uploadBundles, warn });
  const listen = connection.listen([NAMES.inbox(self.id)], (text) => dispatcher.receive(text));
  const check = checkSubmodulesAndLfs(repo, warn);
  const sleeper = new WakeableSleep();
  connection.onChange(sleeper.wake);
  let closed = false;

  /** Returns what keeps jobs from running, if anything does. */
  const heartbeat = async (): Promise<string | undefined> => {
    try {
      await connection.checkServer();
      await listen();
      await announceMember(connection, secret, 'loop', self);
      const members = await listMembersAndRemoveExpired(connection, secret, 'worker');
      const workers = members.trusted.filter((worker) => hasTags(worker, self.tags));
      await dispatcher.enqueue(workers.filter(({ busy }) => !busy));
      dispatcher.failUnrunnableJobs(workers);
      return workers.length > 0 ? undefined : noWorkerMessage(connection.shown, self.tags, members);
    } catch (error) {
      dispatcher.resetSilenceTimers();
      return `Cannot use the queue at ${connection.shown}: ${connection.explain(error)}. Waiting for it.`;
    }
  };
  const keepSendingHeartbeats = async (): Promise<void> => {
    const report = outageWarnings(say, 'The queue and a worker are there, so measuring goes on.');
    while (!closed) {
      const problem = await heartbeat();
      if (closed || connection.unusable.aborted) return;
      report(problem);
      await sleeper.wait(dispatcher.isIdle && !problem ? connection.idleHeartbeatMs : connection.heartbeatMs);
    }
  };
  // The first heartbeat shows most faults of the server, before any agent is paid.
  await connection.attempted;
  await heartbeat();
  if (connection.unusable.aborted) connection.close();
  connection.unusable.throwIfAborted();
  const heartbeats = keepSendingHeartbeats();

  return {
    distributed: true,
    async width() {
      const members = await listMembers(connection, secret, 'worker').catch(ignore);
      return members?.trusted.filter((worker) => hasTags(worker, self.tags)).length || 1;
    },
    async run(job, signal) {
      if (job.runs.length === 0) return [];
      await check(job);
      if (closed) throw new Error('The queue runner is closed.');
      const stop = AbortSignal.any(signal ? [signal, connection.unusable] : [connection.unusable]);
      const samples = dispatcher.wait({ id: randomUUID(), loop: self.id, ...origin, ...job }, stop);
      sleeper.wake();
      return samples;
    },
    async close() {
      closed = true;
      sleeper.wake();
      const leave = Promise.all([dispatcher.close(), heartbeats]).then(() => removeMember(connection, 'loop', self.id));
      // If Redis does not answer, the workers clean up once this coordinator's membership has expired.
      await Promise.race([leave.catch(ignore), sleep(CLOSE_TIMEOUT_MS, undefined, { ref: false })]);
      connection.close();
    },
  };
}

function noWorkerMessage(shown: string, tags: string[], { trusted, unverified }: Members<'worker'>): string {
  const flags = tags.map((tag) => ` --tag ${shellQuote(tag)}`).join('');
  return [
    `No worker${tags.length > 0 ? ` tagged ${tags.join(', ')}` : ''} is connected to ${shown}. Waiting for one.`,
    trusted.length > 0 && `Found ${pluralize(trusted.length, 'worker')} with other tags.`,
    unverified.length > 0 &&
      `Found ${pluralize(unverified.length, 'worker')} with another PAWL_QUEUE_SECRET or pawl release.`,
    `Start one with \`pawl worker --queue ${shown}${flags} --yes\`.`,
  ]
    .filter(Boolean)
    .join(' ');
}
