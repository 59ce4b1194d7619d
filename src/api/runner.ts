import type { Runner } from '../measure/runner.js';
import { type OpenRunner, openLocalRunner } from '../repo/measuring.js';

/** The workers if `queue_url` is set, else this machine. The queue's libraries are loaded only in the first case. */
export const openRunner: OpenRunner = async (topic, settings, onEvent) => {
  if (!settings.queue_url) return openLocalRunner(topic, settings, onEvent);
  const { openQueueRunner } = await import('../remote/queue-runner.js');
  return openQueueRunner({ repo: topic.repo, url: settings.queue_url, tags: settings.worker_tags, onEvent });
};

/** A program's own runner, which stays open: closing it is that program's business. */
export function borrowRunner(runner: Runner): OpenRunner {
  return async () => ({
    distributed: runner.distributed,
    width: () => runner.width(),
    run: (job, signal) => runner.run(job, signal),
    close: async () => {},
  });
}
