import { resolve } from 'node:path';
import { requireSecret } from '../remote/settings.js';
import { checkWorker, runWorker, type WorkerEvent } from '../remote/worker/worker.js';
import { PawlError } from '../system/errors.js';
import { pluralize } from '../system/text.js';
import { askYesNo, canAsk } from './terminal/ask.js';
import { interruptible } from './terminal/interrupt.js';
import { note, printJsonLine } from './terminal/output.js';

interface WorkerFlags {
  queue: string;
  tag?: string[];
  name?: string;
  dir?: string;
  shared?: string;
  yes?: boolean;
  json?: boolean;
}

const SHORTEST_SAFE_SECRET = 16;

export async function worker({ queue, tag, name, dir, shared, yes, json }: WorkerFlags): Promise<void> {
  const shown = checkWorker(queue);
  // Replaces the command line, in which `ps` would show the password.
  if (queue.includes('@')) process.title = `pawl worker --queue ${shown}`;
  if (!yes) await askConsent(shown);
  if (requireSecret().length < SHORTEST_SAFE_SECRET) {
    note('Warning: PAWL_QUEUE_SECRET is short enough to guess. Make one with `openssl rand -hex 32`.');
  }
  const onEvent = (event: WorkerEvent): void => {
    if (json) printJsonLine(event);
    else note(describe(event));
  };
  const folders = { root: dir && resolve(dir), shared: shared && resolve(shared) };
  await interruptible((signal) => runWorker({ url: queue, tags: tag, name, ...folders, onEvent, signal }));
  note('Worker stopped.');
}

async function askConsent(queue: string): Promise<void> {
  const risk = `A worker runs, on this machine, any command sent to ${queue} by someone who has PAWL_QUEUE_SECRET.`;
  if (!canAsk()) throw new PawlError(`${risk} Add --yes to consent.`);
  if (!(await askYesNo(`${risk} Start?`))) throw new PawlError('Nothing was started.');
}

const OUTCOMES = {
  measured: 'measured',
  cancelled: 'cancelled by its loop',
  orphaned: 'dropped, as its loop is gone',
  handed_back: 'handed back',
  broken: 'could not run here, and was handed back',
};

function describe(event: WorkerEvent): string {
  if (event.type === 'warning') return `Warning: ${event.message}`;
  if (event.type === 'ready') {
    const tags = event.tags.length > 0 ? `, tagged ${event.tags.join(', ')},` : '';
    return `Worker ${event.name}${tags} is waiting for jobs from ${event.queue}. Its folder is ${event.folder}.`;
  }
  const job = `Job ${event.job.slice(0, 8)}`;
  if (event.type === 'started') return `${job}: ${pluralize(event.runs, 'run')}`;
  const fetched = event.bytes > 0 ? `, ${Math.ceil(event.bytes / 1024)} KiB fetched` : '';
  const reason = event.reason ? `: ${event.reason}` : '';
  return `${job}: ${OUTCOMES[event.outcome]} (${event.seconds.toFixed(1)} s${fetched})${reason}`;
}
