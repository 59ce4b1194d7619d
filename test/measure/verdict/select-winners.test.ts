import { describe, expect, test } from 'vitest';
import { noiseSchema } from '../../../src/measure/verdict/noise.js';
import { bySeed, countMerges, failure, noisy, playTournament } from '../../helpers/measure-context.js';

/** As after some rounds in which every repeat agreed. */
const trusted = { noise: { repeats: 20 } };
const higher = { benchmark_direction: 'higher_is_better' };

describe('a deterministic benchmark', () => {
  test('costs one run a candidate when nothing gains, and a tie is no gain', async () => {
    const { results, context, losers } = await playTournament({ tip: 100, a: 100, b: 104, c: 100 });
    expect(results).toEqual({ a: 'no_gain', b: 'regression', c: 'no_gain' });
    expect(context.runs().map((run) => run.commit)).toEqual(['a', 'b', 'c']);
    expect(losers[1]).toMatchObject({ score: 104, why: 'It made the score worse: 100 → 104, worse by 4 (4%).' });
  });

  test('confirms a gain against a fresh run of the incumbent, on a new seed', async () => {
    const { winners, context } = await playTournament({ tip: 100, a: 87.5 }, trusted);
    expect(winners[0].estimate).toMatchObject({
      before: 100,
      after: 87.5,
      gain: 12.5,
      interval: [12.5, 12.5],
      pairs: 1,
    });
    expect(
      context
        .runs()
        .map((run) => run.commit)
        .sort(),
    ).toEqual(['a', 'a', 'tip']);
    expect(new Set(context.runs().map((run) => run.seed)).size).toBe(2);
  });

  test.each([
    [0, -1, {}],
    [-5, 0, higher],
    [-5, -4.999, higher],
    [0, 1, { ...higher, min_gain: '5%' }],
  ])('keeps a move from %d to %d', async (tip, a, rules) => {
    expect((await playTournament({ tip, a }, { rules })).winners[0].scored.score).toBe(a);
  });

  test.each([0.3, '10%'])('keeps a gain of exactly min_gain %s, and no less', async (min_gain) => {
    const { results, losers } = await playTournament({ tip: 3, a: 2.71, b: 2.7 }, { rules: { min_gain } });
    expect(results).toEqual({ a: 'no_gain', b: 'won' });
    expect(losers[0].why).toContain('the gain of 0.3 that min_gain asks for');
  });

  test('does not run the incumbent’s own commit as a candidate', async () => {
    const { results, context } = await playTournament({ tip: 1 }, {}, { candidates: [{ id: 'a', commit: 'tip' }] });
    expect([results, context.jobs]).toEqual([{ a: 'no_change' }, []]);
  });

  test.each([
    ['fine noise', noisy(100, 10)],
    ['a coin toss', (run) => 100 + Math.sign(bySeed(run))],
    ['whole-number noise', (run) => 100 + Math.round(3 * bySeed(run))],
  ])('is not won by a candidate that adds %s', async (_, a) => {
    expect(await countMerges(200, { tip: 100, a }, trusted)).toBeLessThanOrEqual(5);
  });

  test('stays deterministic when a noisy candidate loses, and not when one wins', async () => {
    const scores = [90, 120, 130, 125, 140];
    const lost = await playTournament({ tip: 100, a: () => scores.shift() ?? 150 });
    expect([lost.winners, lost.noise.deterministic]).toEqual([[], true]);
    const won = await playTournament({ tip: 100, a: noisy(50) });
    expect([won.results.a, won.noise.deterministic]).toEqual(['won', false]);
  });

  test('is not won by a coarse timer on a machine that has become faster', async () => {
    let runs = 0;
    expect((await playTournament({ tip: () => (runs++ < 5 ? 0.05 : 0.04), a: 0.04 }, trusted)).results.a).toBe(
      'no_gain',
    );
  });

  test('is treated as noisy when the incumbent only looked exact', async () => {
    let runs = 0;
    const { results, noise } = await playTournament({ tip: () => (runs++ < 5 ? 100 : 70), a: 70 });
    expect([results.a, noise.deterministic]).toEqual(['no_gain', false]);
  });
});

