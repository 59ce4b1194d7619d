import type { Repo } from '../git/git.js';
import type { Run, Sample } from '../measure/runner.js';
import type { Referee, Standing } from '../measure/verdict.js';
import { deriveSeed } from '../stats/random.js';
import { PawlError } from '../system/errors.js';
import { mapParallel } from '../system/parallel.js';
import { count, oneLine, sha256 } from '../system/text.js';
import type { Knob } from './knob.js';
import { type Failure, type Note, readMemory, remember, type TrialNote } from './memory.js';
import { Notebook } from './notebook.js';
import { nextStep, type Plan } from './plan.js';
import { type Reading, relevelReading } from './readings.js';
import type { Point } from './space.js';
import { changesAt, describeChanges, openWorkpiece, type Workpiece } from './workpiece.js';

export { knobsAt } from './find.js';

interface Tuning {
  repo: Repo;
  referee: Referee;
  incumbent: Standing;
  /** Guarded metrics are held to this as well as to the incumbent, as they will be in the contest. */
  baseline: Standing;
  /** Whether repeated runs of one commit have ever differed: `noiseSd(noise, score) > 0`. */
  noisy: boolean;
  /** From `knobsAt` on the incumbent's commit. */
  knobs: readonly Knob[];
  trials: number;
  seed: number;
  round: number;
  /** A JSON Lines file that lasts across rounds. */
  memoryFile: string;
}

type TunerEntry = { commit: string; hypothesis: string; files: string[]; trials: number } | { none: string };

/** Searches the knobs for one round, or for the rest of an interrupted one, and commits the best point found. */
export async function tune(tuning: Tuning): Promise<TunerEntry> {
  const { repo, referee, incumbent, knobs } = tuning;
  if (knobs.length === 0) return { none: 'There are no knobs. Mark a constant with a comment such as `tune: 8..512`.' };
  const piece = await openWorkpiece(repo, incumbent.commit, knobs);
  const plan = planOf(tuning, piece);
  const notes = readMemory(tuning.memoryFile, (message) => referee.onEvent?.({ type: 'warning', message }));
  const lab = { ...tuning, piece, plan, book: new Notebook(plan, notes) };
  // Later rounds will have another incumbent, and need not measure this one. Under noise it gets runs of its own.
  if (!plan.noisy || plan.paired) {
    write(lab, { kind: 'incumbent', ...heading(lab, lab.book.home.point), result: readingOf(plan, incumbent) });
  }
  for (;;) {
    referee.signal?.throwIfAborted();
    const width = plan.paired ? Math.max(1, await referee.runner.width()) : 1;
    const step = nextStep(plan, lab.book, width);
    if ('guard' in step) await guard(lab, step.guard);
    else if ('measure' in step) await measure(lab, step.measure, step.fit);
    else return step.enter ? enter(lab, step.enter) : { none: whyNone(lab, step.exhausted) };
  }
}

interface Lab extends Tuning {
  piece: Workpiece;
  plan: Plan;
  book: Notebook;
}

function planOf({ referee, knobs, incumbent, baseline, noisy, seed, trials, round }: Tuning, piece: Workpiece): Plan {
  const { bench, rules, runner } = referee;
  const hash = (...parts: unknown[]): string => sha256(JSON.stringify(parts)).slice(0, 12);
  const { benchmark_command, primary_metric, benchmark_pattern, subfolder } = bench;
  const guards = [bench.guard_command, Object.keys(rules.guard_metrics).sort()];
  return {
    ...{ knobs, rules, incumbent, baseline, noisy, seed, trials, round },
    benchmark: hash(benchmark_command, primary_metric, benchmark_pattern, subfolder),
    code: hash(piece.fingerprint, guards, bench.setup_command, bench.benchmark_timeout_s),
    hasGuard: bench.guard_command !== null,
    paired: runner.distributed,
  };
}

