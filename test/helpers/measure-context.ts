import { BENCH, RULES } from '../../bench/verdict/machine.js';
import { takeBaseline } from '../../src/measure/baseline/baseline.js';
import { selectWinners } from '../../src/measure/verdict/select-winners.js';
import { deriveSeed, gaussian, seededRandom } from '../../src/stats/random.js';

export const failure = (kind, output = '') => ({ ok: false, failure: kind, message: 'It exited with code 1.', output });

/** A draw that depends only on the run's seed, as in a benchmark that uses PAWL_SEED. */
export const bySeed = (run, salt = '') => gaussian(seededRandom(deriveSeed(run.seed, salt)));

/** Gaussian noise that is the same for the same run, whenever it happens. */
export const noisy =
  (level, sd = 1) =>
  (run) =>
    level + sd * bySeed(run, run.commit);

/**
 * A measure context whose runs get their results from `script`. For each commit it has a score, an outcome, or a
 * function from the run to either. `jobs` and `events` record what happened.
 */
export function scriptedContext(
  script,
  { seed = 1, rules = {}, bench = {}, workers = 0, before = async () => {} } = {},
) {
  const jobs = [];
  const events = [];
  const play = (run, job, place) => {
    const part = script[run.commit];
    if (part === undefined) throw new Error(`No script for ${run.commit}`);
    const result = typeof part === 'function' ? part(run, job, place) : part;
    const outcome = typeof result === 'number' ? { score: result } : result;
    return { ...run, seconds: 1, ...(outcome.ok === false ? outcome : { ok: true, sub_scores: {}, ...outcome }) };
  };
  const runner = {
    distributed: workers > 0,
    width: async () => workers || 1,
    close: async () => {},
    async run(job) {
      jobs.push(job);
      await before(job);
      return job.runs.map((run, place) => play(run, job, place));
    },
  };
  return {
    runner,
    seed,
    jobs,
    events,
    bench: { ...BENCH, ...bench },
    rules: { ...RULES, ...rules },
    onEvent: (event) => events.push(event),
    runs: (command = 'benchmark') => jobs.flatMap((job) => job.runs).filter((run) => run.command === command),
  };
}

/**
 * Takes the baseline of the commit `tip`, then holds a tournament among the script's commits with one-letter names.
 * Stacking `b` on `a` gives the commit `a+b`, or a conflict if the script has none.
 */
export async function playTournament(script, options = {}, overrides = {}) {
  const context = scriptedContext(script, options);
  const { scored, noise, method } = await takeBaseline(context, 'tip');
  context.method = method;
  options.afterBaseline?.();
  context.jobs.length = 0;
  const result = await selectWinners(context, {
    incumbent: scored,
    baseline: scored,
    noise: { ...noise, ...options.noise },
    candidates: Object.keys(script).flatMap((id) => (id.length === 1 ? [{ id, commit: id }] : [])),
    stack: async (tip, { id }) =>
      `${tip}+${id}` in script ? { commit: `${tip}+${id}` } : { category: 'merge_conflict', why: 'It conflicts.' },
    checkOutputs: async () => undefined,
    veto: async () => undefined,
    ...overrides,
  });
  const results = [...result.winners, ...result.losers].map(({ id, category = 'won' }) => [id, category]);
  return { ...result, method, context, results: Object.fromEntries(results) };
}

/** In how many of `times` tournaments, each with its own seed, something was merged. */
export async function countMerges(times, script, options = {}) {
  let merges = 0;
  for (let seed = 0; seed < times; seed++) {
    if ((await playTournament(script, { ...options, seed })).winners.length > 0) merges++;
  }
  return merges;
}