describe('pass_fail', () => {
  const passes = (threshold) => (run) => Number(bySeed(run, run.commit) < threshold);

  test('keeps a fix', async () => {
    expect((await playTournament({ tip: 0, a: 0, b: 1 }, { rules: higher })).results).toEqual({
      a: 'no_gain',
      b: 'won',
    });
  });

  test('a flaky test is not won by luck, and is won by fixing it', async () => {
    const flaky = passes(-0.6);
    expect(await countMerges(200, { tip: flaky, a: flaky, b: flaky, c: flaky }, { rules: higher })).toBeLessThan(4);
    expect(await countMerges(50, { tip: flaky, a: 1 }, { rules: higher })).toBeGreaterThan(42);
  });
});

describe('a noisy benchmark', () => {
  test('confirms on fresh pairs that share a seed, in both orders, and reports only those', async () => {
    const { winners, context } = await playTournament({ tip: noisy(100), a: noisy(97) });
    const [screening, pairs] = [context.jobs.slice(0, 2), context.jobs.slice(2)];
    expect(pairs.every(({ runs }) => runs.length === 2 && runs[0].seed === runs[1].seed)).toBe(true);
    expect(new Set(context.runs().map((run) => run.seed)).size).toBe(screening.length + pairs.length);
    expect(new Set(pairs.map(({ runs }) => runs[0].commit))).toEqual(new Set(['tip', 'a']));

    const [{ estimate, scored, samples }] = winners;
    const fresh = samples.slice(4).filter((sample) => sample.commit === 'a');
    expect(samples).toHaveLength(context.runs().length);
    expect(estimate.pairs).toBe(pairs.length);
    expect(scored.score).toBeCloseTo(fresh.reduce((total, { score }) => total + score, 0) / fresh.length);
    expect(estimate.interval[0]).toBeLessThan(3);
    expect(estimate.interval[1]).toBeGreaterThan(3);
    expect(context.events).toContainEqual({ type: 'measuring', phase: 'confirm', candidate: 'a', done: 0, of: 30 });
  });

  test('tries the next when the leader was only lucky', async () => {
    let runs = 0;
    const { results } = await playTournament({
      tip: noisy(100),
      a: (run) => noisy(runs++ < 2 ? 80 : 100)(run),
      b: noisy(94),
    });
    expect(results).toEqual({ a: 'no_gain', b: 'won' });
  });

  test('ignores one spike in screening', async () => {
    let runs = 0;
    const { results } = await playTournament({ tip: noisy(100), a: (run) => noisy(runs++ === 0 ? 160 : 95)(run) });
    expect(results.a).toBe('won');
  });

  test('takes twelve pairs even for a large gain, and scales the noise to the new level', async () => {
    const { winners, noise } = await playTournament({ tip: noisy(1000, 20), a: noisy(10, 0.2) });
    expect(winners[0].estimate.pairs).toBe(12);
    expect(Math.max(...noiseSchema.parse(noise).runs)).toBeLessThan(1);
  });

  test('is decided on the least number of pairs when only the seed moves it', async () => {
    const seeded = (offset) => (run) => 100 + 30 * bySeed(run) + offset;
    const { results, winners } = await playTournament({
      tip: seeded(0),
      a: seeded(0),
      b: seeded(-0.1),
      c: seeded(0.1),
    });
    expect(results).toEqual({ a: 'no_gain', b: 'won', c: 'regression' });
    expect(winners[0].estimate.pairs).toBe(12);
  });

  test('is not won by changing the seed', async () => {
    const reseeded = (salt) => (run) => 100 + 5 * bySeed(run, salt);
    expect(await countMerges(150, { tip: reseeded(0), a: reseeded(1), b: reseeded(2) })).toBeLessThan(5);
  });

  test('says inconclusive when the pairs run out', async () => {
    const { losers } = await playTournament({ tip: noisy(100), a: noisy(97) }, { rules: { max_pairs: 3 } });
    expect(losers[0]).toMatchObject({ category: 'inconclusive', estimate: { pairs: 3 } });
    expect(losers[0].why).toMatch(/3 pairs \(max_pairs\).*95% interval/);
  });

  test('refuses a real gain below min_gain', async () => {
    const script = { tip: noisy(100), a: noisy(95) };
    expect(await countMerges(20, script, { rules: { min_gain: '6%' } })).toBe(0);
    expect(await countMerges(20, script, { rules: { min_gain: '1%' } })).toBe(20);
  });
});

