import type { Agent } from '../agents/agent.js';
import type { Runner } from '../measure/runner.js';
import type { Consent } from '../repo/config/consent.js';
import type { RepoEvent } from '../repo/events.js';
import { runLoop } from '../repo/loop.js';
import { type OpenRunner, openLocalRunner } from '../repo/measure-context.js';
import type { Session } from '../repo/run/session.js';
import { type InitResult, initialise } from '../repo/setup/init.js';
import type { InitOptions } from '../repo/setup/options.js';
import { openTopic, type TopicChoice } from '../repo/state/topic.js';
import type { Summary } from '../repo/summary.js';
import { messageOf, refuseWindows } from '../system/errors.js';
import { writeAtomic } from '../system/files.js';
import { autoPullRequest } from './finish-repo.js';

/** Does what `pawl init` does. Throws a `PawlError` if the set-up is refused. */
export async function initRepo(options: InitOptions): Promise<InitResult> {
  refuseWindows();
  return initialise(options, openRunner);
}

export interface RunOptions extends TopicChoice {
  /** Pause after this many more rounds. */
  rounds?: number | undefined;
  /** Called only if the commands or safeguards differ from those that the user last agreed to. */
  consent?: Consent | undefined;
  /** Plays every role, in place of the settings' agents. */
  agent?: Agent | undefined;
  /** Runs the measurements, in place of this machine or the queue. */
  runner?: Runner | undefined;
  onEvent?: ((event: RepoEvent) => void) | undefined;
  /** Stops the run, as `pawl stop` does. */
  signal?: AbortSignal | undefined;
}

/** Does what `pawl run` does. Throws a `PawlError` if the run is refused or ends with the status `error`. */
export async function runRepo(options: RunOptions = {}): Promise<Summary> {
  refuseWindows();
  const { rounds, consent, agent, runner, signal, onEvent = () => {} } = options;
  const topic = await openTopic(options, (message) => onEvent({ type: 'warning', message }));
  // `run_finished` must be the last event, so it is held back until the pull request is open.
  let finished: RepoEvent | undefined;
  const emit = (event: RepoEvent): void => {
    if (event.type === 'run_finished') finished = event;
    else onEvent(event);
  };
  const shared = { signal, emit, openRunner: runner ? borrowRunner(runner) : openRunner };
  try {
    const summary = await runLoop(topic, { ...shared, rounds, consent, agent, afterRound: drawProgress });
    if (summary.status === 'target_reached') await autoPullRequest(topic, shared);
    return summary;
  } finally {
    if (finished) onEvent(finished);
  }
}

/** The round is recorded by now, so a chart that cannot be drawn must not end the run. */
async function drawProgress(session: Session): Promise<void> {
  try {
    const { progressPng } = await import('../report/chart/progress.js');
    const png = await progressPng(session.store.history, session.measured.baseline, session.config);
    writeAtomic(session.topic.paths.progress_path, png);
  } catch (error) {
    session.warn(`The chart could not be drawn: ${messageOf(error)}`);
  }
}

/** Measures on workers if `queue_url` is set, else on this machine. Loads the queue's libraries only for workers. */
export const openRunner: OpenRunner = async (topic, settings, onEvent) => {
  if (!settings.queue_url) return openLocalRunner(topic, settings, onEvent);
  const { openQueueRunner } = await import('../remote/coordinator/queue-runner.js');
  return openQueueRunner({ repo: topic.repo, url: settings.queue_url, tags: settings.worker_tags, onEvent });
};

/** Wraps a runner that the calling program supplied. Pawl leaves it open, for that program to close. */
function borrowRunner(runner: Runner): OpenRunner {
  return async () => ({
    distributed: runner.distributed,
    width: () => runner.width(),
    run: (job, signal) => runner.run(job, signal),
    close: async () => {},
  });
}
