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
async function setUp({ code = TWO, score = bowl, guard, metrics, width, rules = {}, threads } = {}) {
  const folder = makeRepo({ 'knobs.py': code });
  const { repo } = await findRepo(folder);
  const valuesAt = (at) =>
    Object.fromEntries(
      [...git(folder, 'show', `${at}:knobs.py`).matchAll(/(\w+) = (\S+)/g)].map(([, k, v]) => [k, +v]),
    );
  const fixture = { folder, valuesAt, jobs: [], events: [], historyFile: join(tempFolder(), 'tuner.jsonl') };
  const sample = (run, values) => {
    const result = run.command === 'guard' ? (guard(values) ? 1 : 'guard_failed') : score(values, fixture.jobs.length);
    const outcome =
      typeof result === 'string'
        ? { ok: false, failure: result, message: 'It broke.', output: '' }
        : { ok: true, score: result, sub_scores: metrics?.(values) ?? {} };
    return { ...run, ...outcome, seconds: 0.01, values, cpu_seconds: 1, threads: threads?.(values) };
  };
  const runner = {
    distributed: width !== undefined,
    width: async () => width ?? 1,
    async run({ runs, together }) {
      await fixture.beforeJob?.();
      fixture.jobs.push(runs.map((run) => ({ ...sample(run, valuesAt(run.commit)), together })));
      return fixture.jobs.at(-1);
    },
  };
  const scored = (at) => ({ commit: at, score: score(valuesAt(at), 0), sub_scores: metrics?.(valuesAt(at)) ?? {} });
  const baseline = scored(git(folder, 'rev-parse', 'HEAD'));
  fixture.measured = () => fixture.jobs.flat().flatMap((run) => (run.command === 'benchmark' ? [run.values] : []));
  fixture.tune = async ({ at = baseline.commit, ...options } = {}) => {
    const { knobs } = await knobsAt(repo, at, { subfolder: '', editable: () => true, knobs: [] });
    const context = {
      method: threads && { pairing: 'together', timing: true },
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
      onEvent: (event) => fixture.events.push(event),
    };
    const { historyFile } = fixture;
    const defaults = { noisy: false, trials: 16, seed: 1, round: 1, historyFile };
    return tune({ repo, context, incumbent: scored(at), baseline, knobs, ...defaults, ...options });
  };
  return fixture;
}

const distinct = (items) => new Set(items.map((item) => JSON.stringify(item))).size;

test('commits the best point, and leaves the checkout alone', async () => {
  const fixture = await setUp({ score: (values) => -bowl(values), rules: { benchmark_direction: 'higher_is_better' } });
  writeFiles(fixture.folder, { 'knobs.py': 'dirty' });
  const candidate = await fixture.tune();
  expect(candidate).toMatchObject({ hypothesis: 'X 2 → 13, Y 3 → 8', files: ['knobs.py'], trials: 16 });
  expect(git(fixture.folder, 'show', `${candidate.commit}:knobs.py`)).toBe('X = 13 # tune: 0..20\nY = 8 # tune: 0..20');
  expect(git(fixture.folder, 'rev-parse', `${candidate.commit}^`)).toBe(git(fixture.folder, 'rev-parse', 'HEAD'));
  expect([read(fixture.folder, 'knobs.py'), git(fixture.folder, 'status', '--short')]).toEqual([
    'dirty',
    ' M knobs.py',
  ]);
  expect(distinct(fixture.measured())).toBe(16);
  expect(fixture.events.at(-1)).toEqual({ type: 'measuring', phase: 'tune', done: 16, of: 16 });
});

test('a killed round resumes with the same trials and the same candidate', async () => {
  const fixture = await setUp({ guard: ({ X }) => X < 12 });
  const candidate = await fixture.tune({ trials: 12 });
  const whole = fixture.jobs.splice(0);
  fixture.historyFile += '.again';
  for (const limit of [3, whole.length - 3]) {
    fixture.beforeJob = () => fixture.jobs.length === limit && Promise.reject(new Error('killed'));
    await expect(fixture.tune({ trials: 12 })).rejects.toThrow('killed');
  }
  appendFileSync(fixture.historyFile, '{"format_version":1,"ki');
  fixture.beforeJob = undefined;
  expect(await fixture.tune({ trials: 12 })).toEqual(candidate);
  expect(await fixture.tune({ trials: 12 })).toEqual(candidate);
  expect(fixture.jobs).toEqual(whole);
  expect(fixture.events.filter(({ type }) => type === 'warning')).toHaveLength(1);
});

test('later rounds repeat no point, and an exhausted space gives no candidate', async () => {
  const fixture = await setUp({ code: 'X = 1 # tune: 1..4\nY = 1 # tune: 1|2\n' });
  const first = await fixture.tune({ trials: 3 });
  const second = await fixture.tune({ at: first.commit, round: 2 });
  const last = second.commit ?? first.commit;
  expect(fixture.valuesAt(last)).toEqual({ X: 4, Y: 2 });
  expect((await fixture.tune({ at: last, round: 3 })).none).toContain('Every combination');
  expect([fixture.measured().length, distinct(fixture.measured())]).toEqual([7, 7]);
});

test('a rejected candidate is not proposed again', async () => {
  const fixture = await setUp({ code: 'X = 1 # tune: 1..3\n', score: ({ X }) => -X });
  const candidates = [await fixture.tune(), await fixture.tune({ round: 2 })];
  expect(candidates.map((candidate) => candidate.hypothesis)).toEqual(['X 1 → 3', 'X 1 → 2']);
});