describe('failed runs', () => {
  test('a candidate that fails runs once, and its output is quoted', async () => {
    const script = { tip: noisy(100), a: failure('logic_error', 'TypeError: x'), b: noisy(90) };
    const { results, losers, context } = await playTournament(script);
    expect(results).toEqual({ a: 'logic_error', b: 'won' });
    expect(losers[0]).toMatchObject({ score: null, why: expect.stringContaining('TypeError: x') });
    expect(context.runs().filter((run) => run.commit === 'a')).toHaveLength(1);
  });

  test('a candidate that fails late is not kept', async () => {
    let runs = 0;
    const { results } = await playTournament({ tip: noisy(100), a: () => (++runs === 5 ? failure('oom') : 50) });
    expect(results.a).toBe('oom');
  });

  test.each([
    [1, 'won'],
    [2, 'infrastructure'],
  ])('an incumbent that fails %d times in a row gives %s', async (times, fate) => {
    let runs = 0;
    const tip = (run) => (++runs > 8 && runs <= 8 + times ? failure('timeout') : noisy(100)(run));
    expect((await playTournament({ tip, a: noisy(90) })).results.a).toBe(fate);
  });

  test.each([100, noisy(100)])('a machine’s one failure does not cost a candidate the round', async (tip) => {
    let runs = 0;
    expect((await playTournament({ tip, a: () => (runs++ === 0 ? failure('infrastructure') : 50) })).results.a).toBe(
      'won',
    );
  });
});

describe('stacking', () => {
  test('keeps every gain that adds to the best, in order', async () => {
    const script = { tip: 100, a: 95, b: 80, c: 90, d: 99, e: 98, 'b+c': 70, 'b+c+a': 70, 'b+c+d': 69 };
    const { winners, results, losers } = await playTournament(script);
    expect(winners.map(({ scored, estimate }) => [scored.commit, estimate.before, scored.score])).toEqual([
      ['b', 100, 80],
      ['b+c', 80, 70],
      ['b+c+d', 70, 69],
    ]);
    expect(results).toMatchObject({ a: 'outranked', e: 'merge_conflict' });
    expect(losers[0]).toMatchObject({ score: 95, why: expect.stringContaining('on top of b and c') });
  });

  test('measures a noisy combination against the new tip', async () => {
    const script = { tip: noisy(100), a: noisy(80), b: noisy(90), c: noisy(93), 'a+b': noisy(70), 'a+b+c': noisy(70) };
    expect((await playTournament(script)).results).toEqual({ a: 'won', b: 'won', c: 'outranked' });
  });

  test('runs the guard on the combination', async () => {
    const broken = (run) => (run.command === 'guard' ? failure('guard_failed') : 1);
    const { results } = await playTournament(
      { tip: 100, a: 80, b: 90, 'a+b': broken },
      { bench: { guard_command: 'test' } },
    );
    expect(results).toEqual({ a: 'won', b: 'guard_failed' });
  });

  test('a veto sees the confirmed commit, and the next candidate can still win', async () => {
    const seen = [];
    const veto = async ({ id, scored: { commit }, estimate: { gain } }) => {
      seen.push([id, commit, gain]);
      return id === 'a' ? { category: 'audit_failed', why: 'It cheats.' } : undefined;
    };
    const { results } = await playTournament({ tip: 100, a: 1, b: 80, c: 90, 'b+c': 75 }, {}, { veto });
    expect(results).toEqual({ a: 'audit_failed', b: 'won', c: 'won' });
    expect(seen.map(String)).toEqual(['a,a,99', 'b,b,20', 'c,b+c,5']);
  });
});