function heading({ plan }: Lab, point: Point): Omit<Note, 'kind'> {
  const values = Object.fromEntries(plan.knobs.map((knob, axis) => [knob.id, point[axis] ?? knob.value]));
  return { round: plan.round, benchmark: plan.benchmark, code: plan.code, values };
}

function write({ memoryFile, book, referee }: Lab, note: Note): void {
  // A run that was cut short by a stop request says nothing about its point.
  referee.signal?.throwIfAborted();
  remember(memoryFile, note);
  book.add(note);
}

async function runJob({ referee }: Lab, runs: Run[]): Promise<[Sample, ...Sample[]]> {
  const [first, ...rest] = await referee.runner.run({ bench: referee.bench, runs }, referee.signal);
  if (first && rest.length + 1 === runs.length) return [first, ...rest];
  throw new PawlError('The runner did not return one sample for each run.');
}

function failureOf(sample: Sample & { ok: false }): Failure {
  return { category: sample.failure, message: oneLine(sample.message) };
}

async function measure(lab: Lab, points: readonly Point[], fit: TrialNote['fit']): Promise<void> {
  const { book, referee, trials } = lab;
  const start = book.trials.length;
  await mapParallel(points, points.length, async (point, offset) => {
    const index = start + offset;
    const result = await runTrial(lab, await lab.piece.commitAt(point), index);
    write(lab, { kind: 'trial', ...heading(lab, point), index, result, fit });
    referee.onEvent?.({ type: 'measuring', phase: 'tune', done: book.trials.length, of: trials });
  });
}

async function runTrial(lab: Lab, commit: string, index: number): Promise<Reading | Failure> {
  const { plan, incumbent } = lab;
  // On one machine a round's trials share a seed, so that the luck of the seed cancels between them.
  const seed = deriveSeed(plan.seed, 'run', plan.round, plan.paired ? index : 0);
  const commits = plan.paired ? [commit, incumbent.commit] : [commit];
  const turned = index % 2 === 1;
  const runs = commits.map((one): Run => ({ commit: one, command: 'benchmark', seed }));
  const samples = await runJob(lab, turned ? runs.reverse() : runs);
  const [trial, beside] = turned ? (samples.reverse() as typeof samples) : samples;
  if (beside && !beside.ok) return { ...failureOf(beside), category: 'infrastructure' };
  if (!trial.ok) return failureOf(trial);
  const reading = readingOf(plan, trial);
  return beside ? relevelReading(reading, beside, incumbent) : reading;
}

/** Only the sub-scores that are guarded are worth keeping. */
function readingOf({ rules }: Plan, { score, sub_scores }: Reading): Reading {
  const guarded = Object.entries(sub_scores).filter(([name]) => Object.hasOwn(rules.guard_metrics, name));
  return { score, sub_scores: Object.fromEntries(guarded) };
}

async function guard(lab: Lab, point: Point): Promise<void> {
  const commit = await lab.piece.commitAt(point);
  const [sample] = await runJob(lab, [{ commit, command: 'guard', seed: deriveSeed(lab.seed, 'guard', lab.round) }]);
  write(lab, { kind: 'guard', ...heading(lab, point), failure: sample.ok ? null : failureOf(sample) });
}

async function enter(lab: Lab, point: Point): Promise<TunerEntry> {
  const commit = await lab.piece.commitAt(point);
  write(lab, { kind: 'entry', ...heading(lab, point) });
  const files = [...new Set(changesAt(lab.knobs, point).map(({ site }) => site.file))];
  return { commit, hypothesis: describeChanges(lab.knobs, point), files, trials: lab.book.trials.length };
}

function whyNone({ book }: Lab, exhausted: boolean): string {
  const faults = book.faults();
  const failed = faults[0]
    ? ` ${faults.length} failed, the first with ${faults[0].category}: ${faults[0].message}`
    : '';
  return exhausted
    ? `Every combination of the knobs has been tried, and none is left to enter. Widen a range or mark more knobs.${failed}`
    : `None of ${count(book.trials.length, 'trial')} gained enough on the present values.${failed}`;
}
