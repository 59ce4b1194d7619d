import { existsSync, rmSync } from 'node:fs';
import { readDirt } from '../../git/dirt.js';
import { openPool } from '../../git/pool.js';
import { requireRecentGit } from '../../git/repo.js';
import type { Baseline } from '../../measure/baseline.js';
import type { Check } from '../../measure/doctor.js';
import { PawlError } from '../../system/errors.js';
import { endSurvivors } from '../../system/survivors.js';
import { count } from '../../system/text.js';
import { termsOf } from '../config/consent.js';
import { freshSeed, type OpenRunner, topicPool } from '../measuring.js';
import { Store } from '../state/store.js';
import { findTopic, lockTopic, processLedger, type Topic } from '../state/topic.js';
import { readSummary, type Summary } from '../summary.js';
import { type Draft, draftOf } from './draft.js';
import { affordableTrials, forecast } from './forecast.js';
import type { InitOptions } from './options.js';
import { saveSetUp } from './save.js';
import { requireCommits } from './start.js';
import { tryBenchmark } from './trial.js';

export interface SetUp extends Summary {
  /** What `pawl doctor` would say. */
  checks: Check[];
  /** What pawl decided, what a round will take, and what is likely to end the run. */
  notes: string[];
}

/** Sets a topic up. Nothing runs without consent, and nothing is written until the benchmark has passed its checks. */
export async function initialise(options: InitOptions, openRunner: OpenRunner): Promise<SetUp> {
  const topic = await findTopic(options);
  const emit = options.onEvent ?? (() => {});
  await requireCommits(topic);
  await requireRecentGit(topic.repo);
  const isNew = !existsSync(topic.paths.root);
  let lock = isNew ? undefined : await lockTopic(topic);
  try {
    const store = new Store(topic);
    const draft = await draftOf(topic, store, options);
    for (const message of draft.warnings) emit({ type: 'warning', message });
    if (!(await options.consent?.(termsOf(topic, draft.settings)))) {
      throw new PawlError(
        'Nothing was run or written, for lack of consent. To agree, run the command again with --yes.',
      );
    }
    const { baseline, checks } = await measure(topic, draft, options, openRunner, isNew);
    fitToBenchmark(draft, baseline);
    lock ??= await lockTopic(topic);
    await saveSetUp(topic, store, draft, baseline).catch((error: unknown) => {
      if (isNew) rmSync(topic.paths.root, { recursive: true, force: true });
      throw error;
    });
    for (const message of await warningsAbout(topic, draft, checks)) emit({ type: 'warning', message });
    return {
      ...(await readSummary(topic)),
      checks,
      notes: [...draft.notes, ...forecast(draft.settings, baseline, draft.hasKnobs)],
    };
  } finally {
    lock?.release();
  }
}

async function measure(
  topic: Topic,
  draft: Draft,
  { onEvent = () => {}, signal }: InitOptions,
  openRunner: OpenRunner,
  isNew: boolean,
): ReturnType<typeof tryBenchmark> {
  await endSurvivors(processLedger(topic));
  const runner = await openRunner(topic, draft.settings, onEvent);
  try {
    return await tryBenchmark(topic, draft, { runner, seed: freshSeed(), onEvent, signal }).finally(() =>
      runner.close(),
    );
  } catch (error) {
    if (isNew) await openPool(topic.repo, topicPool(topic, draft.settings)).remove();
    throw error;
  }
}

function fitToBenchmark({ settings, chosen, notes, hasKnobs }: Draft, baseline: Baseline): void {
  if (
    baseline.format === 'pass_fail' &&
    !('target_value' in chosen) &&
    settings.benchmark_direction === 'higher_is_better'
  ) {
    settings.target_value = 1;
  }
  const trials = affordableTrials(settings.tuner_trials, baseline);
  if ('tuner_trials' in chosen || trials === settings.tuner_trials) return;
  settings.tuner_trials = trials;
  if (hasKnobs) notes.push(`tuner_trials is lowered to ${trials}, so that a round's search fits in half an hour.`);
}

async function warningsAbout({ repo }: Topic, { start, settings }: Draft, checks: readonly Check[]): Promise<string[]> {
  const dirt = await readDirt(repo);
  const unguarded = checks.length === 0 && !settings.guard_command;
  return [
    ...checks.filter(({ status }) => status === 'warning').map(({ message }) => message),
    ...(unguarded
      ? ['There is no guard, so a change that scores better by breaking the code can be merged. Add one with --guard.']
      : []),
    ...(dirt.size > 0
      ? [`Your uncommitted changes (${count(dirt.size, 'file')}) are not in ${start.branch}, and are not measured.`]
      : []),
    ...(start.existing === start.commit ? [`${start.branch} already exists, so the work goes on from its tip.`] : []),
  ];
}
