import { deriveSeed, seededRandom, shuffled } from '../../stats/random.js';
import { mapParallel } from '../../system/parallel.js';
import { oneLine } from '../../system/text.js';
import type { Job, MeasureEvent, Run, Sample } from '../runner.js';
import { namePaths } from '../seals/check-diff.js';
import type { CandidateCommit, MeasureContext, ScoredCommit, SecondChance } from './types.js';

export type ScoredSample = Sample & { ok: true };
export type FailedSample = Sample & { ok: false };

/** A candidate that is being measured in a tournament. */
export interface MeasuredCandidate extends Omit<CandidateCommit, 'earlier'> {
  /** Every run made for this candidate is added here. */
  samples: Sample[];
  /** Why it is decided in turn, although the benchmark runs together. */
  inTurn?: string | undefined;
  secondChance?: SecondChance | undefined;
}

/** Two runs with one seed, on one machine: next to each other, or at once on one core. */
export interface Pair {
  before: ScoredSample;
  after: ScoredSample;
  afterRanFirst: boolean;
  /** For a noisy time or rate: the recorded score of `before`. Only the pair's ratio counts, on that scale. */
  level?: number | undefined;
}

/** A run without a score, and which side of the pair it was. */
export interface FailedRun {
  failed: FailedSample;
  side: 'before' | 'after';
}

type MeasureProgress = Omit<MeasureEvent & { type: 'measuring' }, 'type'>;

/** How many pairs go to workers at once. It is fixed, so that a verdict never depends on how many workers there are. */
const BATCH = 4;

export function reportProgress(context: MeasureContext, progress: MeasureProgress): void {
  context.onEvent?.({ type: 'measuring', ...progress });
}

type JobMode = Pick<Job, 'together' | 'watch'>;

export function runJob(context: MeasureContext, runs: Run[], mode: JobMode = {}): Promise<Sample[]> {
  context.signal?.throwIfAborted();
  return context.runner.run({ bench: context.bench, runs, ...mode }, context.signal);
}

/** Maps the items in parallel, one for each machine at a time, and keeps their order. */
export async function mapOverMachines<T, R>(
  context: MeasureContext,
  items: readonly T[],
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  return mapParallel(items, context.runner.distributed ? await context.runner.width() : 1, work);
}

/** One run of each commit, in random order and with one seed. Both depend only on `context.seed` and on `key`. */
export function shuffledRuns(
  context: MeasureContext,
  command: Run['command'],
  commits: readonly string[],
  key: string,
): Run[] {
  const seed = deriveSeed(context.seed, key, 'seed');
  const order = seededRandom(deriveSeed(context.seed, key, 'order'));
  return shuffled([...new Set(commits)], order).map((commit) => ({ commit, command, seed }));
}

/** Runs a job, and repeats it once if the machine or the reference commit failed, since no candidate caused that. */
export async function runWithRetry(
  context: MeasureContext,
  reference: string,
  plan: (retry: number) => Run[],
  mode: JobMode = {},
): Promise<{ samples: Sample[]; all: Sample[] }> {
  const first = await runJob(context, plan(0), mode);
  const mustRetry = first.some((run) => !run.ok && (run.commit === reference || run.failure === 'infrastructure'));
  if (!mustRetry) return { samples: first, all: first };
  const second = await runJob(context, plan(1), mode);
  return { samples: second, all: [...first, ...second] };
}

/** The pairs of two commits in these samples, or a failed run of either commit. */
export function pairUp(samples: readonly Sample[], before: string, after: string, level?: number): Pair[] | FailedRun {
  for (const [side, commit] of [['before', before] as const, ['after', after] as const]) {
    const failed = samples.find((sample): sample is FailedSample => !sample.ok && sample.commit === commit);
    if (failed) return { failed, side };
  }
  const scored = samples.filter((sample) => sample.ok);
  const pairs = scored.flatMap((run) => {
    const other = scored.find(({ commit, seed }) => commit === before && seed === run.seed);
    if (run.commit !== after || !other) return [];
    const afterRanFirst = scored.indexOf(run) < scored.indexOf(other);
    return [{ before: other, after: run, afterRanFirst, level: other.score > 0 && run.score > 0 ? level : undefined }];
  });
  return pairs.map(mismatchIn).find(Boolean) ?? pairs;
}

function mismatchIn(pair: Pair): FailedRun | undefined {
  const message = differentUnit(pair) ?? differentCases(pair);
  if (message === undefined) return undefined;
  const { commit, command, seed, seconds } = pair.after;
  return {
    side: 'after',
    failed: { commit, command, seed, seconds, ok: false, failure: 'benchmark_parse_error', message, output: '' },
  };
}

function differentUnit({ before, after }: Pair): string | undefined {
  if (!before.unit || before.unit === after.unit) return undefined;
  return `Both sides must report the score in one unit. It went from ${oneLine(before.unit, 30)} to ${oneLine(after.unit ?? 'none', 30)}.`;
}

