import { GitError, type Repo } from '../git/git.js';
import type { Run, Sample } from '../measure/runner.js';
import { differenceIn } from '../measure/verdict/in-turn.js';
import { prunableBut, runsTogether } from '../measure/verdict/pairs.js';
import { type Measurement, rescaleMeasurement } from '../measure/verdict/rescale.js';
import type { MeasureContext, Rejection, ScoredCommit } from '../measure/verdict/types.js';
import { deriveSeed } from '../stats/random.js';
import { PawlError } from '../system/errors.js';
import { mapParallel } from '../system/parallel.js';
import { oneLine, pluralize, sha256 } from '../system/text.js';
import type { Knob } from './knobs/knob.js';
import { nextStep, type SearchPlan } from './next-step.js';
import type { Point } from './search/space.js';
import { changesAt, describeChanges, openTrialCommits, type TrialCommits } from './trial-commits.js';
import {
  appendTunerRecord,
  readTunerRecords,
  type TrialFailure,
  TrialHistory,
  type TrialRecord,
  type TunerRecord,
} from './trial-history.js';

const MOST_TRIES = 3;

interface TuneRequest {
  repo: Repo;
  context: MeasureContext;
  incumbent: ScoredCommit;
  /** Guarded metrics are checked against this as well as the incumbent, as they will be in the tournament. */
  baseline: ScoredCommit;
  /** Whether repeated runs of one commit have ever differed: `noiseSd(noise, score) > 0`. */
  noisy: boolean;
  /** From `knobsAt` on the incumbent's commit. */
  knobs: readonly Knob[];
  trials: number;
  seed: number;
  round: number;
  /** A JSON Lines file that lasts across rounds. */
  historyFile: string;
  /** Compares a commit's outputs, if there is an output command or a probe. It runs along with the guard. */
  checkOutputs?: ((commit: string) => Promise<Rejection | undefined>) | undefined;
}

interface TunerState extends TuneRequest {
  trialCommits: TrialCommits;
  plan: SearchPlan;
  history: TrialHistory;
}

type TunerResult =
  { commit: string; hypothesis: string; files: string[]; trials: number; failed: string } | { none: string };

/** Searches the knobs for one round, or for the rest of an interrupted one, and commits the best point found. */
export async function tune(request: TuneRequest): Promise<TunerResult> {
  const { repo, context, incumbent, knobs } = request;
  if (knobs.length === 0) return { none: 'There are no knobs. Mark a constant with a comment such as `tune: 8..512`.' };
  const trialCommits = await openTrialCommits(repo, incumbent.commit, knobs);
  const plan = planOf(request, trialCommits);
  const records = readTunerRecords(request.historyFile, (message) => context.onEvent?.({ type: 'warning', message }));
  const state = { ...request, trialCommits, plan, history: new TrialHistory(plan, records) };
  // Record the incumbent's score, so that later rounds need not measure this point. With noise on one machine, the
  // search runs the incumbent itself.
  if (!plan.noisy || plan.paired) {
    const fields = recordFields(state, state.history.incumbentPoint.point);
    saveRecord(state, { kind: 'incumbent', ...fields, result: measurementOf(plan, incumbent) });
  }
  for (;;) {
    context.signal?.throwIfAborted();
    const width = plan.paired ? Math.max(1, await context.runner.width()) : 1;
    const step = nextStep(plan, state.history, width);
    if ('guard' in step) await guard(state, step.guard);
    else if ('measure' in step) await measure(state, step.measure, step.fit);
    else return step.enter ? commitBestPoint(state, step.enter) : { none: whyNone(state, step.exhausted) };
  }
}

function planOf(request: TuneRequest, trialCommits: TrialCommits): SearchPlan {
  const { context, knobs, incumbent, baseline, noisy, seed, trials, round } = request;
  const { bench, rules, runner } = context;
  const hash = (...parts: unknown[]): string => sha256(JSON.stringify(parts)).slice(0, 12);
  const { benchmark_command, primary_metric, benchmark_pattern, subfolder, cases } = bench;
  const outputs = bench.same_output_command ? [bench.same_output_command, rules.output_tolerance] : [];
  const guards = [bench.guard_command, Object.keys(rules.guard_metrics).sort(), ...outputs];
  return {
    ...{ knobs, rules, incumbent, baseline, noisy, seed, trials, round },
    benchmark: hash(benchmark_command, primary_metric, benchmark_pattern, subfolder, ...(cases?.length ? [cases] : [])),
    code: hash(trialCommits.fingerprint, guards, bench.setup_command, bench.benchmark_timeout_s),
    hasGuard: bench.guard_command !== null || request.checkOutputs !== undefined,
    paired: runner.distributed || runsTogether(context),
  };
}

function recordFields({ plan }: TunerState, point: Point): Omit<TunerRecord, 'kind'> {
  const values = Object.fromEntries(plan.knobs.map((knob, axis) => [knob.id, point[axis] ?? knob.value]));
  return { round: plan.round, benchmark: plan.benchmark, code: plan.code, values };
}

function saveRecord({ historyFile, history, context }: TunerState, record: TunerRecord): void {
  // A run that a stop request interrupted says nothing about its point.
  context.signal?.throwIfAborted();
  appendTunerRecord(historyFile, record);
  history.add(record);
}

