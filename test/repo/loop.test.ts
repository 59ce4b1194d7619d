import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { stopRule } from '../../src/repo/run/stop-rules.js';
import { read, writeFiles } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { BRANCH, scenario } from '../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };
const by = (change) => ({ entrant: ({ add }) => add('a.txt', change) });
const unbounded = { rounds: undefined };

describe('stop rules', () => {
  test.each([
    ['target_reached', { target_value: 285 }, -10, 2, 'target_value'],
    ['plateau', { plateau_threshold: '1%', plateau_window: 2 }, -1, 2, 'plateau_window'],
    ['max_iterations', { max_iterations: 2 }, -10, 2, 'max_iterations'],
    ['circuit_breaker', { circuit_breaker_threshold: 2 }, 1, 2, 'circuit_breaker_threshold'],
    ['budget_exhausted', { max_agent_calls: 4 }, -10, 2, 'max_agent_calls'],
  ])('%s ends the run, and holds until its setting changes', async (status, settings, change, iterations, setting) => {
    const s = await scenario({ settings: { ...LEAN, ...settings } });
    expect(await s.run(by(change), unbounded)).toMatchObject({ status, iterations });
    expect(await s.run(by(change), unbounded)).toMatchObject({
      status,
      iterations,
      reason: expect.stringContaining(setting),
    });
    s.set({ [setting]: 50 });
    expect(await s.run(by(change), { consent: () => setting === 'max_agent_calls' })).toMatchObject({
      status: 'paused',
      iterations: 3,
    });
  });

  test('time runs out by itself', () => {
    const settings = {
      target_value: null,
      plateau_window: 3,
      max_iterations: 9,
      circuit_breaker_threshold: 3,
      max_hours: 2,
    };
    const stop = stopRule(settings, { rounds: 1, best: 1, plateau: 0, circuitBreaker: 0, exhausted: 'time' });
    expect(stop).toEqual({ status: 'budget_exhausted', reason: expect.stringContaining('max_hours') });
  });

  test('a round that the cap cuts short keeps its paid plans for later', async () => {
    const s = await scenario({ settings: { max_cost_usd: 3 } });
    const script = { executor: ({ add }) => add('a.txt', -1), usage: { cost_usd: 0.75 } };
    expect(await s.run(script)).toMatchObject({ status: 'budget_exhausted', iterations: 0, cost_usd: 3 });
    s.set({ max_cost_usd: 20 });
    expect(await s.run(script, { consent: () => true })).toMatchObject({
      iterations: 1,
      best_score: 299,
      cost_usd: 10.5,
    });
  });

  test('a failed log-in ends the run with the status error, and uses up no round', async () => {
    const s = await scenario({ settings: LEAN });
    await expect(s.run({ entrant: () => ({ error: { kind: 'auth', message: 'Log in first.' } }) })).rejects.toThrow(
      'Log in first.',
    );
    expect(s.json('state/agent-settings.json')).toMatchObject({ status: 'error', iterations: 0 });
    expect(await s.run(by(-1))).toMatchObject({ iterations: 1, best_score: 299 });
  });

  test('a quota error four times is a pause, and a reply that mentions rate limits is a success', async () => {
    const s = await scenario({ settings: LEAN });
    let tries = 0;
    const limited = { error: { kind: 'rate_limit', message: 'Quota.', retry_after_s: 0.01 } };
    await s.run({
      entrant: ({ add }) =>
        ++tries <= 4 ? limited : { ...add('a.txt', -1), hypothesis: 'Fewer 429 rate limit errors' },
    });
    expect([tries, ...s.verdicts(1)]).toEqual([5, 'merged']);
  });
});

describe('the config during a run', () => {
  test('a harmless change applies next round; a raised limit waits for consent; an invalid file is ignored', async () => {
    const s = await scenario({ settings: { ...LEAN, max_iterations: 3 } });
    const path = join(s.root, 'config/settings.json');
    let valid = '';
    const entrant = ({ round, entrant: position, add }) => {
      if (round === 1) s.set({ number_of_agents: 2, max_iterations: 99, max_iteration: 1 });
      if (round === 2 && position === 1) {
        valid = read(path);
        writeFileSync(path, '{');
      }
      if (round === 3) writeFileSync(path, valid);
      add('a.txt', -1);
    };
    expect(await s.run({ entrant }, unbounded)).toMatchObject({ status: 'max_iterations', iterations: 3 });
    expect(s.calls('entrant')).toHaveLength(5);
    expect(s.json('tracking/events.json').map(({ details }) => details)).toEqual([
      { field: 'number_of_agents', old_value: 1, new_value: 2, applied: true },
      { field: 'max_iterations', old_value: 3, new_value: 99, applied: false },
    ]);
    expect(s.warnings()).toMatch(/Did you mean "max_iterations".*last valid version/s);
    const consent = vi.fn(() => false);
    await expect(s.run({}, { consent })).rejects.toThrow('lack of consent');
    expect(consent).toHaveBeenCalledWith(expect.stringContaining('max_iterations: 3 → 99'));
  });
});

