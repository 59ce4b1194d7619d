import { benchOf } from '../../bench/workers/fleet.js';
import { findRepo } from '../../src/git/repo.js';
import { openQueueRunner } from '../../src/remote/coordinator/queue-runner.js';
import { runWorker } from '../../src/remote/worker/worker.js';
import { tempFolder } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { until } from '../helpers/pawl.js';
import { openQueue, pausableBenchmark } from '../helpers/queue.js';

/** A real Redis, and a repository whose benchmark prints the file `score`. Coordinators and workers run in-process. */
export async function openRig(context, { files = {}, ...options } = {}) {
  const queue = await openQueue(context, options);
  const gate = pausableBenchmark(context);
  const top = makeRepo({ score: '7\n', ...files });
  const head = git(top, 'rev-parse', 'HEAD');
  return {
    queue,
    gate,
    top,
    head,
    job: (commits = [head], changes = {}) => ({
      bench: benchOf(`${gate.command}; cat score`, changes),
      runs: commits.map((commit, seed) => ({ commit, command: 'benchmark', seed })),
    }),
    async coordinator({ folder = top, ...rest } = {}) {
      const warnings = [];
      const { repo } = await findRepo(folder);
      const onEvent = ({ message }) => warnings.push(message);
      const runner = await openQueueRunner({ repo, url: queue.url, onEvent, ...rest });
      context.onTestFinished(() => runner.close());
      return { ...runner, warnings, warned: (text) => until(() => warnings.find((line) => line.includes(text))) };
    },
    async worker(name, rest = {}) {
      const events = [];
      const controller = new AbortController();
      const onEvent = (event) => events.push(event);
      const done = runWorker({ url: queue.url, name, root: tempFolder(), onEvent, signal: controller.signal, ...rest });
      const stop = () => {
        controller.abort();
        return done;
      };
      context.onTestFinished(stop);
      const { folder } = await until(() => events.find(({ type }) => type === 'ready'));
      const ended = () => events.filter(({ type }) => type === 'ended');
      return {
        folder,
        stop,
        /** Waits until this many jobs have ended, and returns their events. */
        ended: (jobs) => until(() => ended().length >= jobs && ended()),
        warned: (text) => until(() => events.find(({ message }) => message?.includes(text))),
      };
    },
  };
}

export const scores = (samples) => samples.map((sample) => sample.score ?? sample.message);