/** A knob may set threads or a wait, which a shared core would misjudge. Such a pair runs again, in turn. */
async function runJob(state: TunerState, runs: Run[], inTurn = false): Promise<[Sample, ...Sample[]]> {
  const { context } = state;
  const mode = !inTurn && runs.length > 1 && runsTogether(context) && { together: true, watch: true };
  const [first, ...rest] = await context.runner.run({ bench: context.bench, runs, ...mode }, context.signal);
  if (!first || rest.length + 1 !== runs.length)
    throw new PawlError('The runner did not return one sample for each run.');
  const [second] = rest;
  if (mode && first.ok && second?.ok && differenceIn({ before: first, after: second }))
    return runJob(state, runs, true);
  return [first, ...rest];
}

function failureOf(sample: Sample & { ok: false }): TrialFailure {
  return { category: sample.failure, message: oneLine(sample.message) };
}

async function measure(state: TunerState, points: readonly Point[], fit: TrialRecord['fit']): Promise<void> {
  const { history, context, trials } = state;
  const start = history.trials.length;
  await mapParallel(points, points.length, async (point, offset) => {
    const index = start + offset;
    const result = await withCommit(state, point, (commit) => runTrial(state, commit, index));
    saveRecord(state, { kind: 'trial', ...recordFields(state, point), index, result, fit });
    context.onEvent?.({ type: 'measuring', phase: 'tune', done: history.trials.length, of: trials });
  });
}

/** No ref names a trial's commit, so `git gc --prune=now` may remove it at any moment. It is then made again. */
async function withCommit<T>(state: TunerState, point: Point, work: (commit: string) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work(await state.trialCommits.commitAt(point));
    } catch (error) {
      if (tries === MOST_TRIES || !(error instanceof GitError)) throw error;
    }
  }
}

async function runTrial(state: TunerState, commit: string, index: number): Promise<Measurement | TrialFailure> {
  const { plan, incumbent } = state;
  // On one machine a round's trials share a seed, so that the seed affects them all equally.
  const seed = deriveSeed(plan.seed, 'run', plan.round, plan.paired ? index : 0);
  const commits = plan.paired ? [commit, incumbent.commit] : [commit];
  const reversed = index % 2 === 1;
  const present = await state.trialCommits.commitAt(state.history.incumbentPoint.point);
  const planned = commits.map((one): Run => ({ commit: one, command: 'benchmark', seed }));
  const runs = commit === present ? planned : prunableBut(state.context, incumbent.commit, planned);
  const samples = await runJob(state, reversed ? runs.reverse() : runs);
  const [trial, beside] = reversed ? (samples.reverse() as typeof samples) : samples;
  if (beside && !beside.ok) return { ...failureOf(beside), category: 'infrastructure' };
  if (!trial.ok) return failureOf(trial);
  const measurement = measurementOf(plan, trial);
  return beside ? rescaleMeasurement(measurement, beside, incumbent) : measurement;
}

/** Only the sub-scores that are guarded are worth keeping. */
function measurementOf({ rules }: SearchPlan, { score, sub_scores }: Measurement): Measurement {
  const guarded = Object.entries(sub_scores).filter(([name]) => Object.hasOwn(rules.guard_metrics, name));
  return { score, sub_scores: Object.fromEntries(guarded) };
}

async function guard(state: TunerState, point: Point): Promise<void> {
  const seed = deriveSeed(state.seed, 'guard', state.round);
  const failure = await withCommit(state, point, async (commit): Promise<TrialFailure | null> => {
    const [sample] = state.context.bench.guard_command ? await runJob(state, [{ commit, command: 'guard', seed }]) : [];
    if (sample?.ok === false) return failureOf(sample);
    const rejection = await state.checkOutputs?.(commit);
    return rejection ? { category: rejection.category, message: oneLine(rejection.why) } : null;
  });
  saveRecord(state, { kind: 'guard', ...recordFields(state, point), failure });
}

async function commitBestPoint(state: TunerState, point: Point): Promise<TunerResult> {
  const commit = await state.trialCommits.commitAt(point);
  saveRecord(state, { kind: 'entry', ...recordFields(state, point) });
  const files = [...new Set(changesAt(state.knobs, point).map(({ site }) => site.file))];
  return {
    commit,
    hypothesis: describeChanges(state.knobs, point),
    files,
    trials: state.history.trials.length,
    failed: describeFaults(state),
  };
}

/** A sentence to append, or nothing. Values that break the program mean that a knob's range is too wide. */
function describeFaults({ history }: TunerState): string {
  const faults = history.faults();
  return faults[0] ? ` ${faults.length} failed, the first with ${faults[0].category}: ${faults[0].message}` : '';
}

function whyNone(state: TunerState, exhausted: boolean): string {
  const { history } = state;
  const failed = describeFaults(state);
  return exhausted
    ? `Every combination of the knobs has been tried, and none is left to enter. Widen a range or mark more knobs.${failed}`
    : `None of ${pluralize(history.trials.length, 'trial')} gained enough on the present values.${failed}`;
}
