import { existsSync, rmSync } from 'node:fs';
import { openPool } from '../../git/pool/pool.js';
import { updateRefs } from '../../git/refs.js';
import { requireRecentGit } from '../../git/repo.js';
import { uncommittedChanges } from '../../git/user-state.js';
import type { Baseline } from '../../measure/baseline/baseline.js';
import { describeMethod } from '../../measure/baseline/method.js';
import type { Check } from '../../measure/doctor/check.js';
import { formatScore, gainOf } from '../../measure/score.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { PawlError } from '../../system/errors.js';
import type { Lock } from '../../system/lock.js';
import { killOrphans } from '../../system/orphans.js';
import { termsOf } from '../config/consent.js';
import type { Settings } from '../config/settings.js';
import { freshSeed, type OpenRunner } from '../measure-context.js';
import { TopicStore } from '../state/store.js';
import { findTopic, lockTopic, pidDirOf, type Topic } from '../state/topic.js';
import { readSummary, type Summary } from '../summary.js';
import { topicPoolFolder } from '../worktrees.js';
import { askMissing } from './ask-missing.js';
import { requireCommits } from './branch-start.js';
import { BuiltFiles } from './builders.js';
import { draftOf, NO_DIRECTION, requireFlags, type SetupDraft } from './draft.js';
import { affordableTrials, forecast } from './forecast.js';
import type { Dialogue } from './interview.js';
import type { InitOptions } from './options.js';
import { saveSetUp } from './save.js';
import { sayingWhatRuns } from './still-running.js';
import { type CheckedBaseline, FailedChecks, tryBenchmark } from './try-benchmark.js';

export interface InitResult extends Summary {
  /** What `pawl doctor` would say. */
  checks: Check[];
  /** What pawl decided, what a round will take, and what is likely to end the run. */
  notes: string[];
}

/**
 * Sets a topic up. Nothing runs without consent. Until the benchmark has passed its checks, only the record of paid
 * calls is written. With a `dialogue`, it asks for what is missing.
 */
export async function initialise(given: InitOptions, openRunner: OpenRunner, dialogue?: Dialogue): Promise<InitResult> {
  const topic = await findTopic(given, (message) => given.onEvent?.({ type: 'warning', message }));
  await requireCommits(topic);
  await requireRecentGit(topic.repo);
  let held: Lock | undefined;
  const lock = async (): Promise<void> => {
    held ??= await lockTopic(topic);
  };
  try {
    if (existsSync(topic.paths.root)) await lock();
    const store = new TopicStore(topic);
    const answered = dialogue ? await askMissing(topic, given, dialogue, lock) : given;
    requireFlags(topic, answered);
    const built = await BuiltFiles.build(topic, store, answered, lock);
    return await setUp({ topic, store, options: answered, built, openRunner, lock }).catch((error: unknown) => {
      built?.rethrow(error);
      throw error;
    });
  } finally {
    // A set-up that failed may have paid for calls, so it is backed up too.
    if (held) await topic.backup.sync().finally(held.release);
  }
}

interface SetupContext {
  topic: Topic;
  store: TopicStore;
  options: InitOptions;
  built: BuiltFiles | undefined;
  openRunner: OpenRunner;
  lock: () => Promise<void>;
}

async function setUp(setupContext: SetupContext): Promise<InitResult> {
  const { topic, store, options, built } = setupContext;
  const warn = (message: string): void => options.onEvent?.({ type: 'warning', message });
  const isNew = !existsSync(topic.paths.root);
  const { draft, baseline, checks } = await tryUntilSound(setupContext, isNew);
  fitToBenchmark(draft, baseline);
  // `git clean` may have run while the benchmark did.
  await topic.backup.recover();
  await setupContext.lock();
  const reused = draft.start.existing === draft.start.commit && store.topicStatus.goal_slug !== draft.start.goalSlug;
  if (reused) warn(`${draft.start.branch} already exists, so the work goes on from its tip.`);
  if (store.rounds === 0) targetWarning(draft.settings, baseline).forEach(warn);
  await saveSetUp(topic, store, draft, baseline).catch((error: unknown) => {
    if (isNew) rmSync(topic.paths.root, { recursive: true, force: true });
    throw error;
  });
  if (built) await updateRefs(topic.repo, [{ ref: built.ref, to: null }], 'what was built is on its branch');
  (await warningsAbout(topic, draft, checks)).forEach(warn);
  built?.spreadWarning(baseline).forEach(warn);
  return {
    ...readSummary(topic),
    checks,
    notes: [
      ...draft.notes,
      ...(draft.settings.check_benchmark ? [] : [describeMethod(baseline.method)]),
      ...forecast(draft.settings, baseline, draft.hasKnobs),
    ],
  };
}

