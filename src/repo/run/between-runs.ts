// What a command needs that measures the improvement branch while no loop runs.
import { resolveCommit } from '../../git/commits.js';
import { updateRefs } from '../../git/refs.js';
import { PawlError } from '../../system/errors.js';
import { killOrphans } from '../../system/orphans.js';
import { Config } from '../config/config.js';
import { type Consent, requireConsent } from '../config/consent.js';
import type { RepoEvent } from '../events.js';
import { freshSeed, measureContextFor, type OpenRunner } from '../measure-context.js';
import { releaseUpdates } from '../state/held-commits.js';
import { TopicStore } from '../state/store.js';
import { lockTopic, pidDirOf, type Topic } from '../state/topic.js';
import { improvementBranch } from '../state/topic-status.js';
import type { MeasuredTopic } from './recount.js';

export interface MeasuringOptions {
  consent?: Consent | undefined;
  openRunner: OpenRunner;
  emit: (event: RepoEvent) => void;
  signal?: AbortSignal | undefined;
}

export interface OpenBranch extends MeasuredTopic {
  config: Config;
  branch: string;
  tip: string;
}

/** Gets consent, the lock and a runner for `work`. Afterwards it lets go of the commits that are held for `finish`. */
export async function withOpenBranch<T>(
  topic: Topic,
  options: MeasuringOptions,
  work: (open: OpenBranch) => Promise<T>,
): Promise<T> {
  const { emit, signal } = options;
  const config = new Config(topic, (message) => emit({ type: 'warning', message }));
  const { settings } = config;
  await requireConsent(topic, settings, options.consent);
  const lock = await lockTopic(topic);
  try {
    await killOrphans(pidDirOf(topic));
    const store = new TopicStore(topic);
    const branch = improvementBranch(store.topicStatus.goal_slug ?? '');
    const tip = await resolveCommit(topic.repo, `refs/heads/${branch}`);
    if (!tip) throw new PawlError(`The branch ${branch} does not exist. Run \`pawl run${topic.flags}\` first.`);
    const runner = await options.openRunner(topic, settings, emit);
    try {
      const context = measureContextFor(settings, {
        runner,
        seed: freshSeed(),
        method: store.baseline?.method,
        onEvent: emit,
        signal,
      });
      return await work({ topic, store, config, settings, context, emit, branch, tip });
    } finally {
      await runner.close();
      await updateRefs(topic.repo, await releaseUpdates(topic, 'finish'), 'release commits');
    }
  } finally {
    lock.release();
  }
}
