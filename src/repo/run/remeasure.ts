// Measures the improvement branch again if it, its benchmark or its dependencies have changed.
import { posix } from 'node:path';
import { changedEntries, listTree, resolveCommit } from '../../git/commits.js';
import { pathMatcher } from '../../git/patterns.js';
import { mergeBase } from '../../git/refs.js';
import { type Baseline, takeBaseline } from '../../measure/baseline/baseline.js';
import { describeMethod, untriedMethod } from '../../measure/baseline/method.js';
import { explainFailedRun } from '../../measure/doctor/explain-failure.js';
import { formatScore } from '../../measure/score.js';
import { summarisePairs } from '../../measure/verdict/estimate.js';
import { reasonForTurns, UNKNOWN_GAIN } from '../../measure/verdict/in-turn.js';
import { noiseAtScore } from '../../measure/verdict/noise.js';
import { levelOf, runsTogether, takePairs } from '../../measure/verdict/pairs.js';
import type { Measurement } from '../../measure/verdict/rescale.js';
import type { MeasureContext, ScoredCommit } from '../../measure/verdict/types.js';
import { PawlError } from '../../system/errors.js';
import { outputCommandFiles, pathsNamedBy } from '../config/files-in-command.js';
import { type Settings, sealsOf } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import { benchmarkHash, freshSeed } from '../measure-context.js';
import { keptIn, methodAskedBy, newBaseline } from '../state/records.js';
import type { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { improvementBranch } from '../state/topic-status.js';
import type { Session } from './session.js';

const TIP_PAIRS = 10;

export interface MeasuredTopic {
  topic: Topic;
  store: TopicStore;
  settings: Settings;
  context: MeasureContext;
  emit: (event: RepoEvent) => void;
}

export async function changesSeals(
  { repo }: Topic,
  settings: Settings,
  before: string,
  after: string,
  except: readonly string[] = [],
): Promise<boolean> {
  if (before === after) return false;
  if (!(await resolveCommit(repo, before))) return true;
  const sealed = pathMatcher(sealsOf(settings), settings.subfolder);
  return (await changedEntries(repo, before, after)).some(({ path }) => sealed(path) && !except.includes(path));
}

/** The output command's files are sealed, but a score does not depend on them unless the benchmark names them too. */
async function changesBenchmark(topic: Topic, settings: Settings, before: string, after: string): Promise<boolean> {
  if (before === after) return false;
  const { subfolder, benchmark_command } = settings;
  const ofBenchmark = pathsNamedBy(benchmark_command, subfolder);
  const ofOutputs = (await outputCommandFiles(topic.repo, await listTree(topic.repo, after), settings))
    .map((path) => posix.join(subfolder, path))
    .filter((path) => !ofBenchmark.includes(path));
  return changesSeals(topic, settings, before, after, ofOutputs);
}

/** Whether a change that did not suit one core has been merged since one core was chosen. */
export function needsNewPairingTrial({ baseline, history }: TopicStore, { pairing }: Settings): boolean {
  if (pairing !== 'auto' || baseline?.method?.pairing !== 'together') return false;
  const since = history.filter(({ iteration }) => iteration > (baseline.tip?.after_round ?? 0));
  return since.flatMap(keptIn).some(({ estimate }) => estimate?.pairing === 'sequential');
}

/**
 * A changed benchmark takes a new baseline. New commits, or new dependencies, only change the score to beat. `shared` is
 * the fingerprint of `shared_paths`. `score` is the tip's score on the baseline's scale, if the caller has measured that.
 */
export async function measureIfChanged(
  measured: MeasuredTopic,
  tip: string,
  shared: string,
  score?: number,
): Promise<void> {
  const { topic, store, settings, context, emit } = measured;
  const { baseline, latest, rounds } = store;
  const benchmark = benchmarkHash(settings);
  const redefined =
    !baseline ||
    (baseline.benchmark ?? benchmark) !== benchmark ||
    (latest && (await changesBenchmark(topic, settings, latest.standing.commit, tip)));
  const isSame = !redefined && latest?.standing.commit === tip && baseline.tip?.shared === shared;
  if (isSame && baseline.method?.asked === methodAskedBy(settings) && !needsNewPairingTrial(store, settings)) return;
  if (isSame && latest.noise.deterministic && settings.pairing !== 'together' && baseline.samples.length > 0) {
    const method = { ...baseline.method, ...untriedMethod(context, baseline.samples, latest.noise) };
    return store.saveBaseline({ ...baseline, method: { ...method, asked: methodAskedBy(settings) } });
  }

  const taken = await takeBaseline(context, tip);
  if ('failed' in taken) throw new PawlError(await explainFailedRun(topic.repo, context, taken.failed));
  const rescaled = redefined || !latest ? taken : await onRecordedScale(context, taken, latest.standing, score);
  // If only the method was to be chosen, the score to beat stays as it was proven.
  const standing = isSame ? { ...rescaled, scored: latest.standing } : rescaled;
  const origin = baseline?.origin ?? (await mergeBase(topic.repo, settings.target_branch ?? 'HEAD', tip)) ?? tip;
  const fresh = newBaseline(standing, settings, { origin, benchmark, after_round: rounds, shared });
  store.saveBaseline(redefined ? fresh : { ...baseline, origin, benchmark, tip: fresh.tip, method: fresh.method });
  const cause = redefined
    ? 'The benchmark is new or has changed, so it has a new baseline'
    : `${improvementBranch(store.topicStatus.goal_slug ?? '')} or its dependencies changed, so it was measured again`;
  if (!isSame) emit({ type: 'notice', message: `${cause}: ${formatScore(standing.scored.score, taken.method.unit)}.` });
  if (!taken.noise.deterministic) emit({ type: 'notice', message: describeMethod(taken.method) });
}

/** `measureIfChanged` for a running loop. */
export function measureTip(session: Session, tip: string): Promise<void> {
  const { topic, store, config, emit, outside } = session;
  const context = session.context(freshSeed());
  return measureIfChanged({ topic, store, settings: config.settings, context, emit }, tip, outside.shared);
}

/** A time or a rate must not move because the machine did. So a new tip is scored by its ratio to the recorded one. */
async function onRecordedScale(
  given: MeasureContext,
  taken: Baseline,
  recorded: ScoredCommit,
  known: number | undefined,
): Promise<Baseline> {
  const { method, scored, noise } = taken;
  const context = { ...given, method };
  const level = levelOf(context, noise, recorded.score);
  if (level === undefined) return taken;
  let standing: Measurement = recorded;
  if (scored.commit !== recorded.commit) {
    const series = {
      key: 'tip',
      before: recorded.commit,
      after: scored.commit,
      command: 'benchmark' as const,
      log: [],
      level,
    };
    const inTurn = runsTogether(context) && (await reasonForTurns(context, series, UNKNOWN_GAIN)) !== undefined;
    const pairs = await takePairs(context, { ...series, inTurn, most: method.frugal ? 1 : TIP_PAIRS }, () => false);
    // The earlier commit may no longer run, as after a change of dependencies.
    if ('failed' in pairs) return taken;
    const { estimate, sub_scores } = summarisePairs(context, pairs, recorded);
    standing = { score: known ?? estimate.after, sub_scores };
  }
  const machine = { factor: scored.score / standing.score, age: 0 };
  return {
    ...taken,
    scored: { ...standing, commit: scored.commit },
    noise: { ...noiseAtScore(noise, standing.score), machine },
  };
}