type Trial = CheckedBaseline & { draft: SetupDraft };

/** Tries the set-up again each time that a builder has mended its files. The last try that passed stands. */
async function tryUntilSound(setupContext: SetupContext, isNew: boolean): Promise<Trial> {
  let passed: Trial | undefined;
  for (;;) {
    const draft = await agreedDraft(setupContext);
    try {
      passed = { draft, ...(await measure(setupContext, draft, isNew)) };
    } catch (error) {
      if (!(error instanceof FailedChecks)) throw error;
      if (await setupContext.built?.sendBack(error.checks, undefined)) continue;
      if (!passed) throw error;
      setupContext.options.onEvent?.({
        type: 'warning',
        message: `The agent's last try failed, so an earlier one is used. ${error.message}`,
      });
      return passed;
    }
    if (!(await setupContext.built?.sendBack(passed.checks, passed.baseline))) return passed;
  }
}

async function agreedDraft({ topic, store, options, built }: SetupContext): Promise<SetupDraft> {
  const draft = await draftOf(topic, store, built?.options ?? options, built);
  for (const message of draft.warnings) options.onEvent?.({ type: 'warning', message });
  const terms = [built?.description, await termsOf(topic, draft.settings)].filter(Boolean).join('\n');
  if (await options.consent?.(terms)) return draft;
  throw new PawlError(
    'The benchmark was not run and the topic was not set up, for lack of consent. To agree, run the command again with --yes.' +
      (draft.directionOpen ? `\nUnless its format implies one, it also needs ${NO_DIRECTION}.` : ''),
  );
}

async function measure(
  { topic, options, openRunner }: SetupContext,
  draft: SetupDraft,
  isNew: boolean,
): Promise<CheckedBaseline> {
  const { onEvent = () => {}, signal } = options;
  await killOrphans(pidDirOf(topic));
  const opened = await openRunner(topic, draft.settings, onEvent);
  const runner = sayingWhatRuns(opened, (message) => onEvent({ type: 'notice', message }));
  try {
    return await tryBenchmark(topic, draft, { runner, seed: freshSeed(), onEvent, signal }).finally(() =>
      runner.close(),
    );
  } catch (error) {
    if (isNew) await openPool(topic.repo, topicPoolFolder(topic, draft.settings)).remove();
    throw error;
  }
}

function fitToBenchmark({ settings, chosen, notes, hasKnobs }: SetupDraft, baseline: Baseline): void {
  const shouldPass = baseline.format === 'pass_fail' && settings.benchmark_direction === 'higher_is_better';
  if (shouldPass && !('target_value' in chosen)) settings.target_value = 1;
  const trials = affordableTrials(settings.tuner_trials, baseline);
  if ('tuner_trials' in chosen || trials === settings.tuner_trials) return;
  settings.tuner_trials = trials;
  if (hasKnobs) notes.push(`tuner_trials is lowered to ${trials}, so that a round's search fits in half an hour.`);
}

function targetWarning({ target_value, benchmark_direction }: Settings, { scored, method }: Baseline): string[] {
  if (target_value === null || gainOf(benchmark_direction, scored.score, target_value) > 0) return [];
  return [
    `The baseline, ${formatScore(scored.score, method.unit)}, already meets the target of ${formatScore(target_value, method.unit)} (${benchmark_direction.replaceAll('_', ' ')}), so a run would stop at once. Check --direction and --target-value.`,
  ];
}

async function warningsAbout(
  { repo }: Topic,
  { start, settings }: SetupDraft,
  checks: readonly Check[],
): Promise<string[]> {
  const uncommitted = await uncommittedChanges(repo);
  const unguarded = !settings.check_benchmark && !settings.guard_command && !settings.same_output_command;
  return [
    ...checks.filter(({ status }) => status === 'warning').map(({ message }) => message),
    ...(unguarded
      ? ['There is no guard, so a change that scores better by breaking the code can be merged. Add one with --guard.']
      : []),
    ...(uncommitted.size > 0
      ? [
          `Your uncommitted changes (${namePaths([...uncommitted.keys()])}) are not in ${start.branch}, and are not measured.`,
        ]
      : []),
  ];
}
