import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findRepo } from '../../src/git/repo.js';
import { gaussian, seededRandom } from '../../src/stats/random.js';
import { knobsAt } from '../../src/tuner/knobs/find.js';
import { tune } from '../../src/tuner/tune.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';

const TWO = 'X = 2 # tune: 0..20\nY = 3 # tune: 0..20\n';
const bowl = ({ X, Y }) => 1 + (X - 13) ** 2 + (Y - 8) ** 2;

/** A repository, and a runner that scores the values which it finds in each commit. */
async function setUp({ code = TWO, score = bowl, guard, metrics, width, rules = {} } = {}) {
  const folder = makeRepo({ 'knobs.py': code });
  const { repo } = await findRepo(folder);
  const valuesAt = (at) =>
    Object.fromEntries(
      [...git(folder, 'show', `${at}:knobs.py`).matchAll(/(\w+) = (\S+)/g)].map(([, k, v]) => [k, +v]),
    );
  const lab = { folder, valuesAt, jobs: [], events: [], historyFile: join(tempFolder(), 'tuner.jsonl') };
  const sample = (run, values) => {
    const result = run.command === 'guard' ? (guard(values) ? 1 : 'guard_failed') : score(values, lab.jobs.length);
    const outcome =
      typeof result === 'string'
        ? { ok: false, failure: result, message: 'It broke.', output: '' }
        : { ok: true, score: result, sub_scores: metrics?.(values) ?? {} };
    return { ...run, ...outcome, seconds: 0.01, values };
  };
  const runner = {
    distributed: width !== undefined,
    width: async () => width ?? 1,
    async run({ runs }) {
      await lab.beforeJob?.();
      lab.jobs.push(runs.map((run) => sample(run, valuesAt(run.commit))));
      return lab.jobs.at(-1);
    },
  };
  const scored = (at) => ({ commit: at, score: score(valuesAt(at), 0), sub_scores: metrics?.(valuesAt(at)) ?? {} });
  const baseline = scored(git(folder, 'rev-parse', 'HEAD'));
  lab.measured = () => lab.jobs.flat().flatMap((run) => (run.command === 'benchmark' ? [run.values] : []));
  lab.tune = async ({ at = baseline.commit, ...options } = {}) => {
    const { knobs } = await knobsAt(repo, at, { subfolder: '', editable: () => true, knobs: [] });
    const context = {
      runner,
      bench: { benchmark_command: 'bench', guard_command: guard ? 'guard' : null },
      rules: {
        benchmark_direction: 'lower_is_better',
        min_gain: 0,
        guard_metrics: {},
        regression_threshold: 0.05,
        ...rules,
      },
      seed: Math.random(),
      onEvent: (event) => lab.events.push(event),
    };
    const { historyFile } = lab;
    const defaults = { noisy: false, trials: 16, seed: 1, round: 1, historyFile };
    return tune({ repo, context, incumbent: scored(at), baseline, knobs, ...defaults, ...options });
  };
  return lab;
}

const distinct = (items) => new Set(items.map((item) => JSON.stringify(item))).size;

test('enters the best point as a commit, and leaves the checkout alone', async () => {
  const lab = await setUp({ score: (values) => -bowl(values), rules: { benchmark_direction: 'higher_is_better' } });
  writeFiles(lab.folder, { 'knobs.py': 'dirty' });
  const entry = await lab.tune();
  expect(entry).toMatchObject({ hypothesis: 'X 2 → 13, Y 3 → 8', files: ['knobs.py'], trials: 16 });
  expect(git(lab.folder, 'show', `${entry.commit}:knobs.py`)).toBe('X = 13 # tune: 0..20\nY = 8 # tune: 0..20');
  expect(git(lab.folder, 'rev-parse', `${entry.commit}^`)).toBe(git(lab.folder, 'rev-parse', 'HEAD'));
  expect([read(lab.folder, 'knobs.py'), git(lab.folder, 'status', '--short')]).toEqual(['dirty', ' M knobs.py']);
  expect(distinct(lab.measured())).toBe(16);
  expect(lab.events.at(-1)).toEqual({ type: 'measuring', phase: 'tune', done: 16, of: 16 });
});

test('a killed round resumes with the same trials and the same entry', async () => {
  const lab = await setUp({ guard: ({ X }) => X < 12 });
  const entry = await lab.tune({ trials: 12 });
  const whole = lab.jobs.splice(0);
  lab.historyFile += '.again';
  for (const limit of [3, whole.length - 3]) {
    lab.beforeJob = () => lab.jobs.length === limit && Promise.reject(new Error('killed'));
    await expect(lab.tune({ trials: 12 })).rejects.toThrow('killed');
  }
  appendFileSync(lab.historyFile, '{"format_version":1,"ki');
  lab.beforeJob = undefined;
  expect(await lab.tune({ trials: 12 })).toEqual(entry);
  expect(await lab.tune({ trials: 12 })).toEqual(entry);
  expect(lab.jobs).toEqual(whole);
  expect(lab.events.filter(({ type }) => type === 'warning')).toHaveLength(1);
});

