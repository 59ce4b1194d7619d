import { beforeEach, describe, expect, test } from 'vitest';
import { takeBaseline } from '../../../src/measure/baseline/baseline.js';
import { affordablePairs } from '../../../src/measure/baseline/method.js';
import { describeNoise } from '../../../src/measure/doctor/noise-advice.js';
import { compareCommits } from '../../../src/measure/verdict/compare.js';
import { spreadFault } from '../../../src/repo/setup/builders.js';
import { bySeed, failure, noisy, playTournament, scriptedContext } from '../../helpers/measure-context.js';

const AUTO = { rules: { pairing: 'auto', measuring: 'auto' } };
let jobNumber = 0;
const speeds = new WeakMap();

beforeEach(() => {
  jobNumber = 0;
});

/**
 * A program on a simulated machine whose speed varies by 20% from run to run, and is shared by two runs on one core.
 * `score` makes its score from the seconds that it took.
 */
function program({
  cpu = 1,
  blocked = 0,
  parallel = 0,
  gpu = false,
  busy = 1,
  score = (seconds) => 1000 * seconds,
} = {}) {
  return (run, job, place) => {
    if (!speeds.has(job)) speeds.set(job, jobNumber++);
    const draw = (salt) => bySeed(run, `${salt} ${speeds.get(job)}`);
    const speed = job.together
      ? Math.exp(0.2 * draw(place >> 1) + 0.005 * draw(`own ${place}`))
      : Math.exp(0.2 * draw(place));
    const wall_seconds = blocked + speed * (job.together ? 2 * cpu : busy > 1 ? busy * cpu : cpu - parallel);
    const threads = job.watch && { threads: { blocked_seconds: blocked, parallel_seconds: parallel * speed, gpu } };
    return {
      score: score(wall_seconds, run),
      cpu_seconds: cpu * speed,
      wall_seconds,
      together: job.together,
      ...threads,
    };
  };
}

describe('pairing: auto', () => {
  const loss = (_, run) => 3 + 0.1 * bySeed(run, jobNumber++);
  test.each([
    ['a time', program(), 'together', true, 'on one core'],
    ['a rate', program({ score: (seconds) => 1 / seconds }), 'together', true, 'on one core'],
    ['a loss', program({ score: loss }), 'sequential', false, 'neither a time nor a rate'],
    ['a time with waits', program({ blocked: 0.25 }), 'sequential', true, 'it waits for'],
    ['a time on two cores', program({ parallel: 0.5 }), 'sequential', true, 'several cores'],
    ['a GPU', program({ gpu: true }), 'sequential', false, 'GPU'],
    [
      'a port',
      (run, job) => (job.together ? failure('logic_error') : program()(run, job, 0)),
      'sequential',
      false,
      'port or lock',
    ],
    ['a machine that is not Linux', noisy(100), 'sequential', false, 'only on Linux'],
    ['an exact score', 100, 'sequential', false, 'agree exactly'],
  ])('for %s', async (_, tip, pairing, timing, reason) => {
    const { method } = await takeBaseline(scriptedContext({ tip }, AUTO), 'tip');
    expect(method).toEqual({ pairing, timing, frugal: false, reason: expect.stringContaining(reason) });
  });

  test('a known time that waits is not tried on one core', async () => {
    const context = scriptedContext({ tip: program({ blocked: 1 }) }, { ...AUTO, bench: { benchmark_format: 'time' } });
    const { method } = await takeBaseline(context, 'tip');
    expect(method).toMatchObject({ pairing: 'sequential', timing: true, reason: expect.stringContaining('it waits') });
    expect(context.jobs.filter((job) => job.together)).toEqual([]);
  });

  test('"together" overrides an objection with a warning, and "sequential" never starts two copies', async () => {
    const [forced, refused] = ['together', 'sequential'].map((pairing) =>
      scriptedContext({ tip: program({ blocked: 1 }) }, { rules: { pairing } }),
    );
    expect((await takeBaseline(forced, 'tip')).method.pairing).toBe('together');
    expect(forced.events).toContainEqual({ type: 'warning', message: expect.stringContaining('although it waits') });
    await takeBaseline(refused, 'tip');
    expect(refused.jobs.filter((job) => job.together)).toEqual([]);
  });
});

