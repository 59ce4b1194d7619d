import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../git/git.js';
import type { MeasureEvent, Runner } from '../measure/runner.js';
import { count, sha256, shellQuote } from '../system/text.js';
import { Bell } from './bell.js';
import { objectFormat } from './bundle.js';
import { createShipper } from './chunks.js';
import { Dispatcher } from './dispatcher.js';
import { ignore, NAMES, openLink } from './link.js';
import { checkLuggage } from './luggage.js';
import { announce, callRoll, type Roll, sweepRoll, withdraw } from './presence.js';
import { hasTags, requireSecret } from './settings.js';
import { onceEach, watchTrouble } from './trouble.js';

export interface QueueRunnerOptions {
  repo: Repo;
  /** `redis://…` or `rediss://…`. */
  url: string;
  /** Only workers that have all of these get the jobs. */
  tags?: readonly string[] | null | undefined;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
}

const CLOSING_MS = 2000;

/**
 * A runner that measures on `pawl worker` processes. It needs `PAWL_QUEUE_SECRET`. While Redis or the workers are
 * missing it warns and its jobs wait. Close it, or the process stays alive.
 */
export async function openQueueRunner({ repo, url, tags, onEvent }: QueueRunnerOptions): Promise<Runner> {
  const secret = requireSecret();
  const origin = { project: sha256(`${hostname()}\n${repo.commonDir}`), object_format: await objectFormat(repo) };
  const self = { id: randomUUID(), tags: [...(tags ?? [])] };
  const say = (message: string): void => onEvent?.({ type: 'warning', message });
  const warn = onceEach(say);
  const link = openLink(url);
  const dispatcher = new Dispatcher({ link, secret, loop: self.id, ship: createShipper(link, repo), warn });
  const listen = link.listen([NAMES.inbox(self.id)], (text) => dispatcher.receive(text));
  const check = checkLuggage(repo, warn);
  const bell = new Bell();
  let closed = false;

  /** Returns what keeps jobs from running, if anything does. */
  const beat = async (): Promise<string | undefined> => {
    try {
      await listen();
      await announce(link, secret, 'loop', self);
      await dispatcher.enqueue();
      const roll = await sweepRoll(link, secret, 'worker');
      const workers = roll.trusted.filter((worker) => hasTags(worker, self.tags));
      dispatcher.failHopeless(workers);
      return workers.length > 0 ? undefined : noWorker(link.shown, self.tags, roll);
    } catch (error) {
      dispatcher.excuseSilence();
      return `Cannot use the queue at ${link.shown}: ${link.explain(error)}. Waiting for it.`;
    }
  };
  const keepBeating = async (): Promise<void> => {
    const report = watchTrouble(say, 'The queue and a worker are there, so measuring goes on.');
    await link.attempted;
    while (!closed) {
      const trouble = await beat();
      if (!closed) report(trouble);
      await bell.wait(link.beatMs);
    }
  };
  const beating = keepBeating();

  return {
    distributed: true,
    async width() {
      await link.attempted;
      const roll = await callRoll(link, secret, 'worker').catch(ignore);
      return roll?.trusted.filter((worker) => hasTags(worker, self.tags)).length || 1;
    },
    async run({ bench, runs }, signal) {
      if (runs.length === 0) return [];
      await check({ bench, runs });
      if (closed) throw new Error('The queue runner is closed.');
      const samples = dispatcher.wait({ id: randomUUID(), loop: self.id, ...origin, bench, runs }, signal);
      bell.ring();
      return samples;
    },
    async close() {
      closed = true;
      bell.ring();
      const leave = Promise.all([dispatcher.close(), beating]).then(() => withdraw(link, 'loop', self.id));
      // If Redis does not answer, the workers clear up once this loop's entry has expired.
      await Promise.race([leave.catch(ignore), sleep(CLOSING_MS, undefined, { ref: false })]);
      link.close();
    },
  };
}

function noWorker(shown: string, tags: string[], { trusted, strangers }: Roll<'worker'>): string {
  const flags = tags.map((tag) => ` --tag ${shellQuote(tag)}`).join('');
  return [
    `No worker${tags.length > 0 ? ` tagged ${tags.join(', ')}` : ''} is connected to ${shown}. Waiting for one.`,
    trusted.length > 0 && `Found ${count(trusted.length, 'worker')} with other tags.`,
    strangers.length > 0 &&
      `Found ${count(strangers.length, 'worker')} with another PAWL_QUEUE_SECRET or pawl release.`,
    `Start one with \`pawl worker --queue ${shown}${flags} --yes\`.`,
  ]
    .filter(Boolean)
    .join(' ');
}
