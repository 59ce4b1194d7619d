// Measures the improvement branch again if it, its base, its benchmark or its dependencies have changed.
import { posix } from 'node:path';
import { changedEntries, listTree, resolveCommit } from '../../git/commits.js';
import { pathMatcher } from '../../git/patterns.js';
import { updateRefs } from '../../git/refs.js';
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
import { misplaced } from '../branch/change.js';
import { hasBaseMoved, originalOf, type Position } from '../branch/position.js';
import { outputCommandFiles, pathsNamedBy } from '../config/files-in-command.js';
import { type Settings, sealsOf } from '../config/settings.js';
import { benchmarkHash, freshSeed } from '../measure-context.js';
import { keptIn, methodAskedBy, newBaseline, type Recount } from '../state/records.js';
import type { TopicStore } from '../state/store.js';
import { savedRefUpdate, type Topic } from '../state/topic.js';
import { improvementBranch } from '../state/topic-status.js';
import { locateBranch, type MeasuredTopic, recordPlaces, recount } from './recount.js';
import type { Session } from './session.js';

const TIP_PAIRS = 10;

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

/** What is no longer as the baseline's record has it. Each kind includes those after it. */
type Change = 'base' | 'benchmark' | 'tip' | 'method';

async function whatChanged(
  { topic, store, settings }: MeasuredTopic,
  position: Position,
  shared: string,
): Promise<Change | undefined> {
  const { baseline, latest } = store;
  const { tip, changes } = position;
  const benchmark = benchmarkHash(settings);
  if (await hasBaseMoved(topic.repo, position, baseline?.origin)) return 'base';
  if (!baseline || (baseline.benchmark ?? benchmark) !== benchmark) return 'benchmark';
  if (latest && (await changesBenchmark(topic, settings, latest.standing.commit, tip))) return 'benchmark';
  if (latest?.standing.commit !== tip || baseline.tip?.shared !== shared || misplaced(changes).length > 0) return 'tip';
  return baseline.method?.asked !== methodAskedBy(settings) || needsNewPairingTrial(store, settings)
    ? 'method'
    : undefined;
}

/**
 * A changed benchmark or a moved base takes a new baseline. New commits, or new dependencies, only change the score to beat.
 * `shared` is the fingerprint of `shared_paths`. `score` is the tip's score on the baseline's scale, if the caller has that.
 */
export async function measureIfChanged(
  measured: MeasuredTopic,
  tip: string,
  shared: string,
  score?: number,
): Promise<void> {
  const { topic, store, settings, context, emit } = measured;
  const { baseline, latest, rounds } = store;
  const position = await locateBranch(measured, tip);
  const change = await whatChanged(measured, position, shared);
  if (!change) return;
  if (
    change === 'method' &&
    latest?.noise.deterministic &&
    settings.pairing !== 'together' &&
    baseline?.samples.length
  ) {
    const method = { ...baseline.method, ...untriedMethod(context, baseline.samples, latest.noise) };
    return store.saveBaseline({ ...baseline, method: { ...method, asked: methodAskedBy(settings) } });
  }

  const taken = await takeBaseline(context, tip);
  if ('failed' in taken) throw new PawlError(await explainFailedRun(topic.repo, context, taken.failed));
  const fields = { origin: position.fork, benchmark: benchmarkHash(settings), after_round: rounds, shared };
  const record =
    baseline && (change === 'tip' || change === 'method')
      ? baseline
      : newBaseline(change === 'base' ? await baselineAtFork(measured, position, taken) : taken, settings, fields);
  const moved = misplaced(position.changes);
  const original = { commit: record.commit ?? position.fork, score: record.baseline_score };
  const counted = change === 'base' || moved.length > 0 ? await countGain(measured, original, taken) : undefined;
  const scale = record === baseline ? latest?.standing : record.tip?.standing;
  const rescaled = scale ? await onRecordedScale(context, taken, scale, score ?? counted?.total.after) : taken;
  // If only the method was to be chosen, the score to beat stays as it was proven.
  const standing = change === 'method' && latest ? { ...rescaled, scored: latest.standing } : rescaled;
  const { origin, benchmark, tip: measuredTip, method } = newBaseline(standing, settings, fields);
  const former = position.former.length > 0 ? position.former.map(({ id }) => id) : undefined;
  store.saveBaseline({
    ...record,
    origin,
    former,
    benchmark,
    tip: measuredTip,
    method,
    recount: counted ?? record.recount,
  });
  if (counted) recordPlaces(measured, moved, counted);
  if (change !== 'method') emit({ type: 'notice', message: describeChange(change, store, standing) });
  if (!taken.noise.deterministic) emit({ type: 'notice', message: describeMethod(taken.method) });
}

function describeChange(change: Change, { topicStatus, baseline }: TopicStore, { scored, method }: Baseline): string {
  const branch = improvementBranch(topicStatus.goal_slug ?? '');
  const [start, now] = [baseline?.baseline_score ?? scored.score, scored.score].map((value) =>
    formatScore(value, method.unit),
  );
  if (change === 'base')
    return `${branch} has a new base, ${baseline?.origin?.slice(0, 8)}, so gains count from there. The baseline is ${start}, and the branch scores ${now}.`;
  return change === 'benchmark'
    ? `The benchmark is new or has changed, so it has a new baseline: ${now}.`
    : `${branch} or its dependencies changed, so it was measured again: ${now}.`;
}

/** The baseline of the original. If that cannot run the benchmark, the tip's own takes its place. */
async function baselineAtFork(measured: MeasuredTopic, position: Position, ofTip: Baseline): Promise<Baseline> {
  const { topic, store, settings, context, emit } = measured;
  const commit = await originalOf(topic.repo, settings, position, store.baseline);
  if (commit === position.tip) return ofTip;
  if (commit !== position.fork) await updateRefs(topic.repo, [savedRefUpdate(topic, commit)], 'keep the original');
  const taken = await takeBaseline(context, commit);
  if (!('failed' in taken)) return taken;
  const cause = await explainFailedRun(topic.repo, context, taken.failed);
  emit({
    type: 'warning',
    message: `The branch's new base has no score, so gains count from the branch's tip. ${cause}`,
  });
  return ofTip;
}

/** The guard is left out: the loop does not hold the user's own commits to it. */
function countGain(
  measured: MeasuredTopic,
  original: { commit: string; score: number },
  tip: Baseline,
): Promise<Recount> {
  const context = {
    ...measured.context,
    method: tip.method,
    bench: { ...measured.context.bench, guard_command: null },
  };
  const level = levelOf(context, tip.noise, original.score);
  return recount({ ...measured, context }, { ...original, level }, tip.scored.commit);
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