test('later rounds repeat no point, and an exhausted space gives no entry', async () => {
  const lab = await setUp({ code: 'X = 1 # tune: 1..4\nY = 1 # tune: 1|2\n' });
  const first = await lab.tune({ trials: 3 });
  const second = await lab.tune({ at: first.commit, round: 2 });
  const last = second.commit ?? first.commit;
  expect(lab.valuesAt(last)).toEqual({ X: 4, Y: 2 });
  expect((await lab.tune({ at: last, round: 3 })).none).toContain('Every combination');
  expect([lab.measured().length, distinct(lab.measured())]).toEqual([7, 7]);
});

test('an entry that lost is not entered again', async () => {
  const lab = await setUp({ code: 'X = 1 # tune: 1..3\n', score: ({ X }) => -X });
  const entries = [await lab.tune(), await lab.tune({ round: 2 })];
  expect(entries.map((entry) => entry.hypothesis)).toEqual(['X 1 → 3', 'X 1 → 2']);
});

test('after other code changes, old trials guide the search and are measured again', async () => {
  let factor = 1;
  const lab = await setUp({ score: (values) => factor * bowl(values) });
  await lab.tune();
  factor = 10;
  lab.jobs.length = 0;
  const at = commit(lab.folder, { 'knobs.py': `import slow\n${TWO}` });
  const entry = await lab.tune({ at, round: 2, trials: 4 });
  expect(bowl(lab.valuesAt(entry.commit))).toBeLessThanOrEqual(3);
  expect(lab.measured()).toContainEqual(lab.valuesAt(entry.commit));
});

test.for([
  ['crashes', { score: (values) => (values.X > 9 ? 'logic_error' : bowl(values)) }],
  ['fails the guard', { guard: ({ X }) => X <= 9 }],
  [
    'spoils a guarded metric',
    { metrics: ({ X }) => ({ mb: X > 9 ? 106 : 100 }), rules: { guard_metrics: { mb: 'lower_is_better' } } },
  ],
])('keeps clear of a region that %s', async ([, options]) => {
  const lab = await setUp(options);
  const entry = await lab.tune({ trials: 24 });
  expect(lab.valuesAt(entry.commit)).toEqual({ X: 9, Y: 8 });
  expect(lab.measured().filter(({ X }) => X > 9).length).toBeLessThan(12);
});

test('a guarded metric cannot creep away from the baseline', async () => {
  const rules = { guard_metrics: { mb: 'lower_is_better' } };
  const lab = await setUp({
    code: 'X = 0 # tune: 0..3\n',
    score: ({ X }) => -X,
    metrics: ({ X }) => ({ mb: 100 + 4 * X }),
    rules,
  });
  const entry = await lab.tune();
  expect(entry.hypothesis).toBe('X 0 → 1');
  expect(await lab.tune({ at: entry.commit, round: 2 })).toHaveProperty('none');
});

test('says why there is no entry when every trial fails', async () => {
  const lab = await setUp({ score: ({ X, Y }) => (X === 2 && Y === 3 ? 1 : 'timeout') });
  expect((await lab.tune({ trials: 8 })).none).toMatch(/None of 8 trials.* 8 failed.*timeout: It broke/);
});

test('a point lost to a broken worker is tried again in the next round', async () => {
  const score = ({ X }, job) => (X === 2 && job === 0 ? 'infrastructure' : -X);
  const lab = await setUp({ code: 'X = 1 # tune: 1..2\n', score });
  expect(await lab.tune()).toHaveProperty('none');
  expect((await lab.tune({ round: 2 })).hypothesis).toBe('X 1 → 2');
});

test('under noise, one lucky run is not the entry', async () => {
  const random = seededRandom(1);
  const truth = ({ X }) => 100 + (X - 13) ** 2 / 10;
  let lucky = false;
  const score = (values, job) => {
    const spike = !lucky && job > 1 && truth(values) > 103;
    if (spike) lucky = true;
    return spike ? 98.5 : truth(values) + 0.5 * gaussian(random);
  };
  const lab = await setUp({ code: 'X = 2 # tune: 0..20\n', score });
  const entry = await lab.tune({ noisy: true, trials: 30 });
  expect(Math.min(...lab.jobs.flat().map((run) => run.score))).toBe(98.5);
  expect(truth(lab.valuesAt(entry.commit))).toBeLessThan(100.5);
  expect(lab.measured()).toHaveLength(30);
});

test('on workers of unequal speed, batches of paired jobs find the optimum', async () => {
  const lab = await setUp({ width: 4, score: (values, job) => bowl(values) * [1, 8, 0.25][job % 3] });
  let waiting = [];
  // No job ends until four are under way.
  lab.beforeJob = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) < 4) return;
      for (const release of waiting) release();
      waiting = [];
    });
  const entry = await lab.tune({ trials: 20 });
  expect(entry.hypothesis).toBe('X 2 → 13, Y 3 → 8');
  const incumbent = git(lab.folder, 'rev-parse', 'HEAD');
  for (const job of lab.jobs) {
    expect(job.map((run) => run.commit === incumbent).sort()).toEqual([false, true]);
    expect(job[0].seed).toBe(job[1].seed);
  }
  expect(distinct(lab.measured())).toBe(21);
});

test('leaves alone the knobs that make no difference', async () => {
  const code = `${TWO}Z = 5 # tune: 0..99\nW = 0.5 # tune: 0.0..1.0\n`;
  const lab = await setUp({ code });
  expect((await lab.tune({ trials: 30 })).hypothesis).toBe('X 2 → 13, Y 3 → 8');
});