describe('on one core', () => {
  test("a 3% gain is proven, as a ratio on the baseline's scale, although the machine has slowed down", async () => {
    let slowdown = 1;
    const score = (seconds) => 1000 * seconds * slowdown;
    const script = { tip: program({ score }), a: program({ cpu: 0.97, score }), b: program({ cpu: 0.998, score }) };
    const afterBaseline = () => {
      slowdown = 3;
    };
    const { results, winners } = await playTournament(
      { ...script, 'a+b': program({ cpu: 0.968, score }) },
      { ...AUTO, afterBaseline },
    );
    const [{ estimate, scored }] = winners;
    expect([results.a, results.b === 'won', estimate.pairing]).toEqual(['won', false, 'together']);
    expect(estimate.ratio).toBeCloseTo(0.97, 1.8);
    expect(scored.score).toBeCloseTo(estimate.before * estimate.ratio);
    expect(scored.score).toBeLessThan(1400);
  });

  test.each([
    ['sleeps', {}, { cpu: 0.9, blocked: 0.15 }, 'waits longer'],
    ['uses fewer threads', { parallel: 0.25 }, { cpu: 0.9 }, 'fewer threads'],
  ])('a change that does less work and %s is decided in turn', async (_, before, after, reason) => {
    const { losers } = await playTournament(
      { tip: program(before), a: program(after) },
      { ...AUTO, bench: { primary_metric: 'ms' } },
    );
    expect(losers[0].why).toMatch(new RegExp(`timed alone.*${reason}`));
  });

  test('a change that gains by using more cores wins in turn', async () => {
    const { winners } = await playTournament({ tip: program(), a: program({ cpu: 1.05, parallel: 0.75 }) }, AUTO);
    expect(winners[0].estimate.pairing).toBe('sequential');
  });

  test('a change that only waits a little less is timed in turn, where that can show', async () => {
    const { winners, losers } = await playTournament({ tip: program({ blocked: 0.08 }), a: program() }, AUTO);
    expect([...winners, ...losers][0].estimate.pairing).toBe('sequential');
  });

  test('pairs that disagree about which side waits longer are no reason to run in turn', async () => {
    const waits = [0.2, 0, 0.1];
    let watched = 0;
    const a = (run, job, place) =>
      program({ cpu: 0.9, blocked: job.watch ? waits[watched++ % 3] : 0.1 })(run, job, place);
    const context = scriptedContext({ tip: program({ blocked: 0.1 }), a }, AUTO);
    const together = { ...context, method: { pairing: 'together', timing: true } };
    expect(await compareCommits(together, 'tip', 'a')).toMatchObject({ verdict: 'better', pairing: 'together' });
    expect(watched).toBeGreaterThanOrEqual(3);
  });

  test('fewer threads do not win because the machine is too busy to run more', async () => {
    const script = { tip: program({ cpu: 2, parallel: 1.8, busy: 2 }), a: program({ cpu: 1.2, busy: 2 }) };
    const { losers } = await playTournament(script, { ...AUTO, bench: { primary_metric: 'ms' } });
    expect(losers[0]).toMatchObject({ category: 'inconclusive', why: expect.stringContaining('the machine was busy') });
  });
});

describe('frugal measuring', () => {
  const slow = (level) => (run) => ({ score: noisy(level)(run), seconds: 300 });

  test('is chosen for a slow benchmark, skips the trial, and spends one run on a disaster', async () => {
    const { method, results, context } = await playTournament({ tip: slow(100), a: slow(150) }, AUTO);
    expect([method.frugal, results, context.runs().length]).toEqual([true, { a: 'regression' }, 1]);
  });

  test('does not call two coarse scores the same because a few pairs tie', async () => {
    const context = { ...scriptedContext({ a: 1, b: 1 }), method: { pairing: 'sequential', frugal: true } };
    expect(await compareCommits(context, 'a', 'b')).toMatchObject({ verdict: 'inconclusive', pairs: 4 });
  });

  test('confirms a large gain on two fresh pairs', async () => {
    const { results, context } = await playTournament({ tip: slow(100), a: slow(85) }, AUTO);
    expect([results, context.runs().length]).toEqual([{ a: 'won' }, 5]);
  });

  test("measures the machine's speed again after rounds in which the incumbent did not run", async () => {
    let slowdown = 1;
    const timed = (level) => (run) => ({ score: slowdown * noisy(level)(run), seconds: 300 });
    const afterBaseline = () => {
      slowdown = 2;
    };
    const options = {
      ...AUTO,
      bench: { primary_metric: 'ms' },
      noise: { machine: { factor: 1, age: 3 } },
      afterBaseline,
    };
    const { winners } = await playTournament({ tip: timed(100), a: timed(80) }, options);
    expect(winners[0].scored.score).toBeCloseTo(80, -1);
  });
});

test.each([
  [0.1, 100],
  [2, 30],
  [50, 15],
])('runs of %d s get %d pairs', (seconds, pairs) => {
  expect(affordablePairs([{ seconds }])).toBe(pairs);
});

test('the advice on noise names an exact figure and CPU time', async () => {
  const tip = (run) => ({
    score: noisy(100, 20)(run),
    cpu_seconds: noisy(1, 0.02)(run),
    sub_scores: { allocs: 12, other: bySeed(run) },
  });
  const context = scriptedContext({ tip }, { bench: { primary_metric: 'ms' } });
  expect(describeNoise(context, await takeBaseline(context, 'tip')).message).toMatch(
    /: allocs \(--metric\).*--format cpu/,
  );
  const ofJmh = { ...(await takeBaseline(context, 'tip')), format: 'jmh' };
  expect(describeNoise(context, ofJmh).message).not.toContain('--format cpu');
  const ofSuite = { ...ofJmh, method: { ...ofJmh.method, cases: ['allocs', 'other'] } };
  expect(describeNoise(context, ofSuite).message).not.toContain('exact figure');
});

test('a built benchmark is not faulted for noise that one core cancels', async () => {
  const [together, inTurn] = [
    await takeBaseline(scriptedContext({ tip: program() }, AUTO), 'tip'),
    await takeBaseline(scriptedContext({ tip: program({ parallel: 0.5 }) }, AUTO), 'tip'),
  ];
  expect(spreadFault(together, 0.05)).toBeUndefined();
  expect(spreadFault(together, 0.001)).toContain('runs differ by');
  expect(spreadFault(inTurn, 0.05)).toContain('runs differ by');
});