test('after other code changes, old trials guide the search and are measured again', async () => {
  let factor = 1;
  const fixture = await setUp({ score: (values) => factor * bowl(values) });
  await fixture.tune();
  factor = 10;
  fixture.jobs.length = 0;
  const at = commit(fixture.folder, { 'knobs.py': `import slow\n${TWO}` });
  const candidate = await fixture.tune({ at, round: 2, trials: 4 });
  expect(bowl(fixture.valuesAt(candidate.commit))).toBeLessThanOrEqual(3);
  expect(fixture.measured()).toContainEqual(fixture.valuesAt(candidate.commit));
});

test.for([
  ['crashes', { score: (values) => (values.X > 9 ? 'logic_error' : bowl(values)) }],
  ['fails the guard', { guard: ({ X }) => X <= 9 }],
  [
    'breaks the limit of a guarded metric',
    { metrics: ({ X }) => ({ mb: X > 9 ? 106 : 100 }), rules: { guard_metrics: { mb: 'lower_is_better' } } },
  ],
])('avoids a region that %s', async ([, options]) => {
  const fixture = await setUp(options);
  const candidate = await fixture.tune({ trials: 24 });
  expect(fixture.valuesAt(candidate.commit)).toEqual({ X: 9, Y: 8 });
  expect(fixture.measured().filter(({ X }) => X > 9).length).toBeLessThan(12);
});

test('a guarded metric cannot creep away from the baseline', async () => {
  const rules = { guard_metrics: { mb: 'lower_is_better' } };
  const fixture = await setUp({
    code: 'X = 0 # tune: 0..3\n',
    score: ({ X }) => -X,
    metrics: ({ X }) => ({ mb: 100 + 4 * X }),
    rules,
  });
  const candidate = await fixture.tune();
  expect(candidate.hypothesis).toBe('X 0 → 1');
  expect(await fixture.tune({ at: candidate.commit, round: 2 })).toHaveProperty('none');
});

test('says why there is no candidate when every trial fails', async () => {
  const fixture = await setUp({ score: ({ X, Y }) => (X === 2 && Y === 3 ? 1 : 'timeout') });
  expect((await fixture.tune({ trials: 8 })).none).toMatch(/None of 8 trials.* 8 failed.*timeout: It broke/);
});

test('says so if some values break the program, although it has a candidate', async () => {
  const fixture = await setUp({ score: ({ X, Y }) => (X > 6 ? 'logic_error' : 100 - X - Y) });
  expect(await fixture.tune()).toMatchObject({
    commit: expect.any(String),
    failed: expect.stringMatching(/\d failed.*It broke/),
  });
});

test('a point lost to a broken worker is tried again in the next round', async () => {
  const score = ({ X }, job) => (X === 2 && job === 0 ? 'infrastructure' : -X);
  const fixture = await setUp({ code: 'X = 1 # tune: 1..2\n', score });
  expect(await fixture.tune()).toHaveProperty('none');
  expect((await fixture.tune({ round: 2 })).hypothesis).toBe('X 1 → 2');
});

test('under noise, one lucky run is not the candidate', async () => {
  const random = seededRandom(1);
  const truth = ({ X }) => 100 + (X - 13) ** 2 / 10;
  let lucky = false;
  const score = (values, job) => {
    const spike = !lucky && job > 1 && truth(values) > 103;
    if (spike) lucky = true;
    return spike ? 98.5 : truth(values) + 0.5 * gaussian(random);
  };
  const fixture = await setUp({ code: 'X = 2 # tune: 0..20\n', score });
  const candidate = await fixture.tune({ noisy: true, trials: 30 });
  expect(Math.min(...fixture.jobs.flat().map((run) => run.score))).toBe(98.5);
  expect(truth(fixture.valuesAt(candidate.commit))).toBeLessThan(100.5);
  expect(fixture.measured()).toHaveLength(30);
});

test('on workers of unequal speed, batches of paired jobs find the optimum', async () => {
  const fixture = await setUp({ width: 4, score: (values, job) => bowl(values) * [1, 8, 0.25][job % 3] });
  let waiting = [];
  // No job ends until four are under way.
  fixture.beforeJob = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) < 4) return;
      for (const release of waiting) release();
      waiting = [];
    });
  const candidate = await fixture.tune({ trials: 20 });
  expect(candidate.hypothesis).toBe('X 2 → 13, Y 3 → 8');
  const incumbent = git(fixture.folder, 'rev-parse', 'HEAD');
  for (const job of fixture.jobs) {
    expect(job.map((run) => run.commit === incumbent).sort()).toEqual([false, true]);
    expect(job[0].seed).toBe(job[1].seed);
  }
  expect(distinct(fixture.measured())).toBe(21);
});

test('leaves alone the knobs that make no difference', async () => {
  const code = `${TWO}Z = 5 # tune: 0..99\nW = 0.5 # tune: 0.0..1.0\n`;
  const fixture = await setUp({ code });
  expect((await fixture.tune({ trials: 30 })).hypothesis).toBe('X 2 → 13, Y 3 → 8');
});

test('a trial that uses more threads is measured again in turn, and one that does not stays on one core', async () => {
  const threads = ({ X }) => ({ blocked_seconds: 0, parallel_seconds: X > 10 ? 0.5 : 0, gpu: false });
  const fixture = await setUp({ threads });
  await fixture.tune({ noisy: true });
  const isParallel = (job) => job.some(({ values }) => values.X > 10);
  const pairs = fixture.jobs.filter((job) => job.length === 2);
  const [together, inTurn] = [pairs.filter(([run]) => run.together), pairs.filter(([run]) => !run.together)];
  expect([inTurn.length > 0, inTurn.every(isParallel), together.every(isParallel)]).toEqual([true, true, false]);
  expect(inTurn).toHaveLength(together.filter(isParallel).length);
});