describe('on workers', () => {
  const script = { tip: noisy(100), a: noisy(100), b: noisy(96), c: noisy(97), d: noisy(100), 'b+c': noisy(93) };

  test('the result does not depend on their number, or on which answers first', async () => {
    let calls = 0;
    const before = async () => {
      for (let wait = (7 * calls++) % 5; wait > 0; wait--) await new Promise(setImmediate);
    };
    const one = await playTournament(script, { workers: 1 });
    const many = await playTournament(script, { workers: 4, before });
    expect(one.winners).toHaveLength(2);
    expect([many.winners, many.losers, many.noise]).toEqual([one.winners, one.losers, one.noise]);
  });

  test('screening and confirmation keep four workers busy', async () => {
    const busy = { 2: 0, 4: 0 };
    const most = { ...busy };
    const before = async ({ runs: { length } }) => {
      most[length] = Math.max(most[length], ++busy[length]);
      await new Promise(setImmediate);
      busy[length]--;
    };
    await playTournament(script, { workers: 4, before });
    expect(most).toMatchObject({ 2: 4, 4: 4 });
  });

  test('a fast machine makes no candidate look better, and no score', async () => {
    const fastFor = (level) => (_, job) => (job.runs.length === 5 ? level : level / 2);
    const { results, winners, losers } = await playTournament(
      { tip: fastFor(100), a: fastFor(100), b: fastFor(90), c: fastFor(110) },
      { workers: 2 },
    );
    expect(results).toEqual({ a: 'no_gain', b: 'won', c: 'regression' });
    expect([winners[0].scored.score, ...losers.map((loser) => loser.score)]).toEqual([90, 100, 110]);
  });

  test('even a deterministic job includes a run of the incumbent', async () => {
    const { context, results } = await playTournament({ tip: 100, a: 90, b: 100 }, { workers: 2, ...trusted });
    expect(results).toEqual({ a: 'won', b: 'no_gain' });
    expect(context.jobs.every(({ runs }) => runs.some((run) => run.commit === 'tip'))).toBe(true);
  });
});

describe('second chances', () => {
  /** Each change adds its own gain to a stack. */
  const additive = (gains) => {
    const stacks = (stack, left) =>
      left.flatMap((id) => [
        [...stack, id],
        ...stacks(
          [...stack, id],
          left.filter((other) => other !== id),
        ),
      ]);
    const all = stacks([], Object.keys(gains)).flatMap((ids) => {
      const run = noisy(100 - ids.reduce((sum, id) => sum + gains[id], 0));
      return [
        [ids.join('+'), run],
        [['tip', ...ids].join('+'), run],
      ];
    });
    return { tip: noisy(100), ...Object.fromEntries(all) };
  };
  const keptTogether = async (script) => {
    let count = 0;
    for (let seed = 0; seed < 60; seed++) {
      const { winners } = await playTournament(script, { seed });
      if (winners.some(({ secondChance }) => secondChance?.kind === 'together')) count++;
    }
    return count;
  };

  test('gains within the noise are proved together, and useless changes seldom ride along with a real one', async () => {
    expect(await keptTogether(additive({ a: 0.75, b: 0.75, c: 0.75 }))).toBeGreaterThan(30);
    expect(await keptTogether(additive({ a: 1.2, b: 0, c: 0 }))).toBeLessThanOrEqual(5);
  });

  test.each([
    ['thorough', 18],
    ['frugal', 8],
  ])('a noisy tie wins on top of the winner, if %s measuring has runs to spare', async (measuring, least) => {
    const script = { tip: noisy(100), a: noisy(90), b: noisy(100), 'a+b': noisy(50) };
    const tips = [];
    for (let seed = 0; seed < 20; seed++)
      tips.push((await playTournament(script, { seed, rules: { measuring } })).winners.at(-1).scored.commit);
    expect(tips.filter((commit) => commit === 'a+b').length).toBeGreaterThanOrEqual(least);
  });

  test('a change that was worse gets none, and a tie that the auditor refuses on top is recorded as refused', async () => {
    const veto = async ({ id }) => (id === 'c' ? { category: 'audit_failed', why: 'It cheats.' } : undefined);
    const script = { tip: 100, a: 90, b: 101, c: 100, 'a+b': 10, 'a+c': 10 };
    expect((await playTournament(script, {}, { veto })).results).toEqual({
      a: 'won',
      b: 'regression',
      c: 'audit_failed',
    });
  });
});
