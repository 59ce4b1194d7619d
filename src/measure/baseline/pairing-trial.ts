// Finds out whether a benchmark can be judged with both sides on one core, and whether its score is a time or a rate.
import { linearFit, median } from '../../stats/summary.js';
import type { Run, Sample } from '../runner.js';
import { parallelShare } from '../verdict/in-turn.js';
import { reportProgress, runJob, type ScoredSample } from '../verdict/pairs.js';
import type { MeasureContext } from '../verdict/types.js';

/** A benchmark does not suit one core if it waits for this share of its time, or does this share of its work in parallel. */
const MOST_BLOCKED = 0.1;
const MOST_PARALLEL = 0.3;
/** A shorter wait is the cost of starting processes. */
const LEAST_WAIT_SECONDS = 0.01;
/** Over the 15 runs of a trial, a score that has nothing to do with time reaches this about once in 250 trials. */
const LEAST_CORRELATION = 0.7;

interface PairingTrial {
  /** Why two copies cannot run on one core at all. */
  failure?: string;
  /** Why they should not. */
  objection?: string | undefined;
  /** Whether the score changed with the share of the core, as a time or a rate does. */
  followsSpeed: boolean;
  /** The logarithm of each pair's ratio. */
  logRatios: number[];
}

/** `alone` are the baseline's runs. `isTiming` says that the score is already known to be a time or a rate. */
export async function tryPairing(
  context: MeasureContext,
  alone: readonly ScoredSample[],
  isTiming: boolean,
): Promise<PairingTrial> {
  const runs = alone.map(({ commit, command, seed }): Run => ({ commit, command, seed }));
  const refuse = (failure: string): PairingTrial => ({ failure, followsSpeed: false, logRatios: [] });
  if (alone.some(({ wall_seconds }) => wall_seconds === undefined))
    return refuse("one core can be shared only on Linux, by pawl's own runner, with `perl` on PATH");
  const of = 3 + 2 * runs.length;
  reportProgress(context, { phase: 'pairing', done: 0, of });
  const watched = (await runJob(context, runs.slice(0, 1), { watch: true })).filter((sample) => sample.ok);
  if (!watched[0]?.threads) return refuse('its threads could not be watched');
  // Two copies could run out of the GPU's memory, so they are not even tried.
  if (watched[0].threads.gpu && context.rules.pairing === 'auto') return refuse('it uses a GPU');
  // One disturbed run should not decide.
  if (objectionTo(watched))
    watched.push(...(await runJob(context, runs.slice(1, 3), { watch: true })).filter((sample) => sample.ok));

  let objection = objectionTo(watched);
  // Runs on one core would tell nothing more.
  if (objection && isTiming && context.rules.pairing === 'auto')
    return { objection, followsSpeed: false, logRatios: [] };

  const pairs: ScoredSample[][] = [];
  for (const [index, run] of [...runs.slice(0, 1), ...runs].entries()) {
    reportProgress(context, { phase: 'pairing', done: 1 + 2 * index, of });
    const samples = await runJob(context, [run, run], { together: true, watch: index === 0 });
    const [failed] = samples.filter((sample) => !sample.ok);
    if (failed)
      return refuse(
        `two copies cannot run at once, as if they held one port or lock. ${failed.message.replace(/\.$/, '')}`,
      );
    if (!samples.every(({ together }) => together)) return refuse('this runner cannot put two runs on one core');
    if (index === 0 && samples.some((sample) => blockedShare(sample) > 2 * MOST_BLOCKED))
      objection ??= 'one copy waits for the other, as if they held one lock';
    if (index > 0) pairs.push(samples.filter((sample) => sample.ok));
  }
  const logRatios = pairs.map(([one, other]) => Math.log((one?.score ?? 0) / (other?.score ?? 0)));
  return { objection, followsSpeed: followsSpeed(alone, pairs), logRatios };
}

function blockedShare({ threads, cpu_seconds = 0 }: Sample): number {
  const blocked = threads?.blocked_seconds ?? 0;
  return blocked < LEAST_WAIT_SECONDS ? 0 : blocked / (blocked + cpu_seconds);
}

function objectionTo(watched: readonly Sample[]): string | undefined {
  const blocked = median(watched.map(blockedShare));
  if (blocked > MOST_BLOCKED) return `it waits for ${Math.round(100 * blocked)}% of its time`;
  return median(watched.map(parallelShare)) > MOST_PARALLEL ? 'it uses several cores' : undefined;
}

/**
 * A time doubles on a shared core, and a rate halves. On a loaded machine a run never had a whole core, and a printed CPU
 * time does not double. So it is also enough that the score keeps step with what the runs themselves took.
 */
function followsSpeed(alone: readonly ScoredSample[], pairs: readonly ScoredSample[][]): boolean {
  const factors = pairs.flatMap((pair, at) => pair.map(({ score }) => Math.log(score / (alone[at]?.score ?? 0))));
  const factor = Math.exp(Math.abs(median(factors)));
  if (factor > 1.5 && factor < 3.5 && factors.filter((each) => each * median(factors) > 0).length >= factors.length - 1)
    return true;
  const all = [...alone, ...pairs.flat()];
  const logs = (read: (sample: ScoredSample) => number | undefined): number[] =>
    all.map((sample) => Math.log(read(sample) ?? 0));
  const [wall, cpu] = [logs((run) => run.wall_seconds), logs((run) => run.cpu_seconds)];
  return [wall, cpu, wall.map((each, at) => each - (cpu[at] ?? 0))].some((taken) => {
    const { slope, correlation } = linearFit(
      taken,
      logs((run) => run.score),
    );
    return Math.abs(correlation) > LEAST_CORRELATION && Math.abs(slope) > 0.6 && Math.abs(slope) < 1.7;
  });
}