/** A mean over other cases is another score: it would gain from a slow case that stops reporting. */
function differentCases({ before, after }: Pair): string | undefined {
  if (!before.cases?.length) return undefined;
  const [old, now] = [new Set(before.cases), new Set(after.cases)];
  const lists = { Missing: [...old].filter((name) => !now.has(name)), New: [...now].filter((name) => !old.has(name)) };
  const found = Object.entries(lists).flatMap(([label, names]) =>
    names.length > 0 ? `${label}: ${namePaths(names)}.` : [],
  );
  if (found.length === 0) return undefined;
  return `Both sides must report the same cases. ${found.join(' ')} The setting cases can limit the suite to those that both have.`;
}

/** Pairs one run of the candidate with the tip's recorded score. That proves something only for an exact benchmark. */
export async function runAgainstRecord(
  context: MeasureContext,
  tip: ScoredCommit,
  candidate: MeasuredCandidate,
  key: string,
  level?: number,
): Promise<Pair[] | FailedRun> {
  const { samples, all } = await runWithRetry(context, tip.commit, (retry) =>
    prunableBut(context, tip.commit, shuffledRuns(context, 'benchmark', [candidate.commit], `${key}/${retry}`)),
  );
  candidate.samples.push(...all);
  const records = samples.map(
    ({ command, seed }): Sample => ({
      ...tip,
      cases: context.method?.cases ?? [],
      command,
      seed,
      ok: true,
      seconds: 0,
    }),
  );
  return pairUp([...records, ...samples], tip.commit, candidate.commit, level);
}

/** Lets `prune_command` end any of these runs but those of the reference. */
export function prunableBut({ bench }: MeasureContext, reference: string, runs: Run[]): Run[] {
  return runs.map((run) => (bench.prune_command && run.commit !== reference ? { ...run, prunable: true } : run));
}

/** The `level` for pairs against a commit with this recorded score. */
export function levelOf(
  { method }: MeasureContext,
  noise: { deterministic: boolean },
  score: number,
): number | undefined {
  return method?.timing && !noise.deterministic && score > 0 ? score : undefined;
}

export function runsTogether({ method }: MeasureContext): boolean {
  return method?.pairing === 'together';
}

/** A series of fresh pairs. */
export interface PairSeries {
  /** Used with `context.seed` to derive seeds. It has no commit ids, because a resumed merge gets a new id. */
  key: string;
  before: string;
  after: string;
  command: 'benchmark' | 'holdout';
  candidate?: string;
  /** Every sample taken is added here. */
  log: Sample[];
  /** Default: `max_pairs`. */
  most?: number;
  level?: number | undefined;
  /** Whether the pairs run in turn, whatever the method. */
  inTurn?: boolean;
  watch?: boolean;
}

export function seriesOf(name: string, reference: ScoredCommit, candidate: MeasuredCandidate): PairSeries {
  const { id, commit: after, samples: log, inTurn } = candidate;
  return {
    key: `${name}/${id}`,
    before: reference.commit,
    after,
    command: 'benchmark',
    candidate: id,
    log,
    inTurn: inTurn !== undefined,
  };
}

/** Adds fresh pairs to `known` until `enough` returns true or the series reaches its limit. */
export async function takePairs(
  context: MeasureContext,
  series: PairSeries,
  enough: (pairs: readonly Pair[]) => boolean,
  known: readonly Pair[] = [],
): Promise<Pair[] | FailedRun> {
  const { before, after, command, candidate, most = context.rules.max_pairs } = series;
  const phase = command === 'holdout' ? 'holdout' : series.watch ? 'watch' : 'confirm';
  // The trial of the pairing says nothing about the holdout.
  const together = runsTogether(context) && command === 'benchmark' && !series.inTurn;
  const mode = { ...(together && { together }), ...(series.watch && { watch: true }) };
  const pairs = [...known];
  if (pairs.length > 0 && enough(pairs)) return pairs;
  while (pairs.length < most) {
    reportProgress(context, { phase, candidate, done: 2 * pairs.length, of: 2 * most });
    const size = Math.min(context.runner.distributed ? BATCH : 1, most - pairs.length);
    const keys = Array.from({ length: size }, (_, index) => `${series.key}/${pairs.length + index}`);
    const jobs = await mapOverMachines(context, keys, (key) =>
      runWithRetry(
        context,
        before,
        (retry) => shuffledRuns(context, command, [before, after], `${key}/${retry}`),
        mode,
      ),
    );
    series.log.push(...jobs.flatMap((job) => job.all));
    const samples = jobs.flatMap((job) => job.samples);
    const fresh = pairUp(samples, before, after, series.level);
    if ('failed' in fresh) return fresh;
    for (const pair of fresh) {
      pairs.push(pair);
      if (enough(pairs)) return pairs;
    }
  }
  return pairs;
}