describe('between runs', () => {
  const addCommit = (s, files) => {
    git(s.repo, 'checkout', '-q', BRANCH);
    commit(s.repo, files);
    git(s.repo, 'checkout', '-q', 'trunk');
  };

  test("the user's commits on the branch are measured, and do not count as a gain", async () => {
    const s = await scenario({ settings: LEAN });
    await s.run(by(-10));
    addCommit(s, { 'b.txt': '50\n' });
    expect(await s.run(by(5))).toMatchObject({ baseline_score: 300, best_score: 240, gain: 10 });
    expect(s.verdicts(2)).toEqual(['regression']);
  });

  test('a changed benchmark, as a command or as a file, takes a new baseline', async () => {
    const s = await scenario({ settings: LEAN });
    await s.run(by(-10));
    addCommit(s, { 'bench.sh': 'read a <a.txt; echo $((a * 10))\n' });
    expect(await s.run(by(-10))).toMatchObject({ baseline_score: 900, best_score: 800, gain: 100 });
    s.set({ benchmark_command: 'cat a.txt' });
    await expect(s.run(by(-10))).rejects.toThrow('benchmark_command changed');
    expect(await s.run(by(-10), { consent: () => true })).toMatchObject({
      baseline_score: 80,
      best_score: 70,
      iterations: 3,
    });
  });

  test('an interrupted round resumes on top of what the user has added', async () => {
    const s = await scenario({ settings: LEAN });
    const stop = new AbortController();
    const onEvent = (event) => event.step === 'tournament' && stop.abort();
    expect(await s.run(by(-10), { signal: stop.signal, onEvent })).toMatchObject({
      status: 'user_stopped',
      iterations: 0,
    });
    expect(s.json('state/iteration_state.json').status).toBe('interrupted');
    addCommit(s, { 'b.txt': '50\n' });
    expect(await s.run(by(-10))).toMatchObject({ iterations: 1, best_score: 240 });
    expect(s.calls('entrant')).toHaveLength(1);
  });

  test('the branch is never moved while the user has it checked out', async () => {
    const s = await scenario({ settings: LEAN });
    const entrant = ({ add }) => void [add('a.txt', -10), git(s.repo, 'checkout', '-q', BRANCH)];
    await expect(s.run({ entrant })).rejects.toThrow('is checked out');
    await expect(s.run()).rejects.toThrow('is checked out');
    expect(git(s.repo, 'status', '--porcelain')).toBe('');
    git(s.repo, 'checkout', '-q', 'trunk');
    await s.run();
    expect(s.merges()[0]).toContain('300 → 290');
  });

  test('damage is an error, never a fresh start', async () => {
    const s = await scenario({ settings: LEAN });
    await s.run(by(-10));
    const file = join(s.root, 'state/iteration_history/round_1.json');
    const whole = read(file);
    writeFileSync(file, whole.slice(0, 40));
    await expect(s.run()).rejects.toThrow(`${file} is damaged`);
    writeFileSync(file, whole.replace('"format_version": 1', '"format_version": 2'));
    await expect(s.run()).rejects.toThrow(`${file} has format version 2`);
    rmSync(file);
    await expect(s.run()).rejects.toThrow(`${file} is missing`);
    writeFileSync(file, whole);
    expect(await s.run(by(-10))).toMatchObject({ iterations: 2, gain: 20 });
  });

  test('a flag that is not set is named', async () => {
    const s = await scenario({ settings: LEAN });
    const state = s.json('state/agent-settings.json');
    writeFiles(s.root, { 'state/agent-settings.json': JSON.stringify({ ...state, si_setting_harness: false }) });
    await expect(s.run({}, { consent: () => true })).rejects.toThrow('lacks si_setting_harness');
    writeFiles(s.root, { 'state/agent-settings.json': JSON.stringify({ ...state, trust_confirmed: false }) });
    await expect(s.run()).rejects.toThrow('trust_confirmed is false');
  });
});
