import { describe, expect, test } from 'vitest';
import { bySeed, countMerges, failure, noisy, playTournament } from '../../helpers/measure-context.js';

test.each(['guard_failed', 'timeout'])(
  'a guard that ends in %s keeps a candidate from being measured',
  async (kind) => {
    const a = (run) => (run.command === 'guard' ? failure(kind, 'expected [1, 2], got []') : 1);
    const { results, losers, context } = await playTournament(
      { tip: 100, a, b: 90 },
      { bench: { guard_command: 'test' } },
    );
    expect(results).toEqual({ a: 'guard_failed', b: 'won' });
    expect(losers[0].why).toContain('expected [1, 2], got []');
    expect(context.runs().map((run) => run.commit)).not.toContain('a');
  },
);

describe('a guarded metric', () => {
  const options = { rules: { guard_metrics: { memory: 'lower_is_better' } } };
  const using =
    (score, memory, sd = 0) =>
    (run) => ({ score, sub_scores: { memory: memory + sd * bySeed(run, run.commit) } });

  test('may worsen up to the threshold', async () => {
    const { results, losers, winners } = await playTournament(
      { tip: using(9, 100), a: using(1, 106), b: using(2, 105) },
      options,
    );
    expect(results).toEqual({ a: 'guard_failed', b: 'won' });
    expect(losers[0].why).toContain(`"memory" went from the incumbent's 100 to 106`);
    expect(winners[0].scored.sub_scores).toEqual({ memory: 105 });
  });

  test('may not go missing', async () => {
    const { losers } = await playTournament({ tip: using(9, 100), a: 1 }, options);
    expect(losers[0]).toMatchObject({ category: 'guard_failed', why: expect.stringContaining('"memory" is missing') });
  });

  test.each([0, 0.2])('may not creep away from the baseline (noise %d)', async (sd) => {
    const baseline = { commit: 'start', score: 10, sub_scores: { memory: 100 } };
    const script = { start: using(10, 100, sd), tip: using(9, 104, sd), a: using(1, 108, sd) };
    const { losers } = await playTournament(script, options, { baseline });
    expect(losers[0]).toMatchObject({ category: 'guard_failed', why: expect.stringContaining("the baseline's") });
  });

  test('is judged in pairs when it is noisy, even if the score is not', async () => {
    const tip = using(9, 100, 4);
    expect(await countMerges(40, { tip, a: using(1, 100, 4) }, options)).toBeGreaterThan(37);
    expect(await countMerges(40, { tip, a: using(1, 111, 4) }, options)).toBeLessThan(3);
  });
});

describe('the holdout', () => {
  const options = { bench: { holdout_command: 'secret-command' } };
  const both = (score, holdout) => (run) =>
    run.command !== 'holdout' ? score : typeof holdout === 'function' ? holdout(run) : holdout;

  test('runs only for a confirmed candidate, and rejects one that does worse on it', async () => {
    const script = { tip: both(100, 700), a: both(50, 777), b: both(90, 720), c: both(100, 1) };
    const { results, losers, context } = await playTournament(script, options);
    expect(results).toEqual({ a: 'holdout_failed', b: 'won', c: 'no_gain' });
    expect(context.runs('holdout').map((run) => run.commit)).not.toContain('c');
    expect(losers[0].why).not.toMatch(/700|777|secret/);
  });

  test('compares a candidate with the baseline too', async () => {
    const baseline = { commit: 'start', score: 110, sub_scores: {} };
    const script = { start: both(110, 100), tip: both(100, 104), a: both(90, 108) };
    expect((await playTournament(script, options, { baseline })).losers[0].why).toContain('worse than the baseline');
  });

  test.each([
    ['a', 'holdout_failed'],
    ['tip', 'infrastructure'],
  ])('that fails on %s gives %s, and none of its output', async (commit, category) => {
    const script = { tip: both(100, 1), a: both(90, 1) };
    script[commit] = both(commit === 'a' ? 90 : 100, failure('logic_error', 'secret case 7'));
    const { losers } = await playTournament(script, options);
    expect(losers[0].category).toBe(category);
    expect(losers[0].why).not.toMatch(/secret|exited/);
  });

  test('is judged in pairs when it is noisy, even if the benchmark is not', async () => {
    const tip = both(100, noisy(100, 4));
    expect(await countMerges(40, { tip, a: both(50, noisy(100, 4)) }, options)).toBeGreaterThan(37);
    expect(await countMerges(40, { tip, a: both(50, noisy(111, 4)) }, options)).toBeLessThan(3);
  });
});
